"""The variational iteration of hierarchical Bayesian inference (Piray et al. 2019), on plain arrays.

m ~ Dirichlet(1),  z_n ~ Categorical(m),  tau_k ~ Gamma(SHAPE, RATE),  mu_k ~ N(a0, 1 / (WEIGHT tau_k)),
theta_n | z_n = k ~ N(mu_k, 1 / tau_k)
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, softmax, xlogy

from ..engine.execution import Engine
from ..runtime.progress import progress
from ..runtime.store import Record
from .objectives import Likelihood, Posterior, Prior
from .search import Found, laplace_evidence, newton_starts, search
from .selection import dirichlet_divergence, expected_log

WEIGHT, SHAPE, RATE = 1.0, 0.5, 0.01
TOLERANCE = 0.01  # on the root-mean-square change of the standardised group means
RESTARTS = 10  # for a person whose one start fails


class Modes(NamedTuple):
    """Laplace approximations for one model, a row per person."""

    theta: np.ndarray
    loss: np.ndarray  # the negative log joint
    hessian: np.ndarray
    converged: np.ndarray  # False where no mode was found, and the prior stands in


class Group(NamedTuple):
    """The Gaussian-Gamma posterior of one model's group mean and precision."""

    mean: np.ndarray
    weight: float
    shape: float
    rate: np.ndarray
    standardised: np.ndarray  # the members' mean over their SD, by which convergence is judged


def infer(engines: Sequence[Engine], modes: Sequence[Modes], null: bool, iterations: int, seed: int) -> Record:
    """Iterate from the non-hierarchical `modes`. Under the `null`, every model is equally likely for everyone."""
    responsibility = np.ones((len(engines), engines[0].units))
    previous, change, done = None, np.inf, 0
    for _ in progress(range(iterations), "HBI"):
        members, done = responsibility.sum(axis=1), done + 1
        groups = [_group(e.space.prior_mean, m, r) for e, m, r in zip(engines, modes, responsibility, strict=True)]
        modes = [_laplace(engine, group, seed) for engine, group in zip(engines, groups, strict=True)]

        log_share = np.full(len(engines), -np.log(len(engines))) if null else expected_log(1 + members)
        spread = [len(g.mean) / 2 * (digamma(g.shape) - np.log(g.shape) - 1 / g.weight) for g in groups]
        log_rho = np.array([laplace_evidence(m.loss, m.hessian) for m in modes]) + (log_share + spread)[:, None]
        responsibility = np.full(log_rho.shape, 1 / len(engines)) if null else softmax(log_rho, axis=0)

        standardised = np.concatenate([group.standardised for group in groups])
        change = np.inf if previous is None else np.sqrt(np.mean((standardised - previous) ** 2))
        if change < TOLERANCE:
            break
        previous = standardised

    bound = (responsibility * log_rho - xlogy(responsibility, responsibility)).sum()
    bound -= sum(_divergence(group, engine.space.prior_mean) for group, engine in zip(groups, engines, strict=True))
    result = {
        "bound": bound - (0 if null else dirichlet_divergence(1 + members)),
        "change": change,
        "iterations": done,
        "members": members,
        "responsibility": responsibility,
    }
    for k, (group, mode) in enumerate(zip(groups, modes, strict=True)):
        result |= {f"{name}_{k}": value for name, value in (group._asdict() | mode._asdict()).items()}
    return {name: np.asarray(value)[None] for name, value in result.items()}


def or_prior(engine: Engine, found: Found | Modes, prior: Prior) -> Modes:
    """Where there is no proper mode, the prior stands in, and the person is marked as not converged."""
    theta, loss, hessian = found.theta.copy(), found.loss.copy(), found.hessian.copy()
    failed = np.flatnonzero(~_proper(found))
    if len(failed):
        theta[failed], hessian[failed] = prior.mean, prior.precision
        loss[failed] = Posterior(Likelihood(engine), prior).gradient(theta[failed], failed)[0]
    return Modes(theta, loss, hessian, _proper(found))


def _proper(found: Found | Modes) -> np.ndarray:
    return found.converged & np.isfinite(laplace_evidence(found.loss, np.nan_to_num(found.hessian)))


def _group(prior_mean: np.ndarray, modes: Modes, responsibility: np.ndarray) -> Group:
    members = responsibility.sum()
    share = (responsibility + 1e-300) / (responsibility + 1e-300).sum()  # a model may lose all its members
    mean = share @ modes.theta
    variance = share @ ((modes.theta - mean) ** 2 + np.linalg.inv(modes.hessian).diagonal(axis1=1, axis2=2))
    weight = WEIGHT + members
    rate = RATE + (members * variance + WEIGHT * members / weight * (mean - prior_mean) ** 2) / 2
    shrunk = (WEIGHT * prior_mean + members * mean) / weight
    return Group(shrunk, weight, SHAPE + members / 2, rate, mean / np.sqrt(variance))


def _laplace(engine: Engine, group: Group, seed: int) -> Modes:
    """Each person's mode under the group's prior: one start at its mean, and more only on failure."""
    prior = Prior(group.mean, np.diag(group.shape / group.rate))
    found = search(engine, np.tile(group.mean, (engine.units, 1, 1)), prior)
    if len(failed := np.flatnonzero(~_proper(found))):
        origins = np.tile(newton_starts(engine.model, engine.data.arms, RESTARTS, seed), (len(failed), 1, 1))
        again = search(engine, origins, prior, failed)
        for name in Modes._fields:
            getattr(found, name)[failed] = getattr(again, name)
    return or_prior(engine, found, prior)


def _divergence(group: Group, prior_mean: np.ndarray) -> float:
    """The Kullback-Leibler divergence of the group's posterior from its prior."""
    mean, weight, shape, rate, _ = group
    gaussian = np.log(weight / WEIGHT) + WEIGHT / weight - 1 + WEIGHT * shape / rate * (mean - prior_mean) ** 2
    gamma = (shape - SHAPE) * digamma(shape) - gammaln(shape) + gammaln(SHAPE) + SHAPE * np.log(rate / RATE)
    return float((gaussian / 2 + gamma + shape * (RATE - rate) / rate).sum())
