import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

import psybandit as pb
from psybandit.analysis.stats.classification import PENALTIES


def people(seed=0, size=60):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(size=(size, 4)), columns=["x", "y", "z", "age"])
    return table.assign(
        y=table["y"] + table["x"], site=rng.choice(list("abc"), size), arm=rng.choice(list("pqr"), size)
    )


def ranked(table):
    return table.assign(**table.select_dtypes("number").rank())


def adjusted_ranks(table, columns):
    """Residuals from statsmodels and patsy's natural splines, given `age`. Sixty people get four terms."""
    ranks = (table[[*columns, "age"]].rank() - 0.5) / len(table)
    ranks["raw_age"] = table["age"]
    terms = "raw_age + cr(age, knots=[0.25, 0.5, 0.75], lower_bound=0, upper_bound=1) - 1"
    fits = [smf.ols(f"{column} ~ {terms}", ranks).fit() for column in columns]
    return [fit.resid for fit in fits], fits[0].get_influence().hat_matrix_diag, fits[0].df_resid


def test_correlations_are_spearman_s():
    table = people().mask(np.eye(60, 6, dtype=bool))
    plain = pb.stats.correlations(table[["x"]], table[["y", "z"]]).loc["y", "x"]
    assert [plain["r"], plain["p"]] == pytest.approx(stats.spearmanr(table["x"], table["y"], nan_policy="omit"))
    partial = pb.stats.correlations(table[["x"]], table[["y", "z"]], table[["age", "site"]], mutual=True).loc["y", "x"]
    assert partial["n"] == len(table.drop(columns="arm").dropna())


def test_a_partial_correlation_is_that_of_spline_residuals_with_a_sandwich_test():
    table = people()
    ours = pb.stats.correlations(table[["x"]], table[["y"]], table[["age"]]).iloc[0]
    (x, y), leverage, df = adjusted_ranks(table, ["x", "y"])
    statistic = (x @ y) ** 2 / ((x * y) ** 2 / (1 - leverage)).sum()
    p = stats.beta.sf(statistic / df, 1 / 2, (df - 1) / 2)
    assert [ours["r"], ours["p"]] == pytest.approx([x.corr(y), p])
    assert pb.stats.correlations(table[["x"]], table[["y", "age"]], mutual=True).iloc[0].equals(ours)


def confounded(rng, confounders, link=0.0, size=150):
    """A measure and a score that both rise with skewed covariates, and have no other `link`."""
    covariates = pd.DataFrame(rng.lognormal(size=(size, confounders)))
    own = rng.normal(size=size)
    score = covariates.sum(axis=1) + own
    measure = covariates.sum(axis=1) + link * own + rng.normal(size=size)
    return measure.to_frame("measure"), score.to_frame("score"), covariates


@pytest.mark.parametrize("confounders", [1, 2])
@pytest.mark.parametrize("test", ["correlations", "group_differences"])
def test_skewed_confounders_leave_the_error_rate_alone_and_a_real_link_is_found(test, confounders):
    def p(link):
        measure, score, covariates = confounded(rng, confounders, link)
        other = score if test == "correlations" else pd.qcut(score["score"], 3, labels=False)
        return getattr(pb.stats, test)(measure, other, covariates)["p"].item()

    rng = np.random.default_rng(0)
    rejected = sum(p(link=0) < 0.05 for _ in range(200))
    assert stats.binomtest(rejected, 200, 0.05, alternative="greater").pvalue > 0.01
    assert np.median([p(link=0.8) for _ in range(9)]) < 0.01


def test_whole_number_ids_match_the_same_ids_as_text():
    table = people()
    measures = table[["x"]].rename(index=str).iloc[::-1]

    def results(others):
        return [
            pb.stats.correlations(measures, others[["y"]], others[["age"]]),
            pb.stats.group_differences(measures, others["arm"]),
            pb.stats.within_person({"1": measures, "2": others[["y"]].set_axis(["x"], axis=1)}),
            pb.stats.classify(measures, others["arm"], permutations=3).summary.to_frame(),
        ]

    for numbers, text in zip(results(table), results(table.rename(index=str)), strict=True):
        pd.testing.assert_frame_equal(numbers, text)
        assert numbers.notna().all(axis=None)


