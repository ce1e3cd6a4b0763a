"""A whole study: its trials, and what is known about each person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from . import names
from .cells import Cells
from .files import Source, read_cells
from .outcomes import refuse_codes
from .trials import listed, per_person, read_trials

MOSTLY = 0.5  # the share of numbers above which a column's text is a mistake
LISTED = 50  # IDs in one line of the report


@dataclass(frozen=True, eq=False)
class Study:
    """`symptoms`, `covariates` and `group` have a row for each subject of `trials`, with missing values."""

    trials: pd.DataFrame
    symptoms: pd.DataFrame
    covariates: pd.DataFrame
    group: pd.Series
    unmatched: pd.DataFrame  # `subject`, and the `problem` that leaves them without symptom scores
    reading: dict[str, str]  # how the files were read, in words


def read_study(
    trials: Source, symptoms: Source | None = None, *, covariates: Sequence[str] = (), **columns: Any
) -> Study:
    """`read_trials` with these keywords, joined to a table with a row per person.

    Every column of numbers in `symptoms` is a score, unless it is a covariate or the group. Those two may be in
    either table.
    """
    covariates, group = listed(covariates), columns.get("group")
    scores = None if symptoms is None else _score_cells(symptoms, columns.get("subject"), [group, *covariates])
    if group and scores is not None and names.find(group, list(scores.table)):
        columns = columns | {"group": False}
    table = read_trials(trials, ignore=symptoms, **columns)
    people, reading = pd.Index(table["subject"].unique(), name="subject"), table.attrs["reading"]
    known, unmatched = pd.DataFrame(index=people), pd.DataFrame({"subject": [], "problem": []}, dtype=str)
    if scores is not None:
        known, unmatched = _read_scores(scores, people)
        reading |= {f"IDs {problem}": _some(ids) for problem, ids in unmatched.groupby("problem")["subject"]}
        wanted: dict[str, names.Name] = {"group": False if "group" in table else group}
        if column := names.assign([name for name in known if name not in covariates], wanted, []).get("group"):
            table["group"] = _as_labels(known.pop(column), table["subject"])
            reading["Columns used"] += f", group = {column!r} in the symptom table"
        known = known.drop(columns=[name for name in known if names.key(name) in _not_scores(covariates)])

    held = pd.DataFrame({name: _take_covariate(name, known, table) for name in covariates}, people)
    numeric = known.select_dtypes("number").dropna(axis=1, how="all")
    if scores is not None:
        reading |= _scores_in_words(numeric, known)
    if covariates:
        reading["Covariates"] = ", ".join(f"{name!r} as {_kind(values)}" for name, values in held.items())
    labels = table.groupby("subject")["group"].first() if "group" in table else pd.Series(None, people, "category")
    return Study(table, numeric, held, labels.rename("group"), unmatched, reading)


def _as_labels(by_person: pd.Series, subject: pd.Series) -> pd.Categorical:
    """A label for each trial. The group 1.0 is "1"."""
    labels = by_person.map(lambda value: f"{value:g}" if isinstance(value, float) else value, "ignore")
    return pd.Categorical(labels.astype(object).reindex(subject))


def _take_covariate(name: str, known: pd.DataFrame, trials: pd.DataFrame) -> pd.Series:
    """Remove it from `known`, where it would pass for a score, or else read it from the trials."""
    if names.find(name, known):
        return known.pop(names.one(name, known, "a covariate"))
    column = names.one(name, [*known, *trials] if name not in trials else trials, "a covariate")
    cells = Cells(trials[["subject", column]], {"subject": "subject"}, "subject")
    labels = per_person(cells, column, cells.ids().codes, "leave it out of --covariates")
    first = trials.assign(value=labels).groupby("subject")["value"].first().astype(object)
    return first.astype(float) if pd.api.types.is_numeric_dtype(trials[column]) else first


def _scores_in_words(numeric: pd.DataFrame, known: pd.DataFrame) -> dict[str, str]:
    words = {"Symptom scores": ", ".join(map(repr, numeric)) or "None: the table has no column of numbers for them"}
    others = [name for name in known if name not in numeric]
    return words | ({"Not scores": ", ".join(map(repr, others))} if others else {})


def _kind(values: pd.Series) -> str:
    return "a number" if pd.api.types.is_numeric_dtype(values) else "categories"


def _not_scores(covariates: Sequence[str]) -> set[str]:
    """Columns that describe the design, and a saved index."""
    design = names.USUAL["group"][0] | names.USUAL["session"][0] | {"unnamed0"}
    return design - set(map(names.key, covariates))


def _score_cells(source: Source, subject: names.Name, others: Iterable[names.Name]) -> Cells:
    table = read_cells(source, names.known([subject, *others]))
    named = subject if subject and names.find(subject, table) else None
    try:
        column = names.assign(list(table), {"subject": named}, ["subject"])["subject"]
    except InputError as error:
        raise InputError(
            f"The symptom table needs one column of IDs, named 'subject' or as in the trials. It has {list(table)}."
        ) from error
    return Cells(table, {name: name for name in table}, column)


def _read_scores(cells: Cells, people: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person's row, and the IDs that have none. A repeated ID is used only if its rows agree."""
    columns: dict[str, Any] = {}
    for name in cells.table.columns.drop(cells.subject):
        values, empty = cells.parsed(name)
        if np.isfinite(values).sum() >= MOSTLY * (~empty).sum():
            columns[name] = cells.numbers(name, optional=True)
            refuse_codes(cells, name, columns[name])
        else:
            columns[name] = cells.labels(name).astype(object)
    table = pd.DataFrame(columns, pd.Index(cells.ids().astype(str), name="subject"))
    distinct = table[~pd.MultiIndex.from_arrays([table.index, *columns.values()]).duplicated()]
    conflicts = distinct.index[distinct.index.duplicated()].unique()
    problems = {
        "with trials but no symptom row": people.difference(table.index),
        "with a symptom row but no trials": table.index.difference(people),
        "repeated with different scores, and left out": conflicts,
        "repeated with the same scores, and used once": table.index[table.index.duplicated()].difference(conflicts),
    }
    unmatched = [(subject, problem) for problem, ids in problems.items() for subject in ids]
    return distinct.drop(conflicts).reindex(people), pd.DataFrame(unmatched, columns=["subject", "problem"], dtype=str)


def _some(ids: pd.Series) -> str:
    more = f", and {len(ids) - LISTED:,} more in unmatched_ids.csv" if len(ids) > LISTED else ""
    return ", ".join(map(repr, ids.iloc[:LISTED])) + more
