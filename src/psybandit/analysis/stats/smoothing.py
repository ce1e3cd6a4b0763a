"""R's `loess` with its defaults, local quadratics over three quarters of the points, where x has few values."""

import numpy as np
import pandas as pd
from scipy import stats
from skmisc.loess import loess

FEWEST = 8  # values of x
MOST = 2000  # points that the library is given


def loess_band(x: np.ndarray, y: np.ndarray, points: int = 60) -> pd.DataFrame:
    """The `fit` and its 95% band (`low`, `high`), indexed by x. Empty if some neighbourhood has no quadratic.

    The library takes time and memory in the square of the data. But the fit is a weighted sum of the mean y at each
    x. Smoothing an indicator of that x gives its weights, and a thinned copy of the x values is enough for that.
    """
    values, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    empty = pd.DataFrame(columns=["fit", "low", "high"], dtype=float)
    if len(values) < FEWEST:
        return empty
    kept = np.ceil(counts * min(1, MOST / len(x))).astype(int)
    thinned, stands_for = values.repeat(kept), (counts / kept).repeat(kept)
    smoothers = [loess(thinned, 1.0 * (thinned == at), stands_for, trace_hat="approximate") for at in values]
    try:
        for smoother in smoothers:
            smoother.fit()
    except ValueError:  # most points lie at one or two values
        return empty
    grid, means = np.linspace(values[0], values[-1], points), np.bincount(level, y) / counts
    weights, own = (np.array([np.array(each.predict(at).values) for each in smoothers]) for at in (grid, values))
    df = len(x) - len(thinned) + smoothers[0].outputs.one_delta
    variance = ((y - (means @ own)[level]) ** 2).sum() / df
    fit, margin = means @ weights, stats.t.isf(0.025, df) * np.sqrt(variance / counts @ weights**2)
    return pd.DataFrame({"fit": fit, "low": fit - margin, "high": fit + margin}, grid)
