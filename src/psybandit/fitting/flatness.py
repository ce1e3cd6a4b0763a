"""Directions in parameter space along which no prediction changes, so that the choices cannot determine them."""

import itertools

import numpy as np

from ..engine.execution import Engine

NUDGE = 1e-5
MOST_PARAMETERS = 32  # the check costs a pass over the data for each
NO_EFFECT = 1e-12  # information about one parameter
NO_CURVATURE = 1e-7  # an eigenvalue, once each parameter's information is scaled to 1
INVOLVED = 1e-2  # a parameter's squared share of the flat directions


def flat_parameters(engine: Engine, theta: np.ndarray) -> np.ndarray:
    """A mask (units, D) of the parameters that take part in a flat direction at `theta`.

    It uses the information in the trials' scores, and not the Hessian: where a prior holds the fit on a curved
    ridge, the likelihood's Hessian along the ridge is not zero.
    """
    if engine.space.size > MOST_PARAMETERS or engine.model.network:
        return np.zeros(theta.shape, bool)
    information = _information(engine, theta)
    own = information.diagonal(axis1=1, axis2=2)
    scale = np.where(own > NO_EFFECT, 1 / np.sqrt(np.maximum(own, NO_EFFECT)), 0)
    curvature, axes = np.linalg.eigh(information * scale[:, None] * scale[:, :, None], UPLO="L")
    flat_axes = curvature < NO_CURVATURE
    return (axes**2 * flat_axes[:, None]).sum(axis=2) > INVOLVED


def _information(engine: Engine, theta: np.ndarray) -> np.ndarray:
    """The lower triangle (units, D, D) of the summed outer products of each trial's gradient."""
    size = engine.space.size
    nudges = NUDGE * np.eye(size + 1, size)  # one for each parameter, and a last row of none
    information = np.zeros((engine.units, size, size))
    for unit, chosen in engine.chosen(engine.space.natural(theta + nudges[:, None])):
        scores = np.nan_to_num((chosen[:-1] - chosen[-1]) / NUDGE, nan=0, posinf=0, neginf=0)
        for column, row in itertools.combinations_with_replacement(range(size), 2):
            np.add.at(information[:, row, column], unit, np.einsum("tl,tl->l", scores[column], scores[row]))
    return information
