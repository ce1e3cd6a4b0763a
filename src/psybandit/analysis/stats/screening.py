"""Many tests of people's measures at once, with the false discovery rate controlled over all of them.

They work on ranks, since fitted parameters and symptom scores are skewed enough to mislead tests that assume normality.
"""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from .association import partial_correlation

FEWEST = 8  # residual degrees of freedom, below which nothing is tested


def correlations(
    measures: pd.DataFrame, scores: pd.DataFrame, covariates: pd.DataFrame | None = None, *, mutual: bool = False
) -> pd.DataFrame:
    """Spearman's `r` of every measure with every score, given the covariates and, if `mutual`, the other scores.

    A row per `score` and `measure`, with `low`, `high`, `p` and `n`. They are missing where there is nothing to test.
    """
    rows, fixed, scores = {}, _indicators(covariates, measures.index), scores.reindex(measures.index)
    values = scores.to_numpy(float)
    for (at, score), (name, measure) in itertools.product(enumerate(scores), measures.items()):
        others = np.delete(values, at, axis=1) if mutual else values[:, :0]
        ranks = _ranks(fixed, others, values[:, at], measure.to_numpy(float))
        control, pair = ranks[:, :-2], ranks[:, -2:]
        rank = _rank(control)
        testable = len(ranks) - rank > FEWEST and _rank(ranks) == rank + 2
        rows[score, name] = (partial_correlation(control, pair) if testable else {}) | {"n": len(ranks)}
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["score", "measure"]))
    return table.reindex(columns=["r", "low", "high", "p", "n"])


def group_differences(measures: pd.DataFrame, group: pd.Series, covariates: pd.DataFrame | None = None) -> pd.DataFrame:
    """An F test on each measure's ranks, given the covariates, with the share of variance `eta_squared`, and `n`."""
    rows: dict[str, dict[str, float]] = {}
    fixed = _indicators(covariates, measures.index)
    labels = _indicators(group.astype("category").to_frame(), measures.index)
    for name, measure in measures.items():
        ranks = _ranks(fixed, labels, measure.to_numpy(float))
        null, full, y = ranks[:, : 1 + fixed.shape[1]], ranks[:, :-1], ranks[:, -1]
        tested, residual = _rank(full) - _rank(null), len(y) - _rank(full)
        rows[name] = {"n": len(y)}
        if tested and residual >= FEWEST / 2 and _rank(ranks) > _rank(full):
            before, after = (((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum() for x in (null, full))
            f = (before - after) / tested / (after / residual)
            rows[name] |= {"F": f, "eta_squared": 1 - after / before, "p": stats.f.sf(f, tested, residual)}
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="measure")).reindex(
        columns=["F", "eta_squared", "p", "n"]
    )


def within_person(levels: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Compare tables of the same people's measures: every pair of up to four levels, or else each with the next.

    `difference` is the mean of second minus first, `p` is from Wilcoxon's signed-rank test, `r` is Pearson's, and
    `icc` is the intraclass correlation of absolute agreement, ICC(2,1).
    """
    rows: dict[tuple[str, ...], dict[str, float]] = {}
    for first, second in itertools.combinations(levels, 2) if len(levels) <= 4 else itertools.pairwise(levels):
        for name in levels[first]:
            a, b = pd.concat([levels[first][name], levels[second][name]], axis=1).dropna().to_numpy(float).T
            rows[first, second, name] = {"n": len(a)}
            if len(a) >= FEWEST / 2 and min(np.ptp(a), np.ptp(b)) > 0:
                people, error = np.var(a + b, ddof=1) / 2, np.var(b - a, ddof=1) / 2
                icc = (people - error) / (people + error + np.mean(b - a) ** 2 - 2 * error / len(a))
                p = stats.wilcoxon(b, a).pvalue if (a != b).any() else 1.0
                rows[first, second, name] |= {
                    "difference": np.mean(b - a),
                    "p": p,
                    "r": np.corrcoef(a, b)[0, 1],
                    "icc": icc,
                }
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["first", "second", "measure"]))
    return table.reindex(columns=["difference", "p", "r", "icc", "n"])


def with_fdr(tests: pd.DataFrame) -> pd.DataFrame:
    """Add Benjamini and Hochberg's `q`. The family is every row that has a `p`."""
    p = tests["p"].to_numpy(float)
    q = np.full(len(p), np.nan)
    q[~np.isnan(p)] = stats.false_discovery_control(p[~np.isnan(p)])
    return tests.assign(q=q)


def _indicators(table: pd.DataFrame | None, people: pd.Index) -> np.ndarray:
    """Numbers as they are, and a column for each category of the rest."""
    parts = [np.empty((len(people), 0))]
    for _, column in () if table is None else table.reindex(people).items():
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column.to_numpy(float, na_value=np.nan)[:, None])
        else:
            codes, levels = pd.factorize(column)
            parts.append(np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(max(len(levels), 1))))
    return np.hstack(parts)


def _ranks(*columns: np.ndarray) -> np.ndarray:
    """An intercept and each column's ranks, for the people who have them all."""
    values = np.column_stack(columns)
    values = values[np.isfinite(values).all(axis=1)]
    return np.column_stack([np.ones(len(values)), stats.rankdata(values, axis=0) / max(len(values), 1)])


def _rank(columns: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(columns, tol=1e-8)) if len(columns) else 0
