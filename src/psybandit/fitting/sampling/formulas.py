"""One formula as two matrices: the population's effects, and each person's own."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from .covariates import Covariates

# In a factor such as scale(`age in years`): whatever is quoted, and each name that is not a function's or a keyword.
NAMES = re.compile(r"""`([^`]+)`|"([^"]*)"|'([^']*)'|\b([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))""")
COLLINEAR = 1e-7  # the share of a column's length that the columns before it must leave unexplained


@dataclass(frozen=True)
class Matrices:
    """A *cell* is one combination of the columns that vary within a person. With none, there is one cell."""

    cells: pd.DataFrame
    fixed: np.ndarray  # (people, cells, columns)
    columns: list[str]
    terms: list[str]  # the term that each column belongs to
    personal: pd.DataFrame  # a row per cell: 1, and then each contrast between cells, centred


def parse(text: str) -> SimpleFormula:
    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"The formula {text!r} cannot be read: {error}") from error
    if not isinstance(text, str) or not isinstance(formula, SimpleFormula):
        raise ValueError(f'A formula is text with a right-hand side only, such as "group + age", unlike {text!r}.')
    if not any(str(term) == "1" for term in formula):
        raise ValueError(f"The formula {text!r} needs its intercept.")
    return formula


def columns_in(formula: SimpleFormula, available: Collection[str]) -> list[str]:
    """The columns that a formula names, in its order."""
    factors = [factor for term in formula for factor in term.factors]
    return list(dict.fromkeys(name for factor in factors for name in _columns_in(factor, available)))


def matrices(formula: SimpleFormula, covariates: Covariates) -> Matrices:
    between = covariates.between
    within = columns_in(formula, [*between, *covariates.within])
    within = [name for name in within if name not in between]
    cells = pd.DataFrame(index=[0])
    for name in within:
        cells = cells.merge(covariates.within[[name]].drop_duplicates().sort_values(name), how="cross")
    grid = between.reset_index().merge(cells, how="cross")
    fixed = _evaluate(formula, grid)
    terms = [str(term) for term, columns in fixed.model_spec.term_indices.items() for _ in columns]
    occurs = pd.MultiIndex.from_frame(grid[["subject", *within]]).isin(
        pd.MultiIndex.from_frame(covariates.within[["subject", *within]])
    )
    _refuse_collinear(fixed[occurs])
    personal = _evaluate(_personal_formula(formula, within, list(between)), grid).iloc[: len(cells)]
    personal = pd.DataFrame(personal - personal.mean()).assign(Intercept=1.0)
    values = fixed.to_numpy(float).reshape(len(between), len(cells), -1)
    return Matrices(cells, values, list(fixed.columns), terms, personal)


def _columns_in(factor: Factor, available: Collection[str]) -> list[str]:
    if factor.eval_method is Factor.EvalMethod.LITERAL:
        return []
    is_name = factor.eval_method is Factor.EvalMethod.LOOKUP
    names = [factor.expr] if is_name else ["".join(groups) for groups in NAMES.findall(factor.expr)]
    found = [name for name in names if name in available and name != "subject"]
    if not found:
        usable = [name for name in available if name != "subject"]
        raise ValueError(f"The formula has {factor.expr!r}, but the columns of `people` and the trials are {usable}.")
    return found


def _personal_formula(formula: SimpleFormula, within: list[str], between: list[str]) -> SimpleFormula:
    """The intercept, and the part of each term that varies within a person."""
    terms = list(Formula("1"))
    for term in formula:
        factors = []
        for factor in term.factors:
            varies = [name in within for name in _columns_in(factor, within + between)]
            if any(varies) and not all(varies):
                raise ValueError(
                    f"{factor.expr!r} mixes columns that vary within and between people. Join them by ':'."
                )
            if any(varies):
                factors.append(factor)
        if factors and Term(factors) not in terms:
            terms.append(Term(factors))
    return SimpleFormula(terms)


def _evaluate(formula: SimpleFormula, grid: pd.DataFrame) -> pd.DataFrame:
    try:
        with np.errstate(all="ignore"):
            matrix = formula.get_model_matrix(grid, context={}, na_action="ignore")
    except FormulaicError as error:
        raise ValueError(f"The formula {str(formula)!r} cannot be evaluated: {error}") from error
    for name, column in matrix.items():
        bad = ~np.isfinite(column.to_numpy(float))
        if bad.any():
            raise ValueError(f"The term {name!r} is not a finite number for subject {grid['subject'][bad].iloc[0]!r}.")
    return matrix


def _refuse_collinear(matrix: pd.DataFrame) -> None:
    values = matrix.to_numpy(float)
    if len(values) <= values.shape[1]:
        raise ValueError(
            f"The formula has {values.shape[1]} coefficients, which needs more people. Does a column of numbers hold "
            f"text? The coefficients begin {list(matrix.columns[:5])}."
        )
    lengths = np.linalg.norm(values, axis=0)
    unexplained = np.abs(np.linalg.qr(values).R.diagonal())
    for at in np.flatnonzero(unexplained <= COLLINEAR * lengths):
        parts = np.linalg.lstsq(values[:, :at], values[:, at])[0] * lengths[:at]
        others = matrix.columns[:at][np.abs(parts) > COLLINEAR * lengths[at]].drop("Intercept", errors="ignore")
        cause = f"collinear with {others.tolist()}" if len(others) else "constant"
        raise ValueError(
            f"The term {matrix.columns[at]!r} is {cause}, so its effect cannot be told apart. Leave it out."
        )
