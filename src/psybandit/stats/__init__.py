"""Statistics that statsmodels and SciPy lack, or do differently from the papers' tools."""

from .mixed import mixed_model

__all__ = ["mixed_model"]
