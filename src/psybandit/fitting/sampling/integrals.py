"""What is stored for each person from their importance sample: their score, and how well they are predicted."""

import numpy as np
from scipy.special import logsumexp

from ...runtime.store import Record
from .diagnostics import leave_one_out
from .particles import Particles
from .population import Population
from .quadratics import distance_polynomial, people_first, quadratic_terms


def scores(particles: Particles, population: Population) -> Record:
    """The slope (people, Q) and negative curvature (people, Q, Q) of each person's marginal log-likelihood.

    Both are with respect to that person's expected quantities, under a single population. The slope is the
    precision times the person's posterior deviation, so its mean is zero however few trials they did.
    """
    weights = particles.weights(population)
    slopes = people_first(population.precision @ (particles.points - population.mean))
    weighted = slopes * weights.T[..., None]
    score = weighted.sum(axis=1)
    variance = weighted.mT @ slopes - score[:, :, None] * score[:, None]
    return {"score": score, "information": population.precision - variance}


def predictive_fit(particles: Particles, draws: Population, of_guessing: np.ndarray) -> Record:
    """Each person's log probability under the posterior from everyone else, with their own parameters unknown."""
    people = draws.hierarchy.people
    learning = np.empty((people, len(draws.share)))
    for person in range(people):
        log_weights = particles.log_ratio[:, person] - particles.log_proposal[:, person]
        points = particles.points[..., person, None]
        centre = points.mean(axis=0)  # near which single precision is enough
        polynomial = -0.5 * distance_polynomial(draws.mean[..., person] - centre.T, draws.precision)
        terms = np.vstack([quadratic_terms(points - centre)[0], log_weights - log_weights.max()])
        logs = np.column_stack([polynomial, np.ones(len(polynomial))]).astype(np.float32) @ terms.astype(np.float32)
        top = logs.max(axis=1)
        logs -= top[:, None]
        np.exp(np.maximum(logs, -80, out=logs), out=logs)  # lower than that is slow in single precision
        learning[person] = np.log(logs.mean(axis=1)) + top + log_weights.max()
    marginal = draws.marginal(learning.T - draws.log_diagonal.sum(axis=1)[:, None]).T + of_guessing[:, None]
    log_weights, pareto_k = leave_one_out(marginal)
    return {"elpd": logsumexp(log_weights + marginal, axis=1), "pareto_k": pareto_k}
