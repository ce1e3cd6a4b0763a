"""Random-effects model selection, which HBI shares."""

from ...fitting.selection import select_models

__all__ = ["select_models"]
