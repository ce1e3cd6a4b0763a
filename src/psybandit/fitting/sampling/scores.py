"""The score test: many symptom scores against one posterior, with no further fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from .covariates import by_subject, plain
from .posterior import INTERVAL, Posterior

FEWEST = 8  # residual degrees of freedom, below which nothing is tested
RANK = 1e-8  # singular values below this share of the largest count as 0
COLUMNS = ["effect", "se", "low", "high", "r", "df", "p", "n"]


@dataclass(frozen=True)
class PersonScores:
    """Each person's marginal log-likelihood near the fitted population, as a quadratic in their expected quantities."""

    score: np.ndarray  # (people, Q): its slope
    information: np.ndarray  # (people, Q, Q): its negative curvature
    loadings: np.ndarray  # (people, Q, P): of the coefficients that were fitted

    def of(self, people: np.ndarray) -> "PersonScores":
        return PersonScores(self.score[people], self.information[people], self.loadings[people])


def score_test(
    posterior: Posterior,
    scores: pd.DataFrame | pd.Series,
    covariates: pd.DataFrame | None = None,
    *,
    mutual: bool = False,
) -> pd.DataFrame:
    """Test every score against every parameter, given the posterior's own formula.

    Each test allows for the score's effects on the other parameters, and for how much each person's trials reveal.

    Args:
        posterior: From `sample`, without these scores in its formula.
        scores: A row for each person, with the IDs in the index or a column `subject`. A column holds numbers, or
            labels such as groups. Somebody with a missing value is left out of that column's tests.
        covariates: Further columns to adjust for, in the same form.
        mutual: Also adjust each score for the others.

    Returns:
        A row for each score and parameter. `effect` is on the fitted scale, per unit of the score or as the second
        label less the first, with its `se`, and its 95% interval from `low` to `high`. `r` is the correlation with
        people's true values that it implies. Three or more labels get only `p`, on `df` degrees of freedom. `n`
        counts the people. Where there is nothing to test, all but `n` are missing.
    """
    subjects = posterior.parameters.index
    scores = _aligned(scores, subjects, "scores")
    held = [] if covariates is None else [_numbers(c) for _, c in _aligned(covariates, subjects, "covariates").items()]
    record = posterior.record
    people = PersonScores(
        record["score"].astype(float), record["information"].astype(float), posterior.design.hierarchy.loadings.T
    )
    spread = posterior.spread["mean"].to_numpy()
    tables = {}
    for name, column in scores.items():
        others = [_numbers(other) for _, other in scores.drop(columns=name).items()] if mutual else []
        control = np.hstack([np.empty((len(subjects), 0)), *held, *others])
        known = np.isfinite(np.hstack([_numbers(column), control])).all(axis=1)
        tested = _numbers(plain(column[known].to_frame())[name])
        table = pd.DataFrame(effects_of(people.of(known), tested, control[known]), posterior.design.quantities)
        if "effect" in table:
            table["r"] = (table["effect"] * tested.std() / spread).clip(-1, 1)
        tables[name] = table.assign(n=known.sum()).reindex(columns=COLUMNS)
    if not tables:
        return pd.DataFrame(columns=["score", "parameter", *COLUMNS], dtype=float).set_index(["score", "parameter"])
    return pd.concat(tables, names=["score"])


def effects_of(people: PersonScores, tested: np.ndarray, control: np.ndarray) -> dict[str, np.ndarray]:
    """The effects of the `tested` columns (people, df) on each quantity, by one step of Newton's method.

    The variance is the sandwich of Boos (1992), from the residuals without the effect that is being tested. So the
    test needs neither equal variances nor a Gaussian population.
    """
    count, size = people.score.shape
    df = tested.shape[1]
    if not df or count < FEWEST:
        return {}
    centre = tested.mean(axis=0)
    unit = np.where(tested.std(axis=0) > 0, tested.std(axis=0), 1)
    nuisance = _basis(np.concatenate([people.loadings, _on_every_quantity(_standardised(control), size)], axis=2))
    loadings = np.concatenate([_on_every_quantity((tested - centre) / unit, size), nuisance], axis=2)
    coefficients = loadings.shape[2]
    residual_df = count - coefficients / size
    if residual_df < FEWEST / 2 or _basis(loadings).shape[2] < coefficients:
        return {}

    weighted = people.information @ loadings
    inverse = np.linalg.pinv(np.concatenate(loadings).T @ np.concatenate(weighted), hermitian=True)
    estimate = inverse @ np.einsum("nqp,nq->p", loadings, people.score)
    f_ratio = np.empty(size)
    for quantity in range(size):
        own = slice(quantity * df, (quantity + 1) * df)
        without = estimate - inverse[:, own] @ np.linalg.solve(inverse[own, own], estimate[own])
        residuals = people.score - weighted @ without
        influence = np.einsum("nqk,nq->nk", loadings @ inverse[:, own], residuals)
        explained = estimate[own] @ np.linalg.pinv(influence.T @ influence) @ estimate[own] / count
        f_ratio[quantity] = explained / max(1 - explained, RANK) * residual_df / df
    result = {"df": np.full(size, df), "p": stats.f.sf(f_ratio, df, residual_df)}
    if df == 1:
        effect = estimate[:size] / unit
        se = np.abs(effect) / np.sqrt(f_ratio)
        margin = stats.t.ppf(INTERVAL[1], residual_df) * se
        result |= {"effect": effect, "se": se, "low": effect - margin, "high": effect + margin}
    return result


def _on_every_quantity(columns: np.ndarray, size: int) -> np.ndarray:
    """Loadings (people, Q, Q * columns) by which each column has its own effect on each quantity."""
    return np.einsum("qr,nk->nqrk", np.eye(size), columns).reshape(len(columns), size, -1)


def _basis(loadings: np.ndarray) -> np.ndarray:
    """Loadings that span the same effects, with none to spare."""
    vectors, lengths, _ = np.linalg.svd(np.concatenate(loadings), full_matrices=False)
    return np.sqrt(len(loadings)) * vectors[:, lengths > RANK * lengths[0]].reshape(*loadings.shape[:2], -1)


def _standardised(columns: np.ndarray) -> np.ndarray:
    varying = columns[:, np.ptp(columns, axis=0) > 0]
    return (varying - varying.mean(axis=0)) / varying.std(axis=0)


def _aligned(table: pd.DataFrame | pd.Series, subjects: pd.Index, argument: str) -> pd.DataFrame:
    table = by_subject(table, argument)
    if not subjects.isin(table.index).any():
        raise ValueError(
            f"None of the IDs of `{argument}`, such as {table.index[:3].tolist()}, is among the posterior's, such as "
            f"{subjects[:3].tolist()}. They should be its index, or a column 'subject'."
        )
    return plain(table.reindex(subjects))


def _numbers(column: pd.Series) -> np.ndarray:
    """Numbers as they are, or an indicator of each label but the first: (people, columns), NaN where missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)[:, None]
    codes = column.cat.codes.to_numpy()[:, None]
    return np.where(codes < 0, np.nan, codes == np.arange(1, max(len(column.cat.categories), 2)))
