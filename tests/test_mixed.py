import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from psybandit.analysis.stats import mixed_model


def paired(seed, spread=2.0, subjects=15):
    rng = np.random.default_rng(seed)
    subject, x = np.repeat(range(subjects), 2), np.tile([0, 1], subjects)
    y = rng.normal(0, spread, subjects)[subject] + 0.5 * x + rng.normal(size=len(x))
    return pd.DataFrame({"subject": subject, "x": x, "y": y})


@pytest.mark.parametrize("seed", range(5))
def test_two_balanced_cells_give_the_paired_t_test(seed):
    data = paired(seed)
    ours, expected = mixed_model("y ~ x", data).loc["x"], stats.ttest_rel(data["y"][1::2], data["y"][::2])
    assert ours["estimate"] / ours["se"] == pytest.approx(expected.statistic, rel=1e-5)
    assert ours["df"] == pytest.approx(14, rel=1e-3)
    assert ours["p"] == pytest.approx(expected.pvalue, rel=1e-3)


def test_a_between_subject_term_gives_the_t_test_of_subject_means():
    data = paired(0).assign(patient=lambda rows: (rows["subject"] < 6) * 1)
    means = data.groupby("subject").mean()
    expected = stats.ttest_ind(means["y"][:6], means["y"][6:])
    ours = mixed_model("y ~ patient", data).loc["patient"]
    assert ours[["df", "p"]].tolist() == pytest.approx([expected.df, expected.pvalue], rel=1e-3)


def test_no_subject_variance_gives_least_squares():
    data = paired(0)
    data["y"] -= data.groupby("subject")["y"].transform("mean")
    ours, expected = mixed_model("y ~ x", data), smf.ols("y ~ x", data).fit()
    np.testing.assert_allclose(ours["se"], expected.bse)
    assert ours["df"].tolist() == [28, 28]


def test_unbalanced_estimates_match_statsmodels():
    data = paired(1, subjects=40)
    data.loc[[3, 8, 9, 21, 50], "y"] = np.nan
    expected = smf.mixedlm("y ~ x", data.dropna(), groups="subject").fit()
    ours = mixed_model("y ~ x", data)
    np.testing.assert_allclose(ours["estimate"], expected.fe_params, atol=1e-4)
    np.testing.assert_allclose(ours["se"], expected.bse_fe, rtol=0.03)


def test_a_constant_term_is_refused():
    with pytest.raises(ValueError, match="a term is constant"):
        mixed_model("y ~ x", paired(0).assign(x=1))
