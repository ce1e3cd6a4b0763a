"""Estimation: optimisers, fits and cross-validation."""
