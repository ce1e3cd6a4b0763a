"""The published data as tidy tables. The loaders never fall back to simulation."""

from .dezfouli import GROUPS, dezfouli2019, dezfouli2019_people

LOADERS = (dezfouli2019, dezfouli2019_people)

__all__ = ["GROUPS", "LOADERS", "dezfouli2019", "dezfouli2019_people"]
