"""Cells as labels or numbers. Each distinct value is interpreted once, and each refusal names its cell."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from ...errors import InputError
from .names import key

EMPTY = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "--", "[]"])
NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
GROUPED = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


class Cells:
    """A table from `read_cells`, without its empty rows, its comments and totals, and any repeats of its header."""

    def __init__(self, table: pd.DataFrame, roles: dict[str, str], subject: str) -> None:
        for column in roles.values():
            if file := table.attrs.get("lacking", {}).get(column):
                raise InputError(f"{file} has no column {column!r}, unlike other files in its folder.")
        self.table, self.subject = table, subject
        self._texts: dict[str, tuple[np.ndarray, pd.Series]] = {}
        blank = np.all([self._each(name, lambda text: text == "") for name in roles.values()], axis=0)
        header = np.all([self._each(name, lambda text, n=name: text == n) for name in roles.values()], axis=0)
        remark = self._each(table.columns[0], lambda text: text.str.match(r"#\s")).copy()
        files = len(table.index.levels[0]) if "lacking" in table.attrs else 1
        for name in (table.columns[0], subject):  # a word that labels more than one row of a file is no total
            codes, text = self._text(name)
            totals = text.str.casefold().str.rstrip(":").isin(TOTALS).to_numpy() & (np.bincount(codes) <= files)
            remark |= totals[codes]
        if not (keep := ~(blank | header | remark)).any():
            raise InputError("There are no rows below the header.")
        if not keep.all():
            self.table, self._texts = table[keep], {}

    def ids(self) -> pd.Categorical:
        """Subjects' IDs, exactly as they are written."""
        self.refuse(self._each(self.subject, lambda text: text == ""), self.subject, "is empty")
        codes, text = self._text(self.subject)
        return _recoded(codes, text)

    def labels(self, column: str, *, empty: frozenset[str] = EMPTY) -> pd.Categorical:
        """Letter case does not matter, and nor does the spelling of a number. The categories are in natural order."""
        codes, text = self._text(column)
        folded, number = text.str.casefold(), _parse(text, booleans=False)
        text = text.mask(number.notna(), number.map("{:.15g}".format)).mask(folded.isin(empty))
        counts = np.bincount(codes, minlength=len(text))
        spellings = pd.DataFrame({"text": text, "rarity": -counts}).sort_values(["rarity", "text"])["text"]
        commonest = spellings.groupby(spellings.str.casefold()).transform("first")
        return _recoded(codes, commonest.sort_index())

    def numbers(self, column: str, needed: np.ndarray | bool = True, *, optional: bool = False) -> np.ndarray:
        """Finite numbers in the `needed` rows, where only an `optional` one may be empty."""
        values, empty = self.parsed(column)
        self.refuse(needed & ~np.isfinite(values) & ~(optional & empty), column, "is not a number")
        if not pd.api.types.is_numeric_dtype(self.table[column]):
            self._refuse_thousands(column)
        return np.where(needed, values, np.nan)

    def parsed(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Numbers where the cells are numbers, and a mask of the empty cells."""
        if pd.api.types.is_numeric_dtype(self.table[column]):
            return self.table[column].to_numpy(float, na_value=np.nan), self.table[column].isna().to_numpy()
        return self._each(column, _parse), self._each(column, lambda text: text.str.casefold().isin(EMPTY))

    def other(self, column: str) -> np.ndarray | pd.Categorical:
        """A column with no role: numbers if all its cells are, and otherwise text."""
        values, empty = self.parsed(column)
        if (np.isfinite(values) | empty).all():
            return values
        codes, text = self._text(column)
        return _recoded(codes, text.mask(text.str.casefold().isin(EMPTY)), order=str)

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        if bad.any():
            at = int(bad.argmax())
            row, others = self.table.index[at], f" ({bad.sum():,} rows are like this.)" if bad.sum() > 1 else ""
            place = f"row {row[1]} of {row[0]}" if isinstance(row, tuple) else f"row {row}"
            person, value = (_spelling(self.table[name].iloc[at]) for name in (self.subject, column))
            raise InputError(f"Person {person!r}, {place}, column {column!r}: {value!r} {problem}.{others}")

    def _refuse_thousands(self, column: str) -> None:
        """1,250 or 1.250 could be a thousand times larger than it looks, if the other numbers are written otherwise."""
        text = self._text(column)[1]
        numbers = text[text.str.fullmatch(NUMBER)]
        for mark in ",.":
            has_mark = numbers.str.contains(mark, regex=False)
            marked, others = numbers[has_mark], numbers[~has_mark]
            if len(marked) and len(others) and marked.str.fullmatch(GROUPED).all():
                telling = marked.str.endswith("0").any() or others.str.contains(r",|\d{3}").any()
                problem = "could hold a decimal mark or a thousands mark. Save the numbers without thousands marks"
                self.refuse(np.isin(self._text(column)[0], marked.index) & (mark == "," or telling), column, problem)

    def _each(self, column: str, function: Callable[..., pd.Series]) -> np.ndarray:
        codes, text = self._text(column)
        return function(text).to_numpy()[codes]

    def _text(self, column: str) -> tuple[np.ndarray, pd.Series]:
        if column not in self._texts:
            codes, values = pd.factorize(self.table[column], use_na_sentinel=False)
            self._texts[column] = codes, pd.Series([_spelling(value) for value in values], dtype=str)
        return self._texts[column]


def natural(label: str) -> tuple[object, ...]:
    """Numbers by their value, and then text, with `b2` before `b10`."""
    if re.fullmatch(NUMBER, label):
        return 0, float(label.replace(",", ".")), label
    return 1, [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", key(label)))], label


def _spelling(value: object) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if pd.isna(value) is True:
        return ""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def _parse(text: pd.Series, booleans: bool = True) -> pd.Series:
    plain = text.str.normalize("NFKC").str.lower().str.replace("\N{MINUS SIGN}", "-")
    if booleans:
        plain = plain.replace({"true": "1", "false": "0"})
    return plain.where(plain.str.fullmatch(NUMBER, flags=re.ASCII)).str.replace(",", ".").astype(float) + 0.0


def _recoded(codes: np.ndarray, text: pd.Series, order: Callable[[str], object] = natural) -> pd.Categorical:
    categories = pd.Index(sorted(text.dropna().unique(), key=order), dtype=str)  # type: ignore[arg-type]
    return pd.Categorical.from_codes(categories.get_indexer(text)[codes], categories)
