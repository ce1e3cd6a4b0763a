"""Held-out scores for a cognitive model that learns each person's parameters as it goes, as a network can."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ..data.trials import encode
from ..engine.agents import Agents
from ..engine.execution import Engine
from ..engine.simulation import probe
from ..runtime.parallel import worker_count
from .fits import Fit

POINTS_AT_ONCE = 2_000_000  # draws x people


def population(fit: Fit, subjects: pd.Index, draws: int = 1000, seed: int = 0) -> Agents:
    """Parameter sets that stand for the population of these subjects, from a MAP fit by subject.

    Half come from the subjects' own Laplace posteriors, and half from one Gaussian that matches their spread.
    """
    if fit.by != "subject" or fit.method != "map":
        raise ValueError('A population needs a fit with by="subject" and method="map".')
    usable = fit.theta.index.isin(subjects) & fit.log_evidence.notna().to_numpy()
    if not usable.any():
        raise ValueError("None of these subjects has a proper fit to stand for the population.")
    theta, rng = fit.theta[usable].to_numpy(), np.random.default_rng(seed)
    covariance = np.linalg.inv(fit.hessian[usable])
    whole = np.cov(theta.T, bias=True) + covariance.mean(axis=0)
    centre, factor = np.vstack([theta, theta.mean(axis=0)]), np.linalg.cholesky(np.vstack([covariance, whole[None]]))
    source = np.r_[np.resize(rng.permutation(len(theta)), draws // 2), np.full(draws - draws // 2, len(theta))]
    points = centre[source] + np.einsum("kab,kb->ka", factor[source], rng.normal(size=(draws, theta.shape[1])))
    values = pd.DataFrame(fit.model.space(fit.arms).natural(points), columns=fit.theta.columns)
    return Agents(fit.model, values, "draw", fit.arms)


def probe_adaptive(
    agents: Agents, choices: str | Sequence[int], rewarded: Collection[int] = (), pays: tuple[float, float] = (0, 1)
) -> pd.Series:
    """By trial, the chance of a `probe`'s own choice. Each parameter set counts by how well it has done so far."""
    rows = probe(agents, choices, rewarded, pays)
    if not rows["forced"].all():
        raise ValueError("Every choice of an adaptive probe must be given.")
    chance = rows.filter(like="policy_").to_numpy()[np.arange(len(rows)), rows["choice"]]
    so_far = logsumexp(np.log(chance + 1e-300).reshape(len(agents.parameters), -1).cumsum(axis=1), axis=0)
    steps = np.diff(so_far, prepend=np.log(len(agents.parameters)))
    return pd.Series(np.exp(steps), pd.RangeIndex(1, len(steps) + 1, name="trial"), name="chance")


def score_adaptive(
    fit: Fit, trials: pd.DataFrame, folds: pd.Series, *, draws: int = 1000, seed: int = 0, workers: int | None = None
) -> pd.DataFrame:
    """Each subject's `nlp` when every trial is predicted from that person's earlier trials only.

    `folds` gives each subject's fold. The prediction averages over the `population` of the other folds, weighted by
    how well each draw has predicted this person so far. The product of those predictions is the draws' mean likelihood.
    """
    fit.model.require_predictive()
    fold_of_trial, parts = trials["subject"].astype(str).map(folds), []
    if fold_of_trial.isna().any():
        raise ValueError("`folds` must be indexed by subject, and give everybody a fold.")
    for fold, held_out in trials.groupby(fold_of_trial.to_numpy()):
        values = population(fit, folds.index[folds != fold], draws, seed).parameters.to_numpy()
        data = encode(held_out, fit.model.resets_at, fit.arms)
        engine = Engine(fit.model, data, np.arange(len(data.subjects)), threads=worker_count(workers))
        batches = np.array_split(values, math.ceil(draws * engine.units / POINTS_AT_ONCE))
        partial = [logsumexp(-np.nan_to_num(engine.shared_losses(batch), nan=np.inf), axis=0) for batch in batches]
        total = logsumexp(partial, axis=0) - np.log(draws)
        parts.append(pd.DataFrame({"fold": fold, "trials": data.answered.astype(int), "total": total}, data.subjects))
    table = pd.concat(parts).sort_index().rename_axis("subject")
    return table.assign(nlp=-table["total"] / table["trials"].where(table["trials"] > 0)).drop(columns="total")
