"""A researcher's own files as tidy tables. `docs/your-data.md` gives the rules."""
