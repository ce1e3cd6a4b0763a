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


def test_correlations_are_spearman_s_and_partial_ones_are_a_regression_on_ranks():
    table = people().mask(np.eye(60, 6, dtype=bool))
    plain = pb.stats.correlations(table[["x"]], table[["y", "z"]]).loc["y", "x"]
    assert [plain["r"], plain["p"]] == pytest.approx(stats.spearmanr(table["x"], table["y"], nan_policy="omit"))
    partial = pb.stats.correlations(table[["x"]], table[["y", "z"]], table[["age", "site"]], mutual=True).loc["y", "x"]
    oracle = smf.ols("x ~ y + z + age + site", ranked(table.drop(columns="arm").dropna())).fit()
    assert [partial["p"], partial["n"]] == pytest.approx([oracle.pvalues["y"], oracle.nobs])


def test_what_cannot_be_tested_is_left_out_of_the_family():
    table = people().assign(constant=1.0, absent=np.nan)
    tests = pb.stats.with_fdr(pb.stats.correlations(table[["x", "constant", "absent", "age"]], table[["y", "z"]]))
    assert tests["q"].isna().tolist() == [False, True, True, False] * 2
    assert tests["q"].dropna().tolist() == pytest.approx(multipletests(tests["p"].dropna(), method="fdr_bh")[1])


def test_group_differences_are_an_analysis_of_covariance_on_ranks():
    table = people()
    ours = pb.stats.group_differences(table[["x"]], table["arm"], table[["age", "site"]]).loc["x"]
    oracle = anova_lm(smf.ols("x ~ arm + age + site", ranked(table)).fit(), typ=2).loc["arm"]
    assert [ours["F"], ours["p"]] == pytest.approx([oracle["F"], oracle["PR(>F)"]])


def test_the_icc_follows_from_a_two_way_analysis_of_variance():
    table = people(size=20)
    ours = pb.stats.within_person({"1": table[["x"]], "2": table[["y"]].set_axis(["x"], axis=1)}).iloc[0]
    long = table[["x", "y"]].melt(ignore_index=False).reset_index()
    rows, columns, error = anova_lm(smf.ols("value ~ C(index) + variable", long).fit())["mean_sq"]
    assert ours["icc"] == pytest.approx((rows - error) / (rows + error + 2 * (columns - error) / 20))
    assert ours["difference"] == pytest.approx((table["y"] - table["x"]).mean())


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
