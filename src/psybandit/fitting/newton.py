"""Trust-region Newton steps for many small problems at once."""

from typing import NamedTuple, Protocol

import numpy as np

MAX_ITERATIONS = 200
MAX_RADIUS = 4.0
FLAT = 1e-7  # curvature below this counts as none


class Objective(Protocol):
    """A loss for each of many units. Row j of `theta` belongs to `units[j]`."""

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray: ...


class Optima(NamedTuple):
    """Where every start ended. The leading axes are (units, starts)."""

    theta: np.ndarray
    loss: np.ndarray
    hessian: np.ndarray
    converged: np.ndarray


def minimise(objective: Objective, origins: np.ndarray, tolerance: float) -> Optima:
    """Descend from `origins` (units, starts, D) until a full Newton step would gain less than `tolerance` nats.

    A start is dropped early once it joins its unit's best start, or settles well above it.
    """
    units, starts, size = origins.shape
    theta, unit = origins.reshape(-1, size).copy(), np.repeat(np.arange(units), starts)
    loss, gradient = objective.gradient(theta, unit)
    active = np.flatnonzero(_finite(loss, gradient))
    loss = np.where(_finite(loss, gradient), loss, np.inf)
    hessian, radius = np.zeros((len(theta), size, size)), np.ones(len(theta))
    converged, moved = np.zeros(len(theta), bool), active

    for iteration in range(MAX_ITERATIONS + 1):
        hessian[moved] = np.nan_to_num(objective.hessian(theta[moved], unit[moved], gradient[moved]))
        step, gain, remaining = _step(gradient[active], hessian[active], radius[active])
        stalled = radius[active] < 1e-7  # rounding error hides any further gain
        converged[active] = remaining < np.where(stalled, max(tolerance, 1e-4), tolerance)
        best = (unit * starts + loss.reshape(units, starts).argmin(axis=1)[unit])[active]
        behind = loss[active] - loss[best]
        joined = (active != best) & (behind < 0.05) & (np.abs(theta[active] - theta[best]).max(axis=1) < 0.1)
        going = ~(converged[active] | stalled | joined | (remaining < np.minimum(1e-2, behind / 1000)))
        active, step, gain = active[going], step[going], gain[going]
        if not len(active) or iteration == MAX_ITERATIONS:
            break

        new_loss, new_gradient = objective.gradient(theta[active] + step, unit[active])
        agreement = np.where(_finite(new_loss, new_gradient), (loss[active] - new_loss) / gain, -1)
        length = np.linalg.norm(step, axis=1)
        grown = np.where(agreement > 0.7, np.clip(2 * length, radius[active], MAX_RADIUS), radius[active])
        radius[active] = np.where(agreement < 0.2, length / 3, grown)
        better = agreement > 0
        moved = active[better]
        theta[moved] += step[better]
        loss[moved], gradient[moved] = new_loss[better], new_gradient[better]

    return Optima(*(x.reshape(units, starts, *x.shape[1:]) for x in (theta, loss, hessian, converged)))


def _step(gradient: np.ndarray, hessian: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, ...]:
    """A step within `radius`, the gain that it promises, and the gain that an unlimited one would."""
    signed, axes = np.linalg.eigh(hessian)
    curvature = np.maximum(np.abs(signed), FLAT)  # the absolute value leads away from saddle points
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
