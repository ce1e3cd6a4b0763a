"""Standard errors of fitted parameters, on the fitted scale."""

import numpy as np

from ..data.sequences import Sequences
from ..engine.execution import Engine
from ..models.base import Model
from .objectives import Likelihood


def curvature_errors(hessian: np.ndarray) -> np.ndarray:
    """From Hessians (units, D, D), which takes every trial for independent evidence. NaN where there is no mode."""
    curvature, axes = np.linalg.eigh(np.nan_to_num(hessian))
    curvature = np.where(curvature > 0, curvature, np.nan)
    return np.sqrt((axes**2 / curvature[:, None]).sum(axis=2))


def jackknife_errors(
    model: Model, data: Sequences, unit: np.ndarray, theta: np.ndarray, hessian: np.ndarray
) -> np.ndarray:
    """For pooled fits: from how far the fit would move if each person were left out.

    People differ, so their trials are not independent, and the Hessian alone gives errors that are far too small.
    Each fit without a person is one Newton step from the whole fit. A unit of one person keeps the Hessian's errors.

    Args:
        model: The model.
        data: Everybody's trials.
        unit: Each subject's unit.
        theta: The fit, (units, D).
        hessian: Of each unit's whole loss at `theta`.
    """
    errors = curvature_errors(hessian)
    people = np.flatnonzero((data.answered > 0) & np.isfinite(theta + errors).all(axis=1)[unit])
    if not len(people):
        return errors
    likelihood = Likelihood(Engine(model, data, np.arange(len(unit))))
    at = theta[unit[people]]
    _, gradient = likelihood.gradient(at, people)
    without_person = hessian[unit[people]] - likelihood.hessian(at, people, gradient)
    moves = np.einsum("pab,pb->pa", np.linalg.pinv(without_person, hermitian=True), gradient)
    for each in np.flatnonzero(np.bincount(unit[people]) > 1):
        own = moves[unit[people] == each]
        errors[each] = np.sqrt(len(own) - 1) * own.std(axis=0)
    return errors
