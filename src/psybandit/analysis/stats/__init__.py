"""Statistics that statsmodels and SciPy lack, or do differently from the papers' tools."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
