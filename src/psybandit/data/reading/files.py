"""A file, a folder or a DataFrame as one table of uninterpreted cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ...errors import InputError
from ..listing import first_few
from . import folders
from .formats import Tables, read_tables, without_index
from .headers import Sought, refuse_headless, tidy_names, with_given_names
from .limits import check_bytes, check_rows
from .names import key
from .options import Options, ask
from .wide import lengthened

Source: TypeAlias = str | Path | pd.DataFrame

FILE = "file name"  # the column that a folder adds
SHEET = "sheet name"  # the column that several sheets add
LISTED = 50  # names in one line of the report
SHEETS_OFFERED = 6  # as answers to one question


@dataclass
class Loaded:
    """A table of several files or sheets has an index of two levels: the part's name, and the row in it."""

    table: pd.DataFrame
    files: list[str] = field(default_factory=list)  # the relative paths, if it is a folder
    fields: dict[str, str] = field(default_factory=dict)  # the column for each field of the files' names
    lacking: dict[str, str] = field(default_factory=dict)  # for a column, a part that does not have it
    notes: dict[str, str] = field(default_factory=dict)  # for the report

    def add(self, column: str, by_part: Mapping[str, str]) -> None:
        """Add a column that has one value for each file or sheet."""
        index = self.table.index
        self.table[column] = pd.Categorical([by_part[part] for part in index.levels[0]])[index.codes[0]]


def load(source: Source, sought: Sought, options: Options) -> Loaded:
    """Read `source`, going by the `sheet`, `file_names`, `wide` and `ignore` options."""
    if isinstance(source, pd.DataFrame):
        check_rows(len(source), "The table")
        table = without_index(source)
        loaded = Loaded(tidy_names(with_given_names(table, sought, "The table") if sought.given else table))
        name = "The table"
    else:
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        if path.is_dir():
            return _load_folder(path, sought, options)
        loaded = _load_file(path, sought, options.sheet)
        name = path.name
    if loaded.table.empty:
        raise InputError(f"{name} has no rows below its header." if loaded.table.shape[1] else f"{name} is empty.")
    if options.wide:
        loaded.table = lengthened({name: loaded.table}, options)
    if options.file_names and not isinstance(source, pd.DataFrame):
        _add_fields(loaded, folders.named_fields([name], options.file_names), whole=True)
    return loaded


def some(names: Iterable[str]) -> str:
    """A list for the report, cut short if it is long."""
    return first_few(map(repr, names), LISTED)


def _load_file(path: Path, sought: Sought, wanted: Sequence[str]) -> Loaded:
    tables = read_tables(path, sought)
    chosen = {}
    for sheet in _choose_sheets(tables, sought, wanted, path.name):
        table = tables[sheet]
        if sought.given and not table.empty:
            table = with_given_names(table, sought, path.name)
        refuse_headless(table, sought, path.name)
        check_rows(len(table), path.name)
        chosen[sheet] = tidy_names(table)
    if not chosen:
        return Loaded(pd.DataFrame())
    if len(chosen) == 1:
        loaded = Loaded(next(iter(chosen.values())))
    else:
        loaded = _joined(chosen)
        loaded.add(SHEET, {sheet: sheet for sheet in chosen})
    if any(chosen):  # a format with only one table gives it no name
        others = [sheet for sheet in tables if sheet not in chosen]
        loaded.notes["Sheet"] = some(chosen) + (f". Not read: {some(others)}" if others else "")
    return loaded


def _choose_sheets(tables: Tables, sought: Sought, wanted: Sequence[str], file: str) -> list[str]:
    """The sheets that were named, or else the only one that could be the table."""
    if wanted:
        spelling = {sheet.casefold(): sheet for sheet in tables}
        for sheet in wanted:
            if str(sheet).casefold() not in spelling:
                raise InputError(
                    f"{file} has no sheet or table {sheet!r}. It has {some(filter(None, tables)) or 'one'}."
                )
        return [sheet if sheet in tables else spelling[str(sheet).casefold()] for sheet in wanted]
    filled = [sheet for sheet, table in tables.items() if not table.empty] or list(tables)[:1]
    sheets = [sheet for sheet in filled if sought.suits(set(map(key, tables[sheet])))] or filled
    if len(sheets) <= 1:
        return sheets
    option = sought.sheet_option
    answers: dict = {f"it is {sheet!r}": {option: sheet} for sheet in sheets[:SHEETS_OFFERED]}
    if len(sheets) <= LISTED:
        answers = {"each holds a part of it": {option: sheets}} | answers
    raise ask(f"{file} has several sheets or tables that could be the one to read: {some(sheets)}.", answers)


def _load_folder(folder: Path, sought: Sought, options: Options) -> Loaded:
    files, passed_over = folders.list_files(folder, options)
    check_bytes(sum((folder / file).stat().st_size for file in files), str(folder))
    tables = {}
    sheets: dict[str, str] = {}
    rows = 0
    for file in files:
        part = _load_file(folder / file, sought, options.sheet)
        if part.table.index.nlevels > 1:
            part.table = part.table.droplevel(0)
        rows += len(part.table)
        check_rows(rows, str(folder))
        sheets |= part.notes
        if _has_cells(part.table):
            tables[file] = part.table
    if not tables:
        raise InputError(f"The files in {folder} have no rows below their headers.")

    notes = {"Files": f"{len(tables):,} read"} | sheets
    if len(tables) < len(files):
        notes["Empty files"] = some(file for file in files if file not in tables)
    if passed_over:
        notes["Files not read"] = some(passed_over)
    fields = folders.named_fields(list(tables), options.file_names or "*")
    if not any(fields.values()):
        fields = folders.bids_fields(list(tables))
    if options.wide:
        tables = _lengthened_together(tables, fields, options)
    loaded = _joined(tables)
    loaded.files = list(tables)
    loaded.notes = notes
    loaded.add(FILE, {file: Path(file).stem for file in tables})
    _add_fields(loaded, fields)
    return loaded


def _has_cells(table: pd.DataFrame) -> bool:
    return any((table.iloc[:, at].to_numpy(object, na_value="") != "").any() for at in range(table.shape[1]))


def _lengthened_together(tables: Tables, fields: folders.Fields, options: Options) -> Tables:
    """Wide files whose names have the same fields are one part, which is named after the first of them."""
    parts: dict[tuple[str, ...], Tables] = {}
    for file, table in tables.items():
        parts.setdefault(tuple(fields.get(file, {}).values()), {})[file] = table
    return {next(iter(part)): lengthened(part, options) for part in parts.values()}


def _joined(tables: Tables) -> Loaded:
    """One table of several, whose names may differ in letter case and punctuation."""
    spelling: dict[str, str] = {}
    alike = {}
    for part, table in tables.items():
        if len(set(map(key, table))) == table.shape[1]:
            table = table.rename(columns=lambda name: spelling.setdefault(key(name), name))
        alike[part] = table
    joined = pd.concat(alike)
    lacking = {name: part for part, table in alike.items() for name in joined if name not in table}
    return Loaded(joined, lacking=lacking)


def _add_fields(loaded: Loaded, fields: folders.Fields, *, whole: bool = False) -> None:
    """A column for each field of the names. `whole` says that they are all of one file, whatever its sheets."""
    taken = set(map(key, loaded.table))
    for name in next(iter(fields.values()), {}):
        column = f"{name} (file name)" if key(name) in taken else name
        values = {file: found[name] for file, found in fields.items()}
        if whole:
            loaded.table[column] = next(iter(values.values()))
        else:
            loaded.add(column, values)
        loaded.fields[name] = column
