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
    size = engine.space.size
    if size > MOST_PARAMETERS or engine.model.network:
        return np.zeros(theta.shape, bool)
    points = engine.space.natural(theta + NUDGE * np.eye(size + 1, size)[:, None])
    information = np.zeros((engine.units, size, size))
    for job, chosen in engine.chosen(points):
        scores = np.nan_to_num((chosen[:-1] - chosen[-1]) / NUDGE, nan=0, posinf=0, neginf=0)
        for a, b in itertools.combinations_with_replacement(range(size), 2):
            np.add.at(information[:, b, a], job, np.einsum("tl,tl->l", scores[a], scores[b]))
    own = information.diagonal(axis1=1, axis2=2)
    scale = np.where(own > NO_EFFECT, 1 / np.sqrt(np.maximum(own, NO_EFFECT)), 0)
    curvature, axes = np.linalg.eigh(information * scale[:, None] * scale[:, :, None], UPLO="L")
    return (axes**2 * (curvature < NO_CURVATURE)[:, None]).sum(axis=2) > INVOLVED
