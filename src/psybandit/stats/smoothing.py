"""R's `loess` with its defaults, local quadratics over three quarters of the points, where x has few values."""

import numpy as np
import pandas as pd
from scipy import stats
from skmisc.loess import loess

FEWEST = 8  # values of x


def loess_band(x: np.ndarray, y: np.ndarray, points: int = 60) -> pd.DataFrame:
    """The `fit` and its 95% band (`low`, `high`), indexed by x. Empty if some neighbourhood has no quadratic.

    The library's own standard errors take memory in the square of the data. But the fit is a weighted sum of the mean
    y at each x, and smoothing an indicator of that x gives its weights.
    """
    values, counts = np.unique(x, return_counts=True)
    empty = pd.DataFrame(columns=["fit", "low", "high"], dtype=float)
    if len(values) < FEWEST:
        return empty
    smoothers = [loess(x, column, trace_hat="approximate") for column in (y, *(1.0 * (x == at) for at in values))]
    try:
        for smoother in smoothers:
            smoother.fit()
    except ValueError:  # most points lie at one or two values
        return empty
    grid, outputs = np.linspace(values[0], values[-1], points), smoothers[0].outputs
    fit, *weights = (np.array(smoother.predict(grid).values) for smoother in smoothers)
    error = outputs.residual_scale * np.sqrt(1 / counts @ np.square(weights))
    margin = stats.t.isf(0.025, outputs.one_delta**2 / outputs.two_delta) * error
    return pd.DataFrame({"fit": fit, "low": fit - margin, "high": fit + margin}, grid)
