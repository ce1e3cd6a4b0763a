"""Correlation and mediation between measures of people. Each uses the people who have all of its variables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ...data.trials import require

TAIL = 0.025  # on each side of a 95% interval
RESAMPLED_CELLS = 2_000_000  # resamples x people held in memory at once
SPARE_PEOPLE = 3  # needed beyond one for each column
COLLINEAR = 1e-9  # a singular value below this is rounding error, in columns of at most unit size
PATHS = ["a", "b", "total", "direct", "indirect"]


def correlation(data: pd.DataFrame, x: str, y: str, covariates: Sequence[str] = ()) -> pd.Series:
    """Pearson's correlation, which is partial if there are covariates.

    Args:
        data: A row per person.
        x, y: The two columns.
        covariates: Columns of numbers or categories, whose linear effects are removed from both.

    Returns:
        `r`, Fisher's 95% interval (`low`, `high`), `p`, and the number of people `n`.
    """
    columns = _columns(data, [x, y], covariates)
    control = columns[:, :-2]
    pair = columns[:, -2:]
    residuals = pair - control @ np.linalg.lstsq(control, pair)[0]
    r = np.corrcoef(residuals.T)[0, 1]
    df = len(pair) - control.shape[1] - 1
    return pd.Series(correlation_test(r, df, r) | {"n": len(columns)})


def correlation_test(r: float, df: int, tested_r: float) -> dict[str, float]:
    """`r` with Fisher's interval and a t test on `df` degrees of freedom.

    `tested_r` is `r`, or the correlation that a robust test finds as much evidence for. The interval widens to match.
    """
    widening = np.arctanh(r) / np.arctanh(tested_r) if tested_r else 1
    margin = widening * stats.norm.isf(TAIL) / np.sqrt(df - 1)
    low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    t = tested_r * np.sqrt(df / (1 - tested_r**2))
    return {"r": r, "low": low, "high": high, "p": 2 * stats.t.sf(abs(t), df)}


def mean_interval(values: pd.Series) -> pd.Series:
    """The `mean` of `values`, with its 95% t interval (`low`, `high`). For a paired comparison give the differences."""
    values = values.dropna()
    margin = stats.t.isf(TAIL, len(values) - 1) * values.sem()
    return pd.Series({"mean": values.mean(), "low": values.mean() - margin, "high": values.mean() + margin})


def mediation(
    data: pd.DataFrame, x: str, m: str, y: str, covariates: Sequence[str] = (), *, resamples: int = 5000, seed: int = 0
) -> pd.DataFrame:
    """The standardised paths of x -> m -> y, with 95% bias-corrected and accelerated (BCa) bootstrap intervals.

    Args:
        data: A row per person.
        x, m, y: The columns of the predictor, the mediator and the outcome.
        covariates: Columns to hold fixed in every path.
        resamples: The number of bootstrap samples.
        seed: Seeds them.

    Returns:
        The `estimate`, `low`, `high` and `n` of the paths `a` (x to m), `b` (m to y, given x), `total`, `direct`
        and `indirect` (a times b).
    """
    columns = _columns(data, [x, m, y], covariates)
    people, size = columns.shape
    # The paths depend only on sums of products of the columns, so a resample is a weighted sum of these rows.
    products = (columns[:, :, None] * columns[:, None]).reshape(people, -1)
    whole = products.sum(axis=0)
    estimate = _paths(whole, size)[0]
    resampled = _paths(_resampled_sums(products, resamples, seed), size)
    left_out = _paths(whole - products, size)
    low, high = _bca_interval(estimate, resampled, left_out)
    return pd.DataFrame({"estimate": estimate, "low": low, "high": high, "n": people}, pd.Index(PATHS, name="path"))


def _paths(sums: np.ndarray, size: int) -> np.ndarray:
    """`PATHS` for each row of `sums`: the flattened cross-products of `size` columns, which end in x, m and y."""
    sums = sums.reshape(-1, size, size)
    control = sums[:, :-3, :-3]
    cross = sums[:, :-3, -3:]
    partial = sums[:, -3:, -3:] - cross.swapaxes(1, 2) @ np.linalg.pinv(control, hermitian=True) @ cross
    (xx, xm, xy), (_, mm, my), _ = partial.transpose(1, 2, 0)
    a = xm / xx
    b = (my - a * xy) / (mm - a * xm)
    total = xy / xx
    return np.column_stack([a, b, total, total - a * b, a * b])


def _resampled_sums(rows: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """The sum of `rows` in each bootstrap sample."""
    rng = np.random.default_rng(seed)
    people = len(rows)
    batch = max(1, RESAMPLED_CELLS // people)
    sums = []
    for first in range(0, resamples, batch):
        drawn = rng.integers(people, size=(min(batch, resamples - first), people))
        cell = drawn + people * np.arange(len(drawn))[:, None]
        times_drawn = np.bincount(cell.ravel(), minlength=drawn.size).reshape(drawn.shape)
        sums.append(times_drawn @ rows)
    return np.concatenate(sums)


def _bca_interval(estimate: np.ndarray, resampled: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The limits (2, statistics), from the bootstrap's and the jackknife's values of each statistic."""
    influence = left_out.mean(axis=0) - left_out
    acceleration = (influence**3).sum(axis=0) / (6 * (influence**2).sum(axis=0) ** 1.5)
    bias = stats.norm.ppf((resampled < estimate).mean(axis=0))
    z = bias + stats.norm.isf(TAIL) * np.array([[-1], [1]])
    levels = stats.norm.cdf(bias + z / (1 - acceleration * z))
    return np.array([np.nanquantile(values, at) for values, at in zip(resampled.T, levels.T, strict=True)]).T


def _columns(data: pd.DataFrame, variables: Sequence[str], covariates: Sequence[str]) -> np.ndarray:
    """An intercept, the covariates with text as indicators, and then the variables. All but the first are z-scores."""
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    names = [*variables, *covariates]
    require(data, *names)
    rows = data[list(dict.fromkeys(names))].replace([np.inf, -np.inf], np.nan).dropna()
    numeric = [name for name in covariates if pd.api.types.is_numeric_dtype(rows[name])]
    indicators = [pd.get_dummies(rows[name].astype(str), drop_first=True) for name in covariates if name not in numeric]
    values = pd.concat([*indicators, rows[numeric], rows[list(variables)]], axis=1).to_numpy(float)
    people, size = values.shape
    if people < size + SPARE_PEOPLE:
        raise ValueError(f"Only {people} people have all of {names}, which is too few.")
    centred = values - values.mean(axis=0)
    largest = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    if np.linalg.matrix_rank(centred / largest, tol=COLLINEAR) < size:
        raise ValueError(f"One of {names} is constant, or follows exactly from the others.")
    return np.column_stack([np.ones(people), centred / centred.std(axis=0, ddof=1)])
