"""Choose the starts and the optimiser for a model, and keep each unit's best result."""

import zlib
from typing import NamedTuple

import numpy as np

from ..data.trials import Sequences
from ..engine.execution import Engine
from ..models.base import Adam, Minibatches, Model
from ..runtime.parallel import worker_count
from ..runtime.store import Record
from .adam import descend
from .newton import Objective, minimise
from .objectives import Likelihood, Posterior, Prior
from .regression import HasDesign, Regression

TOLERANCE = 1e-8  # nats
ROUNDING = 1e-6  # nats
STARTS_PER_PARAMETER = 7
MOST_STARTS = 29

# Locating optima from which later fits will start.
ROUGH_TOLERANCE = 1e-2  # nats: loose, so that no start is stuck on a bound
DISTINCT = 0.5  # nats between two optima that count as different
KEPT_OPTIMA = 2

# Adam has converged if the loss changed by less than this share of itself over its last steps.
SETTLED_CHANGE = 1e-4
SETTLED_STEPS = 20

# When more processes pay.
WORTH_A_PROCESS = 3e8  # trials x gradients of a small model: about 15 s, against 5 s to start a worker
MINIBATCHES_WORTH_A_PROCESS = 500
GRADIENTS_PER_PARAMETER = 25  # in one run of Newton's method
ADAM_STEP_COST = 2  # in gradients of a small model
NETWORK_STEP_COST = 8


class Found(NamedTuple):
    """The best start of each unit."""

    theta: np.ndarray  # (units, D)
    loss: np.ndarray  # the negative log-likelihood, or log joint if there is a prior
    converged: np.ndarray
    hessian: np.ndarray  # (units, D, D); empty after Adam
    losses: np.ndarray  # (units, n): the loss after each Adam step, or at the end of each start


def search(engine: Engine, origins: np.ndarray, prior: Prior | None, only: np.ndarray | None = None) -> Found:
    """Fit every unit, or `only` some, from `origins` (units, starts, D). With no `prior`, by maximum likelihood."""
    if engine.model.adam and prior is None:
        return _train(engine, origins[:, 0], engine.model.adam)
    likelihood = _likelihood(engine)
    optima = minimise(Posterior(likelihood, prior) if prior else likelihood, origins, TOLERANCE, only)
    # Starts that end in one optimum differ by rounding, so prefer one that ran to convergence.
    best = np.arange(len(origins)), (optima.loss - ROUNDING * optima.converged).argmin(axis=1)
    return Found(optima.theta[best], optima.loss[best], optima.converged[best], optima.hessian[best], optima.loss)


def laplace_evidence(loss: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """Log evidence from the negative log joint at its minimum. NaN where the Hessian is not positive definite."""
    curvature = np.linalg.eigvalsh(hessian)
    return -loss - np.log(np.where(curvature > 0, curvature, np.nan) / (2 * np.pi)).sum(axis=-1) / 2


def best_optima(model: Model, data: Sequences, starts: int, seed: int) -> Record:
    """The best few distinct optima of the pooled likelihood, roughly located."""
    engine = Engine(model, data, np.zeros(len(data.subjects), int))
    optima = minimise(_likelihood(engine), newton_starts(model, data.arms, starts, seed)[None], ROUGH_TOLERANCE)
    order = np.argsort(optima.loss[0])
    gaps = np.diff(np.nan_to_num(optima.loss[0, order]))
    distinct = order[np.r_[True, gaps > DISTINCT]]
    return {"theta": optima.theta[:, np.resize(distinct, min(starts, KEPT_OPTIMA))]}


def start_count(model: Model, arms: int, starts: int | None, by_adam: bool) -> int:
    """By default one start where the problem is convex or has a recipe, else 7 a parameter and 1, up to a limit."""
    if starts is None:
        return 1 if by_adam or model.convex else min(1 + STARTS_PER_PARAMETER * model.space(arms).size, MOST_STARTS)
    if starts < 1 or (by_adam and starts > 1):
        raise ValueError(f"starts must be at least 1, and just 1 for a model that Adam trains, not {starts}.")
    return starts


def newton_starts(model: Model, arms: int, starts: int, seed: int) -> np.ndarray:
    """The prior mean, then random points. All units use the same ones, so no fit depends on who else is fitted."""
    rng = np.random.default_rng(seed)
    return np.array([model.space(arms).prior_mean, *(model.start(rng, arms) for _ in range(starts - 1))])


def adam_start(model: Model, arms: int, seed: int, unit: str) -> np.ndarray:
    """One draw of a network serves every group and fold. Other models draw afresh for each."""
    return model.start(np.random.default_rng(seed if model.network else [seed, zlib.crc32(unit.encode())]), arms)


def useful_workers(model: Model, data: Sequences, starts: int, passes: float, workers: int | None) -> int:
    """Unless told otherwise, keep work in this process if it would end about when workers had started.

    Args:
        model, data, starts: What is fitted.
        passes: How many times over the data are fitted.
        workers: What the caller asked for.
    """
    if workers is not None:
        return worker_count(workers)
    if isinstance(model.adam, Minibatches):
        worth_it = passes * model.adam.steps >= MINIBATCHES_WORTH_A_PROCESS
    else:
        worth_it = _cost(model, data.arms, starts, passes) * len(data.choice) >= WORTH_A_PROCESS
    return worker_count(None) if worth_it else 1


def _cost(model: Model, arms: int, starts: int, passes: float) -> float:
    """Roughly, in gradients of a small model."""
    if model.adam:
        return passes * model.adam.steps * (NETWORK_STEP_COST if model.network else ADAM_STEP_COST)
    return (passes + starts) * model.space(arms).size * (1 if model.convex else GRADIENTS_PER_PARAMETER)


def _train(engine: Engine, origins: np.ndarray, recipe: Adam) -> Found:
    """Run a model's own recipe from `origins` (units, D)."""
    losses = np.zeros((engine.units, recipe.steps + 1), np.float32)
    for step, (theta, loss) in enumerate(descend(engine, origins, recipe)):  # noqa: B007
        losses[:, step] = loss
    if isinstance(recipe, Minibatches):  # its step size has fallen to nothing
        settled = np.isfinite(loss)
    else:
        settled = np.ptp(losses[:, -SETTLED_STEPS:], axis=1) < SETTLED_CHANGE * loss
    theta = theta.astype(np.float32 if engine.model.network else np.float64)
    return Found(theta, loss, settled, np.empty((engine.units, 0, 0)), losses)


def _likelihood(engine: Engine) -> Objective:
    if engine.model.convex and isinstance(engine.model, HasDesign):
        return Regression(engine.model, engine)
    return Likelihood(engine)
