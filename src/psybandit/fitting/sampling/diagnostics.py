"""Convergence and leave-one-out weights, from ArviZ. It is imported on first use, since that takes a second."""

import numpy as np
from scipy.special import log_softmax

RHAT = 1.01
PERSON_ESS = 400  # a larger target applies to the population alone


def of_population(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rank-normalised bulk ESS and R-hat of each quantity, from `draws` (chains, draws, quantities)."""
    from arviz_stats.base import array_stats

    return array_stats.ess(draws, 0, 1), array_stats.rhat(draws, 0, 1)


def had_not_settled(draws: np.ndarray, ess: float) -> bool:
    """Whether the second half of one quantity's `draws` (chains, draws) is worth more than the `ess` of them all.

    Chains that have settled lose half their ESS with half their draws. So this shows that they were still warming up.
    """
    from arviz_stats.base import array_stats

    return bool(array_stats.ess(draws[:, draws.shape[1] // 2 :], 0, 1) > ess)


def of_people(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's least ESS of a mean and greatest split R-hat, from `draws` (chains, draws, Q, people)."""
    from arviz_stats.base import array_stats

    ess = np.empty(draws.shape[3])
    rhat = np.empty(draws.shape[3])
    for person in range(len(ess)):
        own = np.ascontiguousarray(np.moveaxis(draws[..., person], 2, 0), float)
        ess[person] = array_stats.ess(own, method="mean").min()
        rhat[person] = array_stats.rhat(own, method="split").max()
    return ess, rhat


def shortfall(ess: np.ndarray, rhat: np.ndarray, wanted: float) -> np.ndarray:
    """Roughly how many times as long a run each quantity needs. It has converged if this is below 1."""
    return np.nan_to_num(np.maximum(wanted / ess, (rhat - 1) / (RHAT - 1)), nan=np.inf)


def leave_one_out(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pareto-smoothed log weights that take each person (people, draws) out of the posterior, and each one's k."""
    from arviz_stats.base import array_stats

    log_weights = np.zeros(log_likelihood.shape)
    pareto_k = np.zeros(len(log_likelihood))
    varies = np.ptp(log_likelihood, axis=1) > 0
    log_weights[varies], pareto_k[varies] = array_stats.psislw(log_likelihood[varies])
    return log_softmax(log_weights, axis=1), pareto_k
