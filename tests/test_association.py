import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import psybandit as pb


def people(seed=0, n=60):
    rng = np.random.default_rng(seed)
    z, x, e1, e2 = rng.exponential(size=(4, n))
    m = 0.5 * (x + z) + e1
    return pd.DataFrame({"z": z, "x": x + z, "m": m, "y": 0.5 * m + 0.2 * x + e2, "site": rng.choice(list("abc"), n)})


@pytest.mark.parametrize("seed", range(3))
def test_correlations_match_scipy_and_regression(seed):
    data = people(seed)
    data.loc[3, "x"] = np.nan
    plain, expected = pb.stats.correlation(data, "x", "y"), stats.pearsonr(*data.dropna()[["x", "y"]].T.values)
    assert plain.tolist() == pytest.approx([expected.statistic, *expected.confidence_interval(), expected.pvalue, 59])
    partial, fit = pb.stats.correlation(data, "x", "y", ["z", "site"]), smf.ols("y ~ x + z + site", data).fit()
    assert partial["p"] == pytest.approx(fit.pvalues["x"])
    assert partial["r"] == pytest.approx(fit.tvalues["x"] / np.hypot(fit.tvalues["x"], np.sqrt(fit.df_resid)))


def test_mediation_matches_scipys_bca_bootstrap():
    data = people()[["z", "x", "m", "y"]]
    z = ((data - data.mean()) / data.std()).to_numpy()

    def paths(index):
        rows = np.c_[np.ones(len(index)), z[index]]
        a, total = np.linalg.lstsq(rows[:, :3], rows[:, 3:])[0][2]
        direct, b = np.linalg.lstsq(rows[:, :4], rows[:, 4])[0][2:]
        return np.array([a, b, total, direct, a * b])

    expected = stats.bootstrap(
        (np.arange(60),), paths, n_resamples=2000, vectorized=False, rng=np.random.default_rng(0)
    )
    ours = pb.stats.mediation(data, "x", "m", "y", ["z"], resamples=2000, seed=0)
    np.testing.assert_allclose(ours["estimate"], paths(np.arange(60)))
    np.testing.assert_allclose(ours[["low", "high"]].T, expected.confidence_interval, atol=1e-3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (people().assign(x=0.1), "is constant"),
        (people().eval("z = 2 * x"), "follows exactly"),
        (people(n=4), "too few"),
    ],
)
def test_untestable_data_are_refused(data, message):
    with pytest.raises(ValueError, match=message):
        pb.stats.correlation(data, "x", "y", ["z"])
