"""The variational iteration of hierarchical Bayesian inference (Piray et al. 2019), on plain arrays.

m ~ Dirichlet(1),  z_n ~ Categorical(m),  tau_k ~ Gamma(SHAPE, RATE),  mu_k ~ N(a0, 1 / (WEIGHT tau_k)),
theta_n | z_n = k ~ N(mu_k, 1 / tau_k)

Here m is the models' frequencies, z_n is person n's model, and mu_k and tau_k are model k's group mean and precision.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, softmax

from ..engine.execution import Engine
from ..runtime.progress import progress
from ..runtime.store import Record
from .objectives import Likelihood, Posterior, Prior
from .search import Found, laplace_evidence, newton_starts, search
from .selection import assignment_bound, dirichlet_divergence, expected_log

WEIGHT = 1.0
SHAPE = 0.5
RATE = 0.01
TOLERANCE = 0.01  # on the root-mean-square change of the standardised group means
RESTARTS = 10  # for a person whose one start fails
TINY = 1e-300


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
    """Update the groups, the people's parameters and the people's models in turn, until the groups settle.

    Args:
        engines: One for each model, with a unit for each person.
        modes: Each model's fits under its fixed prior, to start from.
        null: Whether to hold every model equally likely for everyone.
        iterations: The most to run.
        seed: Seeds the restarts of people whose mode is not found at first.
    """
    prior_means = [engine.space.prior_mean for engine in engines]
    responsibility = np.ones((len(engines), engines[0].units))
    history: list[np.ndarray] = []
    change = np.inf
    for _ in progress(range(iterations), "HBI"):
        members = responsibility.sum(axis=1)
        groups = list(map(_group, prior_means, modes, responsibility))
        modes = [_laplace(engine, group, seed) for engine, group in zip(engines, groups, strict=True)]
        evidence = np.array(list(map(person_evidence, groups, modes)))
        responsibility, log_joint = _assign(evidence, members, null, engines[0].data.subjects)

        history.append(np.concatenate([group.standardised for group in groups]))
        if len(history) > 1:
            change = np.sqrt(np.mean((history[-1] - history[-2]) ** 2))
        if change < TOLERANCE:
            break

    bound = assignment_bound(responsibility, log_joint) - sum(map(divergence, groups, prior_means))
    result = {
        "bound": bound if null else bound - dirichlet_divergence(1 + members),
        "change": change,
        "iterations": len(history),
        "members": members,
        "responsibility": responsibility,
    }
    for k, (group, mode) in enumerate(zip(groups, modes, strict=True)):
        result |= {f"{name}_{k}": value for name, value in (group._asdict() | mode._asdict()).items()}
    return {name: np.asarray(value)[None] for name, value in result.items()}


def person_evidence(group: Group, modes: Modes) -> np.ndarray:
    """Each person's log evidence under an uncertain group prior. It is -inf where the model gives no probability."""
    uncertainty = len(group.mean) / 2 * (digamma(group.shape) - np.log(group.shape) - 1 / group.weight)
    evidence = laplace_evidence(modes.loss, modes.hessian) + uncertainty
    return np.where(np.isfinite(evidence), evidence, -np.inf)


def divergence(group: Group, prior_mean: np.ndarray) -> float:
    """The Kullback-Leibler divergence of the group's posterior from its prior: the price of having learnt it."""
    mean, weight, shape, rate, _ = group
    gaussian = np.log(weight / WEIGHT) + WEIGHT / weight - 1 + WEIGHT * shape / rate * (mean - prior_mean) ** 2
    gamma = (shape - SHAPE) * digamma(shape) - gammaln(shape) + gammaln(SHAPE) + SHAPE * np.log(rate / RATE)
    return float((gaussian / 2 + gamma + shape * (RATE - rate) / rate).sum())


def or_prior(engine: Engine, found: Found | Modes, prior: Prior) -> Modes:
    """Where there is no proper mode, the prior stands in, and the person is marked as not converged."""
    modes = Modes(found.theta.copy(), found.loss.copy(), found.hessian.copy(), _proper(found))
    failed = np.flatnonzero(~modes.converged)
    if len(failed):
        modes.theta[failed] = prior.mean
        modes.hessian[failed] = prior.precision
        modes.loss[failed] = Posterior(Likelihood(engine), prior).gradient(modes.theta[failed], failed)[0]
    return modes


def _proper(found: Found | Modes) -> np.ndarray:
    return found.converged & np.isfinite(laplace_evidence(found.loss, np.nan_to_num(found.hessian)))


def _assign(evidence: np.ndarray, members: np.ndarray, null: bool, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each person uses each model, and the log joint of that and their choices."""
    possible = np.isfinite(evidence)
    candidates = possible.sum(axis=0)
    if not candidates.all():
        raise ValueError(f"No model gives a finite likelihood for subject {str(people[candidates.argmin()])!r}.")
    if null:
        return possible / candidates, evidence - np.log(len(evidence))
    log_joint = evidence + expected_log(1 + members)[:, None]
    return softmax(log_joint, axis=0), log_joint


def _group(prior_mean: np.ndarray, modes: Modes, responsibility: np.ndarray) -> Group:
    """The posterior of a model's group, in which each person counts by their `responsibility`."""
    members = responsibility.sum()
    share = (responsibility + TINY) / (responsibility + TINY).sum()  # a model may lose all its members
    mean = share @ modes.theta
    own_variance = np.linalg.inv(modes.hessian).diagonal(axis1=1, axis2=2)
    variance = share @ ((modes.theta - mean) ** 2 + own_variance)
    weight = WEIGHT + members
    return Group(
        mean=(WEIGHT * prior_mean + members * mean) / weight,
        weight=weight,
        shape=SHAPE + members / 2,
        rate=RATE + (members * variance + WEIGHT * members / weight * (mean - prior_mean) ** 2) / 2,
        standardised=mean / np.sqrt(variance),
    )


def _laplace(engine: Engine, group: Group, seed: int) -> Modes:
    """Each person's mode under the group's prior: one start at its mean, and more only on failure."""
    prior = Prior(group.mean, np.diag(group.shape / group.rate))
    found = search(engine, np.tile(group.mean, (engine.units, 1, 1)), prior)
    failed = np.flatnonzero(~_proper(found))
    if len(failed):
        origins = np.tile(newton_starts(engine.model, engine.data.arms, RESTARTS, seed), (len(failed), 1, 1))
        again = search(engine, origins, prior, failed)
        for name in Modes._fields:
            getattr(found, name)[failed] = getattr(again, name)
    return or_prior(engine, found, prior)
