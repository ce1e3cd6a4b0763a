"""Held-out scores for a cognitive model that learns each person's parameters as it goes, as a network can."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ..engine.agents import Agents
from ..engine.encoding import encode_for
from ..engine.execution import Engine
from ..engine.probes import probe
from ..runtime.parallel import worker_count
from .results import Fit

POINTS_AT_ONCE = 500_000  # draws x people
TINY = 1e-300  # keeps a logarithm finite


def population(fit: Fit, subjects: pd.Index, draws: int = 1000, seed: int = 0) -> Agents:
    """Parameter sets that stand for the population of some subjects.

    Half come from the subjects' own Laplace posteriors, and half from one Gaussian that matches their spread.

    Args:
        fit: A MAP fit by subject.
        subjects: Those to use.
        draws: The number of parameter sets.
        seed: Of the draws.
    """
    if fit.by != "subject" or fit.method != "map":
        raise ValueError('A population needs a fit with by="subject" and method="map".')
    usable = fit.theta.index.isin(subjects) & fit.log_evidence.notna().to_numpy()
    if not usable.any():
        raise ValueError("None of these subjects has a proper fit to stand for the population.")
    theta = fit.theta[usable].to_numpy()
    covariance = np.linalg.inv(fit.hessian[usable])
    overall_covariance = np.cov(theta.T, bias=True) + covariance.mean(axis=0)

    # A Gaussian for each subject, and then the overall one.
    centres = np.vstack([theta, theta.mean(axis=0)])
    factors = np.linalg.cholesky(np.vstack([covariance, overall_covariance[None]]))
    rng = np.random.default_rng(seed)
    personal = np.resize(rng.permutation(len(theta)), draws // 2)
    source = np.r_[personal, np.full(draws - len(personal), len(theta))]
    noise = rng.normal(size=(draws, theta.shape[1]))
    points = centres[source] + np.einsum("kab,kb->ka", factors[source], noise)
    values = pd.DataFrame(fit.model.space(fit.arms).natural(points), columns=fit.theta.columns)
    return Agents(fit.model, values, "draw", fit.arms, reward_range=fit.reward_range)


def probe_adaptive(
    agents: Agents, choices: str | Sequence[int], rewarded: Collection[int] = (), pays: tuple[float, float] = (0, 1)
) -> pd.Series:
    """By trial, the chance of a probe's own choice. Each parameter set counts by how well it has done so far.

    The arguments are those of `probe`, and `agents` usually come from `population`.
    """
    rows = probe(agents, choices, rewarded, pays)
    if not rows["forced"].all():
        raise ValueError("Every choice of an adaptive probe must be given.")
    draws = len(agents.parameters)
    chance = rows.filter(like="policy_").to_numpy()[np.arange(len(rows)), rows["choice"]].reshape(draws, -1)
    log_likelihood_so_far = logsumexp(np.log(chance + TINY).cumsum(axis=1), axis=0) - np.log(draws)
    by_trial = np.exp(np.diff(log_likelihood_so_far, prepend=0))
    return pd.Series(by_trial, pd.RangeIndex(1, len(by_trial) + 1, name="trial"), name="chance")


def score_adaptive(
    fit: Fit, trials: pd.DataFrame, folds: pd.Series, *, draws: int = 1000, seed: int = 0, workers: int | None = None
) -> pd.DataFrame:
    """Each subject's `nlp` when every trial is predicted from that person's earlier trials only.

    The prediction averages over the `population` of the other folds, weighted by how well each draw has predicted
    this person so far. The product of those predictions is the draws' mean likelihood.

    Args:
        fit: A MAP fit by subject.
        trials: A trials table.
        folds: Each subject's fold.
        draws: The number of parameter sets in each population.
        seed: Of the draws.
        workers: The number of threads.
    """
    fit.model.require_predictive()
    folds = folds.rename(index=str)
    fold_of_trial = trials["subject"].astype(str).map(folds)
    if fold_of_trial.isna().any():
        raise ValueError("`folds` must be indexed by subject, and give everybody a fold.")
    parts = []
    for fold, held_out in trials.groupby(fold_of_trial.to_numpy()):
        values = population(fit, folds.index[folds != fold], draws, seed).parameters.to_numpy()
        data = encode_for(fit.model, held_out, fit.arms)
        engine = Engine(fit.model, data, np.arange(len(data.subjects)), threads=worker_count(workers))
        scored = np.where(data.answered > 0, data.answered, np.nan)
        nlp = -_log_mean_likelihood(engine, values) / scored
        parts.append(pd.DataFrame({"fold": fold, "trials": data.answered.astype(int), "nlp": nlp}, data.subjects))
    return pd.concat(parts).sort_index().rename_axis("subject")


def _log_mean_likelihood(engine: Engine, values: np.ndarray) -> np.ndarray:
    """For each unit, over the rows of `values`."""
    batches = np.array_split(values, math.ceil(len(values) * engine.units / POINTS_AT_ONCE))
    sums = [logsumexp(-np.nan_to_num(engine.shared_losses(batch), nan=np.inf), axis=0) for batch in batches]
    return logsumexp(sums, axis=0) - np.log(len(values))
