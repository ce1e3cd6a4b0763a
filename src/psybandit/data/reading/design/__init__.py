"""Notice from the choices themselves that a design was misread, and ask.

Each check reads a sample of the trials in another way, such as with an unused column as the cue, and asks whether a
simple learner then explains the choices far better. A column's name can only lower the bar, for files that are too
small to tell. `benchmarks/questions.py` measures how often the checks are wrong, either way.
"""

import pandas as pd

from ..options import Options
from . import outcomes, phases, stimuli
from .sample import draw_sample
from .second_outcome import second_outcome

# A misread found by an earlier check can mislead a later one.
CHECKS = (
    outcomes.running_total,
    stimuli.offered_subsets,
    stimuli.swapped_sides,
    stimuli.cues,
    outcomes.gains_and_losses,
    phases.without_feedback,
    outcomes.reversed_rewards,
    second_outcome,
    phases.forced_trials,
    stimuli.named_conditions,
)


def check_design(
    trials: pd.DataFrame,
    arms: list[str],
    roles: dict[str, str],
    unused: dict[str, str],
    columns: list[str],
    options: Options,
) -> None:
    """Raise the first `Question` that the trials give rise to.

    `unused` maps each of the file's `columns` that plays no part to its name in `trials`.
    """
    sample = draw_sample(trials, arms, roles, unused, columns, options)
    if len(sample) > 1:
        for check in CHECKS:
            check(sample)
