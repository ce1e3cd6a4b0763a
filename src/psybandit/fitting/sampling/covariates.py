"""The columns that formulas name, from the table of people or the trials, checked so that nobody is lost."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ...data.listing import first_few

LISTED = 10  # IDs in one message


class Covariates(NamedTuple):
    between: pd.DataFrame  # a row for each subject, with the columns that are constant within a person
    within: pd.DataFrame  # `subject` and the other columns, a row for each combination that occurs


def gather(names: list[str], trials: pd.DataFrame, people: pd.DataFrame | None, subjects: pd.Index) -> Covariates:
    """`people` is from `by_subject`."""
    subject = trials["subject"].astype(str)
    between = pd.DataFrame(index=subjects)
    within = pd.DataFrame({"subject": subject})
    for name in names:
        listed = people is not None and name in people
        by_person = trials[name].groupby(subject.to_numpy()) if name in trials else None
        if by_person is not None and by_person.nunique().max() > 1:
            if listed:
                raise ValueError(f"{name!r} is a column of `people`, and also varies within the trials. Rename one.")
            within[name] = trials[name]
        elif people is not None and listed:
            between[name] = _from_people(people, name, subjects, None if by_person is None else by_person.first())
        elif by_person is not None:
            between[name] = by_person.first()
    for name, column in between.items():
        if column.isna().any():
            raise ValueError(
                f"{name!r} is missing for {some(subjects[column.isna()])}. Fill it in, or take them out of the trials."
            )
        if column.nunique() < 2:
            raise ValueError(
                f"{name!r} is {column.tolist()[0]!r} for everyone, so it can have no effect. Leave it out."
            )
    return Covariates(plain(between), plain(within.dropna().drop_duplicates()))


def by_subject(table: pd.DataFrame | pd.Series, argument: str) -> pd.DataFrame:
    """`table` indexed by the IDs as text. They are its column `subject`, or else its index."""
    table = pd.DataFrame(table)
    if "subject" in table:
        table = table.set_index("subject")
    table = table.set_axis(table.index.astype(str).rename("subject"))
    if table.index.has_duplicates:
        raise ValueError(
            f"`{argument}` has more than one row for {some(table.index[table.index.duplicated()].unique())}."
        )
    if table.columns.has_duplicates:
        raise ValueError(f"`{argument}` has more than one column {table.columns[table.columns.duplicated()][0]!r}.")
    return table


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as floats or integers, and all else as categories that occur."""
    table = table.copy()
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = column.astype("category").cat.remove_unused_categories()
        elif pd.api.types.is_integer_dtype(column) and column.notna().all():
            table[name] = column.astype(int)
        else:
            table[name] = column.astype(float)
    return table


def some(ids: Iterable[str]) -> str:
    """Subjects in a message."""
    ids = list(ids)
    return f"subject{'s' * (len(ids) > 1)} {first_few(map(repr, ids), LISTED)}"


def _from_people(people: pd.DataFrame, name: str, subjects: pd.Index, in_trials: pd.Series | None) -> pd.Series:
    unmatched = subjects.difference(people.index)
    if len(unmatched):
        raise ValueError(
            f"`people` has no row for {some(unmatched)}. Its IDs, in its index or a column 'subject', look like "
            f"{people.index[:3].tolist()}. Add the rows, or take those subjects out of the trials."
        )
    column = people[name].reindex(subjects)
    if in_trials is not None:
        both = pd.DataFrame({"people": column, "trials": in_trials}).dropna().astype(object)
        differs = (both["people"] != both["trials"]) & (both["people"].astype(str) != both["trials"].astype(str))
        if differs.any():
            raise ValueError(f"`people` and the trials disagree on {name!r} for {some(both.index[differs])}.")
    return column
