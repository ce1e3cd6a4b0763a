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


class RankFit(NamedTuple):
    """How well some variables' ranks predict the last one's, once the covariates are held fixed."""

    residuals: np.ndarray  # (people, variables): the ranks, less what the covariates predict of them
    predictors: int  # the degrees of freedom that the other variables take
    residual_df: int  # and those that are left
    share: float  # of the last variable's remaining variance, that the others explain
    tested_share: float  # what the usual F test should be given in its place


def fit_ranks(variables: np.ndarray, covariates: np.ndarray, fewest_df: int) -> RankFit | None:
    """Regress the ranks of the last of `variables` on those of the others. Both arrays have a row per person.

    With covariates, `tested_share` comes from a score test with a sandwich variance (for one predictor, the
    generalised covariance measure of Shah and Peters 2020). Without, it is `share`. The result is None if a variable
    does not vary or follows from the rest, or if under `fewest_df` degrees of freedom would be left.
    """
    if len(variables) <= fewest_df:
        return None
    covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
    basis = _orthonormal(_terms(variables, covariates))
    ranks = _ranks(variables)
    residuals = ranks - basis @ (basis.T @ ranks)
    df = len(variables) - basis.shape[1]

    predictors = _orthonormal(residuals[:, :-1])
    count = predictors.shape[1]
    outcome = residuals[:, -1]
    covariance = predictors.T @ outcome
    if count == 0 or df - count < fewest_df or np.linalg.norm(outcome - predictors @ covariance) < NEGLIGIBLE:
        return None
    share = covariance @ covariance / (outcome @ outcome)
    if not covariates.size:
        return RankFit(residuals, count, df - count, share, share)

    leverage = (basis**2).sum(axis=1)
    scores = predictors * outcome[:, None]
    variance = (scores.T / np.maximum(1 - leverage, NEGLIGIBLE)) @ scores
    statistic = covariance @ np.linalg.pinv(variance, hermitian=True) @ covariance
    return RankFit(residuals, count, df - count, share, statistic / df)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns. Its width is their rank."""
    basis, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, sizes > NEGLIGIBLE]


def _terms(variables: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """An intercept, the covariates, and a spline in the ranks of each covariate that has more than two values.

    Where covariates add up, a variable's rank follows the rank of their sum, which no sum of splines can match. So
    each variable's linear prediction from the covariates gets a spline too.
    """
    people, count = covariates.shape
    linear = np.column_stack([np.ones(people), (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)])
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
