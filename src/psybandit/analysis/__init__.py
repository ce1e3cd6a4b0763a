"""Describing and comparing people: behaviour, statistics, maps and plots."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["behaviour", "manifold", "plots", "stats"])
