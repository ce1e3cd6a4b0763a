"""Split-half reliability from one joint model of both halves (Waltmann et al. 2022)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.trials import Sequences, encode, time_order
from ..engine.execution import Engine
from ..engine.identity import describe
from ..models.base import Model
from ..runtime.parallel import worker_count
from ..runtime.progress import progress
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from .fits import log_likelihoods
from .newton import minimise
from .objectives import Likelihood, Posterior, Prior

ITERATIONS = 300
TOLERANCE = 1e-3  # on the change in any correlation, or in any mean in SDs


@dataclass(frozen=True, eq=False)
class SplitHalf:
    """All on the unconstrained scale."""

    reliability: pd.DataFrame  # by parameter: `r` between the halves, and `spearman_brown` for the whole task
    first: pd.DataFrame  # each person's parameters in the first half
    second: pd.DataFrame
    converged: bool


def halves(trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The earlier and the later half of each subject's answered trials. People with only one are left out.

    Each `session` and `condition` is halved apart, so that both halves hold all of them.
    """
    ordered = trials.iloc[time_order(trials)].dropna(subset="choice")
    by_subject = ordered.groupby(list(ordered.filter(["subject", "session", "condition"])))["choice"]
    size = by_subject.transform("size").to_numpy()
    early = by_subject.cumcount().to_numpy() < size // 2
    return ordered[early], ordered[~early & (size > 1)]


def split_half(
    model: Model, trials: pd.DataFrame, *, store: Store | None = None, workers: int | None = None
) -> SplitHalf:
    """Give each person parameters for each half, drawn together from one Gaussian with a full covariance.

    That covariance is fitted by expectation-maximisation with Laplace's approximation. Its correlations are not
    diluted by estimation noise, as those of separate fits are. Learning restarts at the second half.
    """
    parts = [half.assign(subject=f"{k} " + half["subject"].astype(str)) for k, half in enumerate(halves(trials))]
    data = encode(pd.concat(parts), model.resets_at, encode(trials).arms)
    engine = Engine(model, data, np.arange(len(data.subjects)), threads=worker_count(workers))
    people = pd.Index([name[2:] for name in data.subjects[: engine.units // 2]], name="subject")
    names = engine.space.names
    if len(people) <= 2 * len(names):
        raise ValueError(
            f"A joint model of {2 * len(names)} parameters needs more people than that, not {len(people)}."
        )
    key = {"kind": "halves", "data": data.fingerprint(), "model": describe(model, data.arms)}
    work = Work(key, _estimate, lambda: [(model, data, engine.threads)], 1)
    record = obtain(work, store)
    if store:
        check_rescored(work, record["log_likelihood"], log_likelihoods(engine, record["theta"]))
    r = pd.Series(_correlation(record["covariance"]).diagonal(len(names)), names)
    first, second = (pd.DataFrame(theta, people, names) for theta in np.split(record["theta"], 2))
    return SplitHalf(
        pd.DataFrame({"r": r, "spearman_brown": 2 * r / (1 + r)}), first, second, record["converged"].item()
    )


class _BothHalves:
    """A person's likelihood as a function of both halves' parameters. The engine has all first halves first."""

    def __init__(self, engine: Engine) -> None:
        self.likelihood, self.people, self.size = Likelihood(engine), engine.units // 2, engine.space.size

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.likelihood.gradient(_stacked(theta), np.r_[units, units + self.people])
        return loss.reshape(2, -1).sum(axis=0), np.hstack(np.split(gradient, 2))

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        blocks = self.likelihood.hessian(_stacked(theta), np.r_[units, units + self.people], _stacked(gradient))
        first, second = np.split(blocks, 2)
        return np.block([[first, np.zeros(first.shape)], [np.zeros(first.shape), second]])


def _estimate(model: Model, data: Sequences, threads: int) -> Record:
    engine = Engine(model, data, np.arange(len(data.subjects)), threads=threads)
    both, space = _BothHalves(engine), engine.space
    mean, covariance = np.tile(space.prior_mean, 2), np.diag(np.tile(space.prior_sd, 2) ** 2)
    theta = np.tile(mean, (both.people, 1))
    for _ in progress(range(ITERATIONS), "Split-half"):
        optima = minimise(Posterior(both, Prior(mean, np.linalg.inv(covariance))), theta[:, None], 1e-4)
        theta = optima.theta[:, 0]
        proper = optima.converged[:, 0] & (np.linalg.eigvalsh(optima.hessian[:, 0])[:, 0] > 0)
        old_mean, old = mean, covariance
        mean = theta[proper].mean(axis=0)
        covariance = np.cov(theta[proper].T, bias=True) + np.linalg.inv(optima.hessian[proper, 0]).mean(axis=0)
        moved = np.abs(mean - old_mean) / np.sqrt(covariance.diagonal())
        if (change := max(moved.max(), np.abs(_correlation(covariance) - _correlation(old)).max())) < TOLERANCE:
            break
    return {
        "theta": _stacked(theta),
        "log_likelihood": log_likelihoods(engine, _stacked(theta)),
        "covariance": covariance,
        "converged": np.array([change < TOLERANCE]),
    }


def _stacked(side_by_side: np.ndarray) -> np.ndarray:
    return np.vstack(np.hsplit(side_by_side, 2))


def _correlation(covariance: np.ndarray) -> np.ndarray:
    sd = np.sqrt(covariance.diagonal())
    return covariance / np.outer(sd, sd)
