"""Correlation and mediation between measures of people. Each uses the people who have all of its variables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ...data.trials import require

RESAMPLED_CELLS = 2_000_000  # resamples x people held in memory at once


def correlation(data: pd.DataFrame, x: str, y: str, covariates: Sequence[str] = ()) -> pd.Series:
    """Pearson's `r`, partial if there are covariates, with Fisher's 95% interval (`low`, `high`), `p` and `n`."""
    columns = _columns(data, [x, y], covariates)
    return pd.Series(partial_correlation(columns[:, :-2], columns[:, -2:]) | {"n": len(columns)})


def partial_correlation(control: np.ndarray, pair: np.ndarray) -> dict[str, float]:
    """Of the two columns of `pair`, given those of `control`, which include an intercept."""
    residuals = pair - control @ np.linalg.lstsq(control, pair)[0]
    r, df = np.corrcoef(residuals.T)[0, 1], len(pair) - np.linalg.matrix_rank(control) - 1
    low, high = np.tanh(np.arctanh(r) + np.array([-1, 1]) * stats.norm.isf(0.025) / np.sqrt(df - 1))
    p = 2 * stats.t.sf(abs(r) * np.sqrt(df / (1 - r**2)), df)
    return {"r": r, "low": low, "high": high, "p": p}


def mean_interval(values: pd.Series) -> pd.Series:
    """The `mean`, with its 95% t interval (`low`, `high`). Give it the differences for a paired comparison."""
    values = values.dropna()
    margin = stats.t.isf(0.025, len(values) - 1) * values.sem()
    return pd.Series({"mean": values.mean(), "low": values.mean() - margin, "high": values.mean() + margin})


def mediation(
    data: pd.DataFrame, x: str, m: str, y: str, covariates: Sequence[str] = (), *, resamples: int = 5000, seed: int = 0
) -> pd.DataFrame:
    """The standardised paths of x -> m -> y, with 95% bias-corrected and accelerated bootstrap intervals.

    The rows are `a` (x to m), `b` (m to y, given x), `total`, `direct` and `indirect` (a times b).
    """
    columns = _columns(data, [x, m, y], covariates)
    people, size = columns.shape
    products = (columns[:, :, None] * columns[:, None]).reshape(people, -1)  # a resample is a weighted sum of these

    def paths(sums: np.ndarray) -> np.ndarray:
        sums = sums.reshape(-1, size, size)
        control, cross = sums[:, :-3, :-3], sums[:, :-3, -3:]
        s = sums[:, -3:, -3:] - cross.swapaxes(1, 2) @ np.linalg.pinv(control, hermitian=True) @ cross
        a, total = s[:, 0, 1] / s[:, 0, 0], s[:, 0, 2] / s[:, 0, 0]
        b = (s[:, 1, 2] - a * s[:, 0, 2]) / (s[:, 1, 1] - a * s[:, 0, 1])
        return np.column_stack([a, b, total, total - a * b, a * b])

    rng, batch, sums = np.random.default_rng(seed), max(1, RESAMPLED_CELLS // people), []
    for first in range(0, resamples, batch):
        drawn = rng.integers(people, size=(min(batch, resamples - first), people))
        counts = np.bincount((drawn + people * np.arange(len(drawn))[:, None]).ravel(), minlength=drawn.size)
        sums.append(counts.reshape(drawn.shape) @ products)
    whole = products.sum(axis=0)
    estimate, resampled, left_out = paths(whole)[0], paths(np.concatenate(sums)), paths(whole - products)

    influence = left_out.mean(axis=0) - left_out
    acceleration = (influence**3).sum(axis=0) / (6 * (influence**2).sum(axis=0) ** 1.5)
    bias = stats.norm.ppf((resampled < estimate).mean(axis=0))
    z = bias + stats.norm.isf(0.025) * np.array([[-1], [1]])
    levels = stats.norm.cdf(bias + z / (1 - acceleration * z))
    low, high = np.array([np.nanquantile(path, at) for path, at in zip(resampled.T, levels.T, strict=True)]).T
    index = pd.Index(["a", "b", "total", "direct", "indirect"], name="path")
    return pd.DataFrame({"estimate": estimate, "low": low, "high": high, "n": people}, index)


def _columns(data: pd.DataFrame, variables: Sequence[str], covariates: Sequence[str]) -> np.ndarray:
    """An intercept, the covariates with text as indicators, and then the variables. All but the first are z-scores."""
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    require(data, *variables, *covariates)
    rows = data[list(dict.fromkeys([*covariates, *variables]))].replace([np.inf, -np.inf], np.nan).dropna()
    numeric = [name for name in covariates if pd.api.types.is_numeric_dtype(rows[name])]
    indicators = [pd.get_dummies(rows[name].astype(str), drop_first=True) for name in covariates if name not in numeric]
    values = pd.concat([*indicators, rows[numeric], rows[list(variables)]], axis=1).to_numpy(float)
    if len(values) < values.shape[1] + 3:
        raise ValueError(f"Only {len(values)} people have all of {[*variables, *covariates]}, which is too few.")
    centred = values - values.mean(axis=0)
    if np.linalg.matrix_rank(centred / np.maximum(np.abs(values).max(axis=0), 1e-300), tol=1e-9) < values.shape[1]:
        raise ValueError(f"One of {[*variables, *covariates]} is constant, or follows exactly from the others.")
    return np.column_stack([np.ones(len(values)), centred / centred.std(axis=0, ddof=1)])
