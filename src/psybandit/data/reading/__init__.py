"""A researcher's own files as tidy tables. `docs/reading.md` gives the rules, and `trials.py` the steps."""
