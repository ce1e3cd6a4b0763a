"""A random-intercept model as R's lmerTest reports it: REML, with Satterthwaite's degrees of freedom."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

NO_VARIANCE = 1e-7  # a share of the variance below this is on the boundary, at 0
SHARE_TOLERANCE = 1e-12
NUDGE = 1e-3  # for the deviance's curvature


class _Gls(NamedTuple):
    """A generalised least-squares fit."""

    estimate: np.ndarray
    covariance: np.ndarray  # in units of the residual variance
    squares: float
    log_determinants: float


class _RandomIntercepts:
    """The restricted likelihood. A *point* is the intercepts' SD over the residual SD, then the log residual SD."""

    def __init__(self, columns: np.ndarray, group: np.ndarray) -> None:
        """`columns` holds the design matrix and then the outcome, and `group` labels its rows."""
        by_group = pd.DataFrame(columns).groupby(group)
        self.sums = by_group.sum().to_numpy()
        self.sizes = by_group.size().to_numpy()
        self.products = columns.T @ columns
        self.residual_df = len(columns) - (columns.shape[1] - 1)

    def gls(self, ratio: float) -> _Gls:
        inflation = 1 + self.sizes * ratio**2
        weighted = self.products - (self.sums.T * (ratio**2 / inflation)) @ self.sums
        covariance = np.linalg.inv(weighted[:-1, :-1])
        estimate = covariance @ weighted[:-1, -1]
        determinants = np.log(inflation).sum() - np.linalg.slogdet(covariance)[1]
        return _Gls(estimate, covariance, weighted[-1, -1] - estimate @ weighted[:-1, -1], determinants)

    def deviance(self, point: np.ndarray) -> float:
        ratio, log_sd = point
        fit = self.gls(ratio)
        return fit.log_determinants + 2 * self.residual_df * log_sd + fit.squares * np.exp(-2 * log_sd)

    def variances(self, point: np.ndarray) -> np.ndarray:
        """Of the estimates."""
        ratio, log_sd = point
        return np.diag(self.gls(ratio).covariance) * np.exp(2 * log_sd)

    def optimum(self) -> np.ndarray:
        share = optimize.fminbound(lambda share: self.deviance(self._profiled(share)), 0, 1, xtol=SHARE_TOLERANCE)
        return self._profiled(share if share > NO_VARIANCE else 0)

    def satterthwaite_df(self, point: np.ndarray) -> np.ndarray:
        variances = self.variances(point)
        if point[0] == 0:  # on the boundary the model is ordinary least squares
            return np.full(len(variances), float(self.residual_df))
        slope = approx_fprime(point, self.variances, centered=True).reshape(-1, 2)
        uncertainty = np.linalg.pinv(approx_hess3(point, self.deviance, NUDGE))
        return variances**2 / np.einsum("ta,ab,tb->t", slope, uncertainty, slope)

    def _profiled(self, share: float) -> np.ndarray:
        """The best point at which the intercepts have this share of the variance."""
        ratio = np.sqrt(share / (1 - share))
        return np.array([ratio, np.log(self.gls(ratio).squares / self.residual_df) / 2])


def mixed_model(formula: str, data: pd.DataFrame, groups: str = "subject") -> pd.DataFrame:
    """Fit a linear model with a random intercept for each group.

    statsmodels' MixedLM gives the same estimates, but uses z tests and stumbles when the groups' variance is 0.

    Args:
        formula: The fixed effects, such as "stay ~ won * group".
        data: A row per observation.
        groups: The column whose values each get an intercept.

    Returns:
        A row per term: `estimate`, `se`, `df` and `p`.
    """
    data = data.dropna(subset=groups).reset_index(drop=True)
    design = smf.ols(formula, data)
    columns = np.column_stack([design.exog, design.endog])
    if np.linalg.matrix_rank(columns) < columns.shape[1]:
        raise ValueError(f"{formula!r} cannot be tested on these data: a term is constant or fits them exactly.")
    model = _RandomIntercepts(columns, data.loc[design.data.row_labels, groups].to_numpy())
    point = model.optimum()
    estimate = model.gls(point[0]).estimate
    se = np.sqrt(model.variances(point))
    df = model.satterthwaite_df(point)
    p = 2 * stats.t.sf(np.abs(estimate / se), df)
    return pd.DataFrame({"estimate": estimate, "se": se, "df": df, "p": p}, design.exog_names)
