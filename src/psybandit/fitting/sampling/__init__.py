"""The hierarchical posterior by MCMC, and what is built on it. `docs/inference.md` states the model and the moves."""
