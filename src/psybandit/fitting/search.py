"""Choose the starts and the optimiser for a model, and keep each unit's best result."""

import zlib
from typing import NamedTuple

import numpy as np

from ..data.trials import Sequences
from ..engine.execution import Engine
from ..models.base import Minibatches, Model
from ..models.lin import LIN
from ..runtime.parallel import worker_count
from ..runtime.store import Record
from .adam import descend
from .newton import Objective, minimise
from .objectives import Likelihood, Posterior, Prior, Regression

TOLERANCE = 1e-8  # nats
SCOUTING_TOLERANCE = 1e-2  # loose, so that no start is stuck on a bound
SCOUTED_OPTIMA = 2
MOST_STARTS = 29
WORTH_A_PROCESS = 3e8  # trials x gradients of a small model: about 15 s, against 5 s to start a worker


class Found(NamedTuple):
    """The best start of each unit."""

    theta: np.ndarray  # (units, D)
    loss: np.ndarray  # the negative log-likelihood, or log joint if there is a prior
    converged: np.ndarray
    hessian: np.ndarray  # (units, D, D); empty after Adam
    losses: np.ndarray  # (units, n): the loss after each Adam step, or at the end of each start


def search(engine: Engine, origins: np.ndarray, prior: Prior | None, only: np.ndarray | None = None) -> Found:
    """Fit every unit, or `only` some, from `origins` (units, starts, D)."""
    recipe = engine.model.adam
    if recipe and prior is None:
        losses = np.zeros((engine.units, recipe.steps + 1), np.float32)
        for step, (theta, loss) in enumerate(descend(engine, origins[:, 0], recipe)):  # noqa: B007
            losses[:, step] = loss
        settled = np.ptp(losses[:, -20:], axis=1) < 1e-4 * loss
        if isinstance(recipe, Minibatches):  # its step size has fallen to nothing
            settled = np.isfinite(loss)
        kept = theta.astype(np.float32 if engine.model.network else np.float64)
        return Found(kept, loss, settled, np.empty((engine.units, 0, 0)), losses)
    likelihood = _likelihood(engine)
    optima = minimise(Posterior(likelihood, prior) if prior else likelihood, origins, TOLERANCE, only)
    # Starts that end in one optimum differ by rounding, so prefer one that ran to convergence.
    best = np.arange(len(origins)), (optima.loss - 1e-6 * optima.converged).argmin(axis=1)
    return Found(optima.theta[best], optima.loss[best], optima.converged[best], optima.hessian[best], optima.loss)


def laplace_evidence(loss: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """Log evidence from the negative log joint at its minimum. NaN where the Hessian is not positive definite."""
    curvature = np.linalg.eigvalsh(hessian)
    return -loss - np.log(np.where(curvature > 0, curvature, np.nan) / (2 * np.pi)).sum(axis=-1) / 2


def best_optima(model: Model, data: Sequences, starts: int, seed: int) -> Record:
    """The best few distinct optima of the pooled likelihood, roughly located."""
    engine = Engine(model, data, np.zeros(len(data.subjects), int))
    optima = minimise(_likelihood(engine), newton_starts(model, data.arms, starts, seed)[None], SCOUTING_TOLERANCE)
    order = np.argsort(optima.loss[0])
    distinct = order[np.r_[True, np.diff(np.nan_to_num(optima.loss[0, order])) > 0.5]]
    return {"theta": optima.theta[:, np.resize(distinct, min(starts, SCOUTED_OPTIMA))]}


def start_count(model: Model, arms: int, starts: int | None, by_adam: bool) -> int:
    """By default one start where the problem is convex or has a recipe, else 7 a parameter and 1, up to a limit."""
    if starts is None:
        return 1 if by_adam or type(model) is LIN else min(1 + 7 * model.space(arms).size, MOST_STARTS)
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
    """Unless told otherwise, keep work in this process if it would end about when workers had started."""
    size = model.space(data.arms).size
    if isinstance(model.adam, Minibatches):
        return 1 if workers is None and passes * model.adam.steps < 500 else worker_count(workers)
    if model.adam:
        gradients = passes * model.adam.steps * (8 if model.network else 2)
    else:
        gradients = (passes + starts) * (size if type(model) is LIN else 25 * size)
    return 1 if workers is None and gradients * len(data.choice) < WORTH_A_PROCESS else worker_count(workers)


def _likelihood(engine: Engine) -> Objective:
    return Regression(engine.model, engine) if type(engine.model) is LIN else Likelihood(engine)
