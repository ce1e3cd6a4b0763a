"""Running the notebooks in batch, and what is built from their results."""