def test_what_cannot_be_tested_is_left_out_of_the_family():
    table = people().assign(constant=1.0, absent=np.nan)
    tests = pb.stats.with_fdr(pb.stats.correlations(table[["x", "constant", "absent", "age"]], table[["y", "z"]]))
    assert tests["q"].isna().tolist() == [False, True, True, False] * 2
    assert tests["q"].dropna().tolist() == pytest.approx(multipletests(tests["p"].dropna(), method="fdr_bh")[1])


def test_group_differences_are_an_analysis_of_variance_on_ranks():
    table = people()
    ours = pb.stats.group_differences(table[["x"]], table["arm"]).loc["x"]
    oracle = anova_lm(smf.ols("x ~ arm", ranked(table)).fit(), typ=2).loc["arm"]
    assert [ours["F"], ours["p"]] == pytest.approx([oracle["F"], oracle["PR(>F)"]])


def test_the_icc_follows_from_a_two_way_analysis_of_variance():
    table = people(size=20)
    ours = pb.stats.within_person({"1": table[["x"]], "2": table[["y"]].set_axis(["x"], axis=1)}).iloc[0]
    long = table[["x", "y"]].melt(ignore_index=False).reset_index()
    rows, columns, error = anova_lm(smf.ols("value ~ C(index) + variable", long).fit())["mean_sq"]
    assert ours["icc"] == pytest.approx((rows - error) / (rows + error + 2 * (columns - error) / 20))
    assert ours["difference"] == pytest.approx((table["y"] - table["x"]).mean())
    assert [ours["low"], ours["high"]] == pytest.approx(stats.ttest_rel(table["y"], table["x"]).confidence_interval())


@pytest.mark.slow
def test_with_no_effect_planted_findings_are_as_rare_as_the_fdr_allows():
    """The report's family of tests, on one simulated study's real fits, with 200 fresh sets of skewed scores."""
    trials, _ = pb.cohorts.example_study(people=40, trials=80)
    measures = pb.behaviour.indices(trials).join(pb.fit(pb.models.RW1(), trials, by="subject", starts=2).theta)
    rng, claims = np.random.default_rng(0), 0
    for _ in range(200):
        scores = pd.DataFrame(rng.negative_binomial(1, 0.2, (40, 2)), measures.index)
        family = [pb.stats.correlations(measures, scores, mutual=mutual) for mutual in (False, True)]
        claims += (pb.stats.with_fdr(pd.concat(family))["q"] < 0.05).any()
    assert stats.binomtest(claims, 200, 0.05, alternative="greater").pvalue > 0.01


def test_classification_is_scikit_learn_s_ridge_in_each_fold():
    table = people()
    features, labels = table[["x", "y", "z"]], table["arm"].mask(table["x"] > 1.5, "p")
    result, fold = (
        pb.stats.classify(features, labels, folds=4, permutations=9),
        np.random.default_rng(0).permutation(60) % 4,
    )
    for k in range(4):
        scaler, targets = StandardScaler().fit(features[fold != k]), pd.get_dummies(labels[fold != k]).astype(float)
        ridge = RidgeCV(PENALTIES).fit(scaler.transform(features[fold != k]), targets)
        lift = ridge.predict(scaler.transform(features[fold == k])) / targets.mean().to_numpy()
        assert result.predicted[fold == k].tolist() == targets.columns[lift.argmax(axis=1)].tolist()


def test_the_permutation_test_finds_a_signal_and_not_noise():
    def p(seed, column):
        table = people(seed, 40)
        return pb.stats.classify(np.log(table[["x", "z"]]), table[column] > 1, permutations=39).summary["p"]

    assert p(0, "x") == 1 / 40
    assert stats.binomtest(sum(p(seed, "age") <= 0.1 for seed in range(40)), 40, 0.1, "greater").pvalue > 0.01
