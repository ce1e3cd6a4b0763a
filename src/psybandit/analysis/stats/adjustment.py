"""Hold covariates fixed in a test on ranks.

A straight line in the covariates' ranks is not enough. If two measures both rise with a skewed covariate, their ranks
are curved functions of its ranks, and the curve that the line leaves behind makes them look related. Their spread
changes with the covariate too. So the adjustment uses splines, and the test does not assume a constant variance.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

MOST_TERMS = 15  # of one spline
PEOPLE_PER_TERM = 4  # at least, which keeps the splines simple in a small study
NEGLIGIBLE = 1e-8  # a singular value below this is rounding error, in columns of about unit size


class Residuals(NamedTuple):
    """The ranks of some variables, less what the covariates predict of them."""

    values: np.ndarray  # (people, variables)
    leverage: np.ndarray  # how much each person's own value counts in their prediction
    df: int  # the degrees of freedom that are left
    adjusted: bool  # whether there was any covariate


def rank_residuals(variables: np.ndarray, covariates: np.ndarray) -> Residuals:
    """Adjust the ranks of `variables` (people, n) for `covariates` (people, m), which may have no columns."""
    covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
    basis = orthonormal(_terms(variables, covariates))
    ranks = _ranks(variables)
    return Residuals(
        values=ranks - basis @ (basis.T @ ranks),
        leverage=(basis**2).sum(axis=1),
        df=len(variables) - basis.shape[1],
        adjusted=covariates.size > 0,
    )


def explained_shares(residuals: Residuals) -> tuple[float, float]:
    """The share of the last variable's variance that the others explain, and the share that should be tested.

    Without covariates they are the same. With them, the second comes from a score test with a sandwich variance
    (for one predictor, the generalised covariance measure of Shah and Peters 2020). It is scaled so that the usual
    F test applies, and it equals the first on average where the variance is constant.
    """
    predictors = orthonormal(residuals.values[:, :-1])
    outcome = residuals.values[:, -1]
    covariance = predictors.T @ outcome
    share = covariance @ covariance / (outcome @ outcome)
    if not residuals.adjusted:
        return share, share
    scores = predictors * outcome[:, None]
    variance = (scores.T / np.maximum(1 - residuals.leverage, NEGLIGIBLE)) @ scores
    statistic = covariance @ np.linalg.pinv(variance, hermitian=True) @ covariance
    return share, statistic / residuals.df


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns. Its width is their rank."""
    basis, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, sizes > NEGLIGIBLE]


def _terms(variables: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """An intercept, the covariates, and a spline in the ranks of each covariate that has more than two values.

    Where covariates add up, a variable's rank follows the rank of their sum, which no sum of splines can match. So
    each variable's linear prediction from the covariates gets a spline too.
    """
    people, count = covariates.shape
    linear = np.column_stack([np.ones(people), stats.zscore(covariates) if count else covariates])
    curved = [column for column in covariates.T if len(np.unique(column)) > 2]
    if count > 1:
        predictions = linear @ np.linalg.lstsq(linear, variables)[0]
        sizes = np.maximum(np.abs(predictions).max(axis=0), np.finfo(float).tiny)
        curved += list((predictions / sizes).round(10).T)  # rounded, so that people with equal covariates tie
    if not curved:
        return linear
    terms = min(round(people ** (1 / 3)), people // (PEOPLE_PER_TERM * len(curved)), MOST_TERMS)
    return np.column_stack([linear, *(_spline(_ranks(column), max(terms, 1)) for column in curved)])


def _spline(x: np.ndarray, terms: int) -> np.ndarray:
    """A natural cubic spline with evenly spaced knots from 0 to 1. With one term it is a straight line."""
    knots = np.arange(terms) / terms
    cubics = np.maximum(x[:, None] - knots, 0) ** 3 / (1 - knots)
    return np.column_stack([x, cubics[:, :-1] - cubics[:, -1:]])


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks within each column, scaled to lie between 0 and 1."""
    return (stats.rankdata(values, axis=0) - 0.5) / len(values)
