"""The published data as tidy tables. The loaders never fall back to simulation."""

from .dezfouli import GROUPS, dezfouli2019, dezfouli2019_people
from .yan import yan2025_followup, yan2025_followup_people, yan2025_people

LOADERS = (dezfouli2019, dezfouli2019_people, yan2025_people, yan2025_followup, yan2025_followup_people)

__all__ = [
    "GROUPS",
    "LOADERS",
    "dezfouli2019",
    "dezfouli2019_people",
    "yan2025_followup",
    "yan2025_followup_people",
    "yan2025_people",
]
