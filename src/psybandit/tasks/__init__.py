"""Bandit tasks. A task is a table with a row per trial: `subject`, `block`, `trial`, and what each arm pays.

`docs/tasks.md` lists the columns.
"""

from .iowa import iowa
from .payoffs import reward_rates
from .replaying import replay
from .reversing import reversals
from .standard import DEZFOULI_RATES, cue_pairs, dezfouli2019, restless, stationary, subject_names

__all__ = [
    "DEZFOULI_RATES",
    "cue_pairs",
    "dezfouli2019",
    "iowa",
    "replay",
    "restless",
    "reversals",
    "reward_rates",
    "stationary",
    "subject_names",
]
