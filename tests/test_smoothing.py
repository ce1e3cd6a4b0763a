import numpy as np
import pytest
from skmisc.loess import loess

from psybandit.analysis.stats.smoothing import loess_band


def sample(size):
    rng = np.random.default_rng(0)
    x = np.floor(15 * rng.random(size) ** 1.5)
    return x, np.sin(x / 3) + rng.normal(size=size)


@pytest.mark.parametrize("size", [400, 5000])
def test_the_band_is_the_library_s_own(size):
    x, y = sample(size)
    ours, smoother = loess_band(x, y), loess(x, y)
    smoother.fit()
    prediction = smoother.predict(ours.index.to_numpy(copy=True), stderror=True)
    band = prediction.confidence()
    np.testing.assert_allclose(ours, np.c_[band.fit, band.lower, band.upper], atol=2e-4)


def test_a_large_study_gets_a_band_that_narrows_as_it_should():
    small, large = (loess_band(*sample(size)).eval("high - low").mean() for size in (600, 60_000))
    assert small / large == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("x", [np.arange(100.0) % 5, np.r_[np.zeros(60), np.ones(30), np.arange(10.0)], np.empty(0)])
def test_there_is_no_band_where_a_quadratic_cannot_be_fitted(x):
    assert loess_band(x, np.cos(np.arange(len(x)))).empty
