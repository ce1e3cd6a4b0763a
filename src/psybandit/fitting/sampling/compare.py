"""Which model best predicts a new person."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .covariates import some
from .posterior import Posterior

RELIABLE_K = 0.7  # the Pareto k above which importance sampling cannot be trusted


def compare(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """Rank models by leaving out one person at a time, through Pareto-smoothed importance sampling.

    The person who is left out has unknown parameters, drawn from the population that the others imply.

    Args:
        posteriors: By name, from `sample` on the same choices. Their models or their formulas may differ.

    Returns:
        A row for each, best first. `elpd` is the summed log probability of people's choices, with its standard
        error `se`. `difference` is from the best, and `difference_se` pairs the people. `unreliable` counts those whose
        Pareto k is above 0.7: they sway the population so much that their part of `elpd` may be too high. `converged`
        is false if that posterior did not.
    """
    if not isinstance(posteriors, Mapping) or not all(isinstance(each, Posterior) for each in posteriors.values()):
        raise TypeError('Give results of pb.sample by name, as in pb.compare({"RW1": first, "KF": second}).')
    if not posteriors:
        raise ValueError("There are no posteriors to compare.")
    choices = pd.DataFrame({name: each.choices for name, each in posteriors.items()})
    differing = choices.index[choices.nunique(axis=1, dropna=False) > 1]
    if len(differing):
        raise ValueError(f"The posteriors must be of the same choices, but they differ for {some(differing)}.")
    for each in posteriors.values():
        each.model.require_predictive()

    elpd = pd.DataFrame({name: each.predictive["elpd"] for name, each in posteriors.items()})
    behind = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    columns = {
        "elpd": elpd.sum(),
        "se": elpd.std() * np.sqrt(len(elpd)),
        "difference": behind.sum(),
        "difference_se": behind.std() * np.sqrt(len(elpd)),
        "unreliable": {name: (each.predictive["pareto_k"] > RELIABLE_K).sum() for name, each in posteriors.items()},
        "converged": {name: not each.failure for name, each in posteriors.items()},
    }
    return pd.DataFrame(columns).sort_values("elpd", ascending=False).rename_axis("model")
