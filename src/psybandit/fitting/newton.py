"""Trust-region Newton steps for many small problems at once.

A Hessian costs a gradient per parameter, so it is computed now and then, and kept up by BFGS updates in between.
"""

import itertools
from typing import NamedTuple, Protocol

import numpy as np

from ..runtime.progress import progress

MAX_ITERATIONS = 500
MAX_RADIUS = 4.0
REFRESH = 3  # steps between Hessians, per parameter
FLAT = 1e-7  # curvature below this counts as none


class Objective(Protocol):
    """A loss for each of many units. Row j of `theta` belongs to `units[j]`."""

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray: ...


class Optima(NamedTuple):
    """Where every start ended. The leading axes are (units, starts)."""

    theta: np.ndarray
    loss: np.ndarray
    hessian: np.ndarray  # the last one computed, which for a converged start is the one at `theta`
    converged: np.ndarray


def minimise(objective: Objective, origins: np.ndarray, tolerance: float, only: np.ndarray | None = None) -> Optima:
    """Descend from `origins` (units, starts, D) until a full Newton step would gain less than `tolerance` nats.

    A start is dropped early once it joins its unit's best start, or settles well above it. `only` names the
    objective's units, if `origins` is for just some of them.
    """
    units, starts, size = origins.shape
    theta, unit = origins.reshape(-1, size).copy(), np.repeat(np.arange(units), starts)
    owner = unit if only is None else only[unit]
    loss, gradient = objective.gradient(theta, owner)
    loss = np.where(_finite(loss, gradient), loss, np.inf)
    active, converged = np.flatnonzero(np.isfinite(loss)), np.zeros(len(theta), bool)
    hessian, metric = np.zeros((2, len(theta), size, size))  # the metric is a positive-definite stand-in
    radius, age = np.ones(len(theta)), np.full(len(theta), REFRESH * size)

    def refresh(jobs: np.ndarray) -> None:
        if len(jobs):
            hessian[jobs] = np.nan_to_num(objective.hessian(theta[jobs], owner[jobs], gradient[jobs]))
            metric[jobs], age[jobs] = _positive(hessian[jobs]), 0

    for iteration in progress(itertools.count(), "Newton steps"):
        refresh(active[age[active] >= REFRESH * size])
        step, gain, remaining = _step(gradient[active], metric[active], radius[active])
        best = (unit * starts + loss.reshape(units, starts).argmin(axis=1)[unit])[active]
        behind = loss[active] - loss[best]
        joined = (active != best) & (behind < 0.05) & (np.abs(theta[active] - theta[best]).max(axis=1) < 0.1)
        stuck = (radius[active] < 1e-7) | (iteration == MAX_ITERATIONS)
        enough = np.maximum(tolerance, np.minimum(1e-2, behind / 1000))
        check = ~joined & (age[active] > 0) & (stuck | (remaining < enough))  # only a true Hessian ends a search
        refresh(jobs := active[check])
        step[check], gain[check], remaining[check] = _step(gradient[jobs], metric[jobs], radius[jobs])
        converged[active] = (age[active] == 0) & (remaining < np.where(stuck, max(tolerance, 1e-4), tolerance))
        going = ~(joined | stuck | (remaining < enough))
        active, step, gain = active[going], step[going], gain[going]
        if not len(active):
            break

        new_loss, new_gradient = objective.gradient(theta[active] + step, owner[active])
        agreement = np.where(_finite(new_loss, new_gradient), (loss[active] - new_loss) / gain, -1)
        length = np.linalg.norm(step, axis=1)
        grown = np.where(agreement > 0.7, np.clip(2 * length, radius[active], MAX_RADIUS), radius[active])
        radius[active] = np.where(agreement < 0.2, length / 3, grown)
        better = agreement > 0
        age[active] += better | (age[active] > 0)
        moved = active[better]
        metric[moved] = _bfgs(metric[moved], step[better], new_gradient[better] - gradient[moved])
        theta[moved] += step[better]
        loss[moved], gradient[moved] = new_loss[better], new_gradient[better]

    return Optima(*(x.reshape(units, starts, *x.shape[1:]) for x in (theta, loss, hessian, converged)))


def _positive(hessian: np.ndarray) -> np.ndarray:
    """Turn negative curvature positive, which leads away from saddle points."""
    curvature, axes = np.linalg.eigh(hessian)
    return (axes * np.maximum(np.abs(curvature), FLAT)[:, None]) @ axes.swapaxes(1, 2)


def _bfgs(metric: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Update for the `change` in the gradient over a step, with Powell's damping to stay positive definite."""
    expected = np.einsum("jab,jb->ja", metric, step)
    predicted, seen = (np.einsum("ja,ja->j", step, x)[:, None] for x in (expected, change))
    blended = expected + (change - expected) * 0.8 * predicted / np.maximum(predicted - seen, 0.8 * predicted)
    added, removed = (x[:, :, None] * x[:, None] / (step * x).sum(axis=1)[:, None, None] for x in (blended, expected))
    return metric + added - removed


def _step(gradient: np.ndarray, metric: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, ...]:
    """A step within `radius`, the gain that it promises, and the gain that an unlimited one would."""
    curvature, axes = np.linalg.eigh(metric)
    curvature = np.maximum(curvature, FLAT)
    slope = np.einsum("jda,jd->ja", axes, gradient)
    damping = np.zeros((len(radius), 1))
    for _ in range(8):  # Newton's method on 1 / length, which is nearly linear in the damping
        along = slope / (curvature + damping)
        squared = (along**2).sum(axis=1)
        rate = (along**2 / (curvature + damping)).sum(axis=1) + 1e-300
        damping += np.maximum(squared / rate * (np.sqrt(squared) / radius - 1), 0)[:, None]
    along = slope / (curvature + damping)
    gain = (slope * along - curvature * along**2 / 2).sum(axis=1)
    return -np.einsum("jda,ja->jd", axes, along), gain, (slope**2 / curvature).sum(axis=1) / 2


def _finite(loss: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.isfinite(loss) & (np.abs(gradient) < 1e100).all(axis=1)
