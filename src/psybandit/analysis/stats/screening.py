"""Many tests of people's measures at once, with the false discovery rate controlled over all of them.

They work on ranks, since fitted parameters and symptom scores are skewed enough to mislead tests that assume normality.
Every table has a row per person, and IDs are matched as text. Each test uses the people who have all that it needs.
"""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from .adjustment import fit_ranks
from .association import correlation_test, mean_interval
from .people import aligned

FEWEST_DF_TO_CORRELATE = 8  # residual degrees of freedom
FEWEST_DF_TO_COMPARE = 4
FEWEST_PAIRS = 4
MOST_LEVELS_TO_CROSS = 4


def correlations(
    measures: pd.DataFrame, scores: pd.DataFrame, covariates: pd.DataFrame | None = None, *, mutual: bool = False
) -> pd.DataFrame:
    """Spearman's correlation of every measure with every score.

    Args:
        measures: A column per measure, such as a fitted parameter.
        scores: A column per score, such as a questionnaire's.
        covariates: Numbers or categories to hold fixed. Their effects may be curved, and may change the spread.
        mutual: Whether to hold the other scores fixed too.

    Returns:
        A row per `score` and `measure`: `r`, its 95% interval (`low`, `high`), `p`, and the number of people `n`.
        All but `n` are missing where a variable is constant or the people are too few.
    """
    fixed = _as_numbers(covariates, measures.index)
    values = aligned(scores, measures.index).to_numpy(float)
    rows = {}
    for position, score in enumerate(scores):
        held = np.column_stack([fixed, np.delete(values, position, axis=1)]) if mutual else fixed
        for name, measure in measures.items():
            pair = np.column_stack([values[:, position], measure.to_numpy(float)])
            rows[score, name] = _rank_correlation(*_complete(pair, held))
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["score", "measure"]))
    return table.reindex(columns=["r", "low", "high", "p", "n"])


def group_differences(measures: pd.DataFrame, group: pd.Series, covariates: pd.DataFrame | None = None) -> pd.DataFrame:
    """An F test of whether each measure's ranks differ between groups.

    Args:
        measures: A column per measure.
        group: Each person's label.
        covariates: Numbers or categories to hold fixed, as in `correlations`.

    Returns:
        A row per measure: `F`, the share of variance `eta_squared`, `p`, and the number of people `n`.
    """
    fixed = _as_numbers(covariates, measures.index)
    labels = _as_numbers(group.astype("category").to_frame(), measures.index)
    rows = {
        name: _rank_anova(*_complete(np.column_stack([labels, measure.to_numpy(float)]), fixed))
        for name, measure in measures.items()
    }
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="measure"))
    return table.reindex(columns=["F", "eta_squared", "p", "n"])


def within_person(levels: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Compare the same people's measures between sessions or conditions.

    Args:
        levels: A table of measures for each level. Up to four levels are compared in every pair; of more, each is
            compared with the next.

    Returns:
        A row per `first` level, `second` level and `measure`. `difference` is the mean of second minus first, with its
        95% t interval (`low`, `high`). `p` is from Wilcoxon's signed-rank test, `r` is Pearson's, and `icc` is the
        intraclass correlation of absolute agreement, ICC(2,1).
    """
    pairs = itertools.combinations(levels, 2) if len(levels) <= MOST_LEVELS_TO_CROSS else itertools.pairwise(levels)
    rows = {}
    for first, second in pairs:
        later = aligned(levels[second], levels[first].index)
        for name, earlier in levels[first].items():
            pair = np.column_stack([earlier.to_numpy(float), later[name].to_numpy(float)])
            rows[first, second, name] = _paired(*pair[~np.isnan(pair).any(axis=1)].T)
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["first", "second", "measure"]))
    return table.reindex(columns=["difference", "low", "high", "p", "r", "icc", "n"])


def with_fdr(tests: pd.DataFrame) -> pd.DataFrame:
    """Add Benjamini and Hochberg's `q` to a table of `tests`. The family is every row that has a `p`."""
    p = tests["p"].to_numpy(float)
    q = np.full(len(p), np.nan)
    q[~np.isnan(p)] = stats.false_discovery_control(p[~np.isnan(p)])
    return tests.assign(q=q)


def _rank_correlation(pair: np.ndarray, covariates: np.ndarray) -> dict[str, float]:
    fit = fit_ranks(pair, covariates, FEWEST_DF_TO_CORRELATE)
    if fit is None:
        return {"n": len(pair)}
    sign = np.sign(fit.residuals[:, 0] @ fit.residuals[:, 1])
    r, tested_r = sign * np.sqrt([fit.share, fit.tested_share])
    return correlation_test(r, fit.residual_df, tested_r) | {"n": len(pair)}


def _rank_anova(labels_and_measure: np.ndarray, covariates: np.ndarray) -> dict[str, float]:
    people = len(labels_and_measure)
    fit = fit_ranks(labels_and_measure, covariates, FEWEST_DF_TO_COMPARE)
    if fit is None:
        return {"n": people}
    f = (fit.tested_share / fit.predictors) / ((1 - fit.tested_share) / fit.residual_df)
    return {"F": f, "eta_squared": fit.share, "p": stats.f.sf(f, fit.predictors, fit.residual_df), "n": people}


def _paired(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    count = len(first)
    if count < FEWEST_PAIRS or np.ptp(first) == 0 or np.ptp(second) == 0:
        return {"n": count}
    change = second - first
    between_people = np.var(first + second, ddof=1) / 2  # the mean squares of a two-way analysis of variance
    error = np.var(change, ddof=1) / 2
    interval = mean_interval(pd.Series(change))
    return {
        "difference": interval["mean"],
        "low": interval["low"],
        "high": interval["high"],
        "p": stats.wilcoxon(second, first).pvalue if change.any() else 1.0,
        "r": np.corrcoef(first, second)[0, 1],
        "icc": (between_people - error) / (between_people + error + change.mean() ** 2 - 2 * error / count),
        "n": count,
    }


def _as_numbers(table: pd.DataFrame | None, people: pd.Index) -> np.ndarray:
    """Numbers as they are, and an indicator for each category of the rest. NaN where a person has no value."""
    parts = [np.empty((len(people), 0))]
    if table is None:
        return parts[0]
    for _, column in aligned(table, people).items():
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column.to_numpy(float, na_value=np.nan)[:, None])
        else:
            codes, categories = pd.factorize(column)
            indicators = codes[:, None] == np.arange(max(len(categories), 1))
            parts.append(np.where(codes[:, None] < 0, np.nan, indicators))
    return np.hstack(parts)


def _complete(variables: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the people who have every value."""
    complete = np.isfinite(variables).all(axis=1) & np.isfinite(covariates).all(axis=1)
    return variables[complete], covariates[complete]
