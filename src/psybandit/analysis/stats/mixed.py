"""A random-intercept model as R's lmerTest reports it: REML, with Satterthwaite's degrees of freedom."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess3


class _Gls(NamedTuple):
    estimate: np.ndarray
    covariance: np.ndarray  # in units of the residual variance
    squares: float
    log_determinants: float


def mixed_model(formula: str, data: pd.DataFrame, groups: str = "subject") -> pd.DataFrame:
    """Fit `formula` with an intercept for each value of `groups`. A row per term: `estimate`, `se`, `df`, `p`.

    statsmodels' MixedLM gives the same estimates, but uses z tests and stumbles when the groups' variance is 0.
    """
    data = data.dropna(subset=groups).reset_index(drop=True)
    design = smf.ols(formula, data)
    columns = np.column_stack([design.exog, design.endog])
    by_group = pd.DataFrame(columns).groupby(data.loc[design.data.row_labels, groups].to_numpy())
    sums, sizes, products = by_group.sum().to_numpy(), by_group.size().to_numpy(), columns.T @ columns
    residual_df = len(columns) - design.exog.shape[1]
    if np.linalg.matrix_rank(columns) < columns.shape[1]:
        raise ValueError(f"{formula!r} cannot be tested on these data: a term is constant or fits them exactly.")

    def gls(ratio: float) -> _Gls:
        """`ratio` is the intercepts' SD over the residual SD."""
        inflation = 1 + sizes * ratio**2
        weighted = products - (sums.T * (ratio**2 / inflation)) @ sums
        covariance = np.linalg.inv(weighted[:-1, :-1])
        estimate = covariance @ weighted[:-1, -1]
        determinants = np.log(inflation).sum() - np.linalg.slogdet(covariance)[1]
        return _Gls(estimate, covariance, weighted[-1, -1] - estimate @ weighted[:-1, -1], determinants)

    def deviance(point: np.ndarray) -> float:
        fit, log_sd = gls(point[0]), point[1]
        return fit.log_determinants + 2 * residual_df * log_sd + fit.squares * np.exp(-2 * log_sd)

    def variances(point: np.ndarray) -> np.ndarray:
        return np.diag(gls(point[0]).covariance) * np.exp(2 * point[1])

    def profiled(share: float) -> np.ndarray:
        ratio = np.sqrt(share / (1 - share))
        return np.array([ratio, np.log(gls(ratio).squares / residual_df) / 2])

    share = optimize.fminbound(lambda share: deviance(profiled(share)), 0, 1, xtol=1e-12)
    variance = variances(point := profiled(share if share > 1e-7 else 0))
    if point[0] == 0:  # on the boundary the model is ordinary least squares
        df = np.full(len(variance), float(residual_df))
    else:
        slope = approx_fprime(point, variances, centered=True).reshape(-1, 2)
        df = variance**2 / np.einsum("ta,ab,tb->t", slope, np.linalg.pinv(approx_hess3(point, deviance, 1e-3)), slope)
    estimate, se = gls(point[0]).estimate, np.sqrt(variance)
    p = 2 * stats.t.sf(np.abs(estimate / se), df)
    return pd.DataFrame({"estimate": estimate, "se": se, "df": df, "p": p}, design.exog_names)
