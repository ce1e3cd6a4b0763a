"""A report's results in words."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from ..data.reading.study import Study
from ..engine.agents import Agents
from ..fitting.sampling.posterior import Posterior
from ..fitting.sampling.priors import Priors
from .report_page import TEMPLATES

SOFTWARE = ("psybandit", "tensorflow", "numpy", "scipy", "pandas")


def p_value(p: float) -> str:
    """To three decimals."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    texts = list(map(str, names))
    listed = ", ".join(texts[:most])
    return listed if len(texts) <= most else f"{listed} and {len(texts) - most:,} more"


def scales(fit: Agents) -> pd.DataFrame:
    """By parameter: the `scale` on which it is fitted, whether it `rises` along that scale, and its prior there."""
    space = fit.model.space(fit.arms)
    bounds = np.isfinite(space.low).astype(int) + np.isfinite(space.high)
    columns = {
        "scale": np.array(["natural", "log", "logit"])[bounds],
        "rises": space.slope(np.zeros(space.size)) > 0,
        "prior_mean": space.prior_mean,
        "prior_sd": space.prior_sd,
    }
    return pd.DataFrame(columns, space.names)


def finding(test: Mapping[str, Any], parameters: pd.DataFrame) -> str:
    """One result as a sentence, with its direction, size and interval.

    Args:
        test: the `measure`, the `contrast` in words, the `effect` with its `unit`, `low` and `high`, and `q`.
        parameters: the result of `scales`, with each parameter's `verdict`. Other measures are not in it.
    """
    measure = test["measure"]
    is_higher = test["effect"] > 0
    remark = ""
    if measure in parameters.index:
        is_higher = is_higher == parameters["rises"][measure]
        remark = f" Trust in {measure}: {parameters['verdict'][measure]}."
    size = f"{test['effect']:+.2f} ({test['low']:+.2f} to {test['high']:+.2f}) {test['unit']}"
    q = "q < 0.001" if test["q"] < 0.001 else f"q = {test['q']:.3f}"
    return f"{measure} is {'higher' if is_higher else 'lower'} {test['contrast']}: {size}, {q}.{remark}"


def methods(
    *,
    ran: Mapping[str, bool],
    study: Study,
    free_choices: pd.Series,
    models: pd.DataFrame,
    best: str | None,
    parameters: pd.DataFrame,
    posteriors: Sequence[Posterior],
    settings: Mapping[str, Any],
) -> str:
    """The methods of a report, as HTML.

    Args:
        ran: Whether each section was run.
        study: What was read.
        free_choices: How many each person made.
        models: The result of `candidates.described`.
        best: The name of the best model, or None if none beat guessing.
        parameters: Its `scales`.
        posteriors: Its hierarchical models.
        settings: The notebook's `fdr`, `matters` and `seed`.
    """
    return TEMPLATES.get_template("methods.html").render(
        ran=ran,
        columns=set(study.trials),
        reading=study.reading,
        covariates=list(study.covariates),
        free_choices=free_choices,
        models=models,
        best=best,
        parameters=parameters,
        posteriors=posteriors,
        priors=Priors(),
        versions=", ".join(f"{name} {metadata.version(name)}" for name in SOFTWARE),
        **settings,
    )
