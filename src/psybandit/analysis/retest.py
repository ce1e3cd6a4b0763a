"""Test-retest reliability, of people's true parameters and of their separate estimates."""

from typing import Any

import pandas as pd

from ..data.columns import require
from ..fitting.fits import fit
from ..fitting.sampling.sample import sample
from ..models.base import Model
from .stats.screening import within_person

SHARED_OPTIONS = ("seed", "store", "workers")


def retest(model: Model, trials: pd.DataFrame, *, by: str = "session", **options: Any) -> pd.DataFrame:
    """How alike each parameter is in two sessions, by two measures that answer different questions.

    The joint correlation says how stable the trait is, if the model is right. The separate ones say how well one
    session's estimate predicts another's, which is what counts when an estimate is used as a person's score.

    Args:
        model: Any model but a network.
        trials: A trials table with two or more sessions. People who did only one count in the joint model alone.
        by: The column that names the session.
        **options: For `sample`.

    Returns:
        A row for each parameter and pair of sessions, on the fitted scale. `joint` is the correlation of people's true
        values in one hierarchical model, with its 95% interval. `separate_r` and `separate_icc` are Pearson's r and
        the ICC(2,1) of each session's own point estimates, over `n` people. `converged` is of the joint model.
    """
    require(trials, by)
    if trials.groupby("subject")[by].nunique().max() < 2:
        raise ValueError(f"Nobody has more than one value of {by!r}, so there is no retest.")
    posterior = sample(model, trials, effects=f"C(`{by}`)", **options)
    joint = posterior.reliability(by)
    shared = {name: options[name] for name in SHARED_OPTIONS if name in options}
    shared["arms"] = posterior.arms
    estimates = {level: fit(model, rows, by="subject", **shared).theta for level, rows in trials.groupby(by)}
    rows = []
    for parameter, first, second in joint.index:
        pair = {"first": estimates[first][[parameter]], "second": estimates[second][[parameter]]}
        rows.append(within_person(pair).iloc[0])
    separate = pd.DataFrame(rows, joint.index)
    columns = {
        "joint": joint["mean"],
        "joint_low": joint["low"],
        "joint_high": joint["high"],
        "separate_r": separate["r"],
        "separate_icc": separate["icc"],
        "n": separate["n"].astype(int),
        "converged": not posterior.failure,
    }
    return pd.DataFrame(columns)
