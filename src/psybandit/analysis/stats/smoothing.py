"""R's `loess` with its defaults, local quadratics over three quarters of the points, where x has few values."""

import numpy as np
import pandas as pd
from scipy import stats
from skmisc.loess import loess

from .association import TAIL

FEWEST = 8  # values of x
MOST = 2000  # points that the library is given


def loess_band(x: np.ndarray, y: np.ndarray, points: int = 60) -> pd.DataFrame:
    """The `fit` and its 95% band (`low`, `high`), at `points` even steps of x.

    The result is empty if some neighbourhood has too few values of x for a quadratic.

    The library takes time and memory in the square of the data. But the fit is a weighted sum of the mean y at each
    x. Smoothing an indicator of that x gives its weights, and a thinned copy of the x values is enough for that.
    """
    values, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    empty = pd.DataFrame(columns=["fit", "low", "high"], dtype=float)
    if len(values) < FEWEST:
        return empty
    kept = np.ceil(counts * min(1, MOST / len(x))).astype(int)
    thinned = values.repeat(kept)
    stands_for = (counts / kept).repeat(kept)
    smoothers = [loess(thinned, 1.0 * (thinned == at), stands_for, trace_hat="approximate") for at in values]
    try:
        for smoother in smoothers:
            smoother.fit()
    except ValueError:  # most points lie at one or two values
        return empty

    def weights_at(places: np.ndarray) -> np.ndarray:
        """What the mean at each value of x counts for in the fit at each place: (values, places)."""
        return np.array([np.array(smoother.predict(places).values) for smoother in smoothers])

    means = np.bincount(level, y) / counts
    residuals = y - (means @ weights_at(values))[level]
    df = len(x) - len(thinned) + smoothers[0].outputs.one_delta
    variance = (residuals**2).sum() / df

    grid = np.linspace(values[0], values[-1], points)
    weights = weights_at(grid)
    fit = means @ weights
    margin = stats.t.isf(TAIL, df) * np.sqrt(variance / counts @ weights**2)
    return pd.DataFrame({"fit": fit, "low": fit - margin, "high": fit + margin}, grid)
