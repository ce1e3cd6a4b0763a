"""A file, a folder or a DataFrame as a table of uninterpreted cells, indexed by the row that a user would see."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from bs4 import UnicodeDammit

from ...errors import InputError
from .names import key

Source: TypeAlias = str | Path | pd.DataFrame

MAX_ROWS = 20_000_000
MAX_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
TOP = 60  # rows in which the header is sought
SEPARATORS = (",", ";", "\t", "|", " ")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", *WORKBOOKS)
FILE = "file name"  # the column that a folder adds


def read_cells(source: Source, names: Collection[str], ignore: Source | None = None) -> pd.DataFrame:
    """`names` are the keys by which the header is recognised. A folder's file `ignore` is left out."""
    if isinstance(source, pd.DataFrame):
        _check_rows(len(source), "The table")
        return _with_header(_without_index(source), "The table")
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return _read_file(path, names)
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] not in ".~")
    files = [
        file for file in files if not (isinstance(ignore, str | Path) and file.samefile(Path(ignore).expanduser()))
    ]
    if not files:
        raise InputError(f"The folder {path} has no file that ends in any of {', '.join(SUFFIXES)}.")
    _check_bytes(sum(file.stat().st_size for file in files), MAX_BYTES, str(path))
    tables, rows = {}, 0
    spelling: dict[str, str] = {}
    for file in files:
        table = _read_file(file, names)
        _check_rows(rows := rows + len(table), str(path))
        if len(set(map(key, table))) == table.shape[1]:
            table = table.rename(columns=lambda name: spelling.setdefault(key(name), name))
        tables[file.name] = table.assign(**{FILE: file.stem})
    joined = pd.concat(tables)
    joined.attrs["lacking"] = {name: file for file, table in tables.items() for name in joined if name not in table}
    return joined


def _read_file(path: Path, names: Collection[str]) -> pd.DataFrame:
    suffix = path.suffix.lower()
    _check_bytes(path.stat().st_size, MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else MAX_BYTES, path.name)
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    reader = _parquet if suffix == ".parquet" else _workbook if suffix in WORKBOOKS else _text
    try:
        return _with_header(reader(path, names), path.name)
    except (InputError, OSError):
        raise
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise InputError(f"{path.name} cannot be read as a table: {str(error).strip()}") from error


def _parquet(path: Path, _: Collection[str]) -> pd.DataFrame:
    from pyarrow import parquet

    _check_rows(parquet.read_metadata(path).num_rows, path.name)
    table = _without_index(pd.read_parquet(path))
    return table.set_axis(range(1, len(table) + 1))


def _workbook(path: Path, names: Collection[str]) -> pd.DataFrame:
    book = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False, engine="calamine")
    found = {name: _header(sheet.head(TOP).to_numpy().tolist(), names) for name, sheet in book.items()}
    most = max(score[0] for score, _ in found.values())
    sheets = [name for name, (score, _) in found.items() if score[0] == most and score[1]]
    if len(sheets) != 1:
        problem = f"has several sheets that could be the table, {sheets}. Save each as a file" if sheets else "is empty"
        raise InputError(f"{path.name} {problem}.")
    sheet, at = book[sheets[0]], found[sheets[0]][1]
    return sheet.set_axis(sheet.index + 1).set_axis(sheet.iloc[at].tolist(), axis=1).iloc[at + 1 :]


def _text(path: Path, names: Collection[str]) -> pd.DataFrame:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    _check_rows(max(text.count("\n"), text.count("\r")) - TOP, path.name)
    if "\0" in text:
        raise InputError(f"{path.name} is not plain text. The formats that can be read are {', '.join(SUFFIXES)}.")
    lines = re.split(r"\r\n|\r|\n", text[:1_000_000], maxsplit=TOP)[:TOP]
    tops = {
        sep: [next(csv.reader([line], delimiter=sep, skipinitialspace=True)) for line in lines] for sep in SEPARATORS
    }
    found = {sep: _header(rows, names) for sep, rows in tops.items()}
    spaced = found.pop(" ")  # a title has spaces too, so they separate only where nothing else gives a header
    if spaced[0][0] and not any(hits and cells > 1 for (hits, cells), _ in found.values()):
        found[" "] = spaced
    separator = max(found, key=lambda sep: found[sep][0])
    (_, filled), at = found[separator]
    if not filled:
        raise InputError(f"{path.name} is empty.")
    header, width = tops[separator][at], max(map(len, tops[separator][at:])) + 1
    stream = io.BytesIO(
        re.split(r"\r\n|\r|\n", text, maxsplit=at + 1)[at + 1 :][0].encode() if lines[at + 1 :] else b""
    )
    options = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    table = pd.read_csv(stream, sep=separator, names=range(width), **options)
    table.index += at + 2
    if (overflow := (table.iloc[:, len(header) :] != "").any(axis=1)).any():
        raise InputError(
            f"Row {overflow.idxmax()} of {path.name} has more cells than the header. "
            "Is a column's name missing, or is the separator also used inside a value?"
        )
    return table.iloc[:, : len(header)].set_axis(header, axis=1)


def _header(rows: Iterable[Sequence[object]], names: Collection[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most known names and then the most cells: those two counts, and its position."""
    filled = [[cell for cell in row if str(cell).strip()] for row in rows]
    scores = [(len(set(map(key, row)) & set(names)), len(row)) for row in filled] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _without_index(table: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in table.index.names if name is not None and name not in table]
    return table.reset_index(levels) if levels else table


def _with_header(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Tidy the names, and drop the columns that have none."""
    seen: Counter[str] = Counter()
    header = []
    for text in (" ".join(str(column).split()) for column in table.columns):
        seen[text] += 1
        header.append(f"{text} #{seen[text]}" if text and seen[text] > 1 else text)
    if table.empty:
        raise InputError(f"{name} has no rows below its header.")
    table = table.set_axis(header, axis=1)[list(itertools.compress(header, header))]
    table.attrs = {}
    return table


def _check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Analyse it in parts.")


def _check_bytes(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} is larger than {limit / 1e6:,.0f} MB, which is the limit. Drop unused columns.")
