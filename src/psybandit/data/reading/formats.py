"""The tables in one file, whatever its format. Each is indexed by the row numbers that a user would see."""

import json
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from . import names
from .headers import TOP, Sought, find_header
from .limits import check_bytes, check_rows
from .text import decode, read_text

Tables = dict[str, pd.DataFrame]  # by the name of the sheet or variable, which is "" if the format has only one

TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LABELLED = names.usual("group", "session") | {"condition"}  # where SPSS's labels say more than its codes
LONGEST_LIST = 10  # in a JSON cell, to be spread over columns


def read_tables(path: Path, sought: Sought) -> Tables:
    """Every table in the file. An unknown ending is taken for delimited text."""
    reader = READERS.get(path.suffix.lower(), _text)
    size = path.stat().st_size
    check_bytes(size, path.name, packed=reader not in (_text, _parquet))
    if not size:
        return {}
    try:
        return reader(path, sought)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise InputError(f"{path.name} cannot be read as a table: {str(error).strip()}") from error


def without_index(table: pd.DataFrame) -> pd.DataFrame:
    """Make columns of the index levels that have names."""
    levels = [name for name in table.index.names if name is not None and name not in table]
    return table.reset_index(levels) if levels else table


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(range(1, len(table) + 1))


def _text(path: Path, sought: Sought) -> Tables:
    return {"": read_text(path.read_bytes(), path.name, sought)}


def _zip(path: Path, sought: Sought) -> Tables:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.lower().endswith(TEXT)]
        members = [member for member in members if not Path(member.filename).name.startswith(".")]
        if len(members) != 1:
            raise InputError(f"{path.name} holds {len(members)} text tables, not one. Unpack it, and name the folder.")
        check_bytes(members[0].file_size, path.name)
        return {"": read_text(archive.read(members[0]), path.name, sought)}


def _parquet(path: Path, _: Sought) -> Tables:
    from pyarrow import parquet

    check_rows(parquet.read_metadata(path).num_rows, path.name)
    return {"": _numbered(without_index(pd.read_parquet(path)))}


def _workbook(path: Path, sought: Sought) -> Tables:
    book = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False, engine="calamine")
    tables = {}
    for name, sheet in book.items():
        header = find_header(sheet.head(TOP).to_numpy().tolist(), sought)
        if not header.filled:
            continue
        rows = _numbered(sheet).iloc[header.position :]
        if sought.given:
            tables[name] = rows.loc[:, (rows != "").any().cummax()]  # from the first column that has anything
        else:
            tables[name] = rows.iloc[1:].set_axis(rows.iloc[0].tolist(), axis=1)
    return tables


def _spss(path: Path, _: Sought) -> Tables:
    import pyreadstat

    table, about = pyreadstat.read_sav(str(path))
    for column, labels in about.variable_value_labels.items():
        if names.key(column) in LABELLED:
            table[column] = table[column].astype(object).replace(labels)
    return {"": _numbered(table)}


def _r(path: Path, _: Sought) -> Tables:
    import rdata

    # Data frames are left as mappings, since rdata cannot build one that has a matrix for a column.
    factors: dict = {"factor": rdata.conversion.DEFAULT_CLASS_MAP["factor"]}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # one for each class that is left so
        if path.suffix.lower() == ".rds":
            return _from_variables({"": rdata.read_rds(path, constructor_dict=factors)})
        return _from_variables(rdata.read_rda(path, constructor_dict=factors))


def _matlab(path: Path, _: Sought) -> Tables:
    import matio

    return _from_variables(matio.load_from_mat(path))


def _from_variables(variables: Mapping[str, Any]) -> Tables:
    """The variables that are tables, matrices of numbers, or mappings of equally long columns."""
    tables = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            columns = {str(label): _as_column(column) for label, column in value.items()}
            if len({len(column) for column in columns.values()}) == 1:
                tables[str(name)] = _numbered(pd.DataFrame(columns))
        elif isinstance(value, pd.DataFrame):
            tables[str(name)] = _numbered(without_index(value))
        elif isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "fiub":
            tables[str(name)] = _numbered(pd.DataFrame(value))
    return tables


def _as_column(values: Any) -> pd.Series:
    column = pd.Series(values.ravel() if isinstance(values, np.ndarray) else values)
    return column.mask(column.isna())  # R's NA is a kind of NaN that makes NumPy warn


def _json(path: Path, _: Sought) -> Tables:
    """A list of records, or an object that holds such lists or is itself a set of columns."""
    content = json.loads(decode(path.read_bytes()))
    if isinstance(content, list):
        return {"": _from_records(content)}
    lists = {name: value for name, value in content.items() if isinstance(value, list) and value}
    shared = {name: value for name, value in content.items() if not isinstance(value, list | dict)}
    records = {name: value for name, value in lists.items() if isinstance(value[0], dict)}
    if records:
        return {name: _from_records([shared | record for record in rows]) for name, rows in records.items()}
    return {"": _numbered(pd.DataFrame(shared | lists if lists else content))}


def _json_lines(path: Path, _: Sought) -> Tables:
    lines = decode(path.read_bytes()).split("\n")
    return {"": _from_records([json.loads(line) for line in lines if line.strip()])}


def _from_records(records: list) -> pd.DataFrame:
    """Nested objects become columns such as `response.key`, and short lists `shown.0`, `shown.1`."""
    if records and all(isinstance(part, list) for part in records):  # a list for each participant
        records = [record for part in records for record in part]
    return _numbered(pd.json_normalize([_spread(record) for record in records]))


def _spread(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _spread(item) for name, item in value.items()}
    if isinstance(value, list):
        return _spread(dict(enumerate(value))) if len(value) <= LONGEST_LIST else json.dumps(value)
    return value


READERS: dict[str, Callable[[Path, Sought], Tables]] = {
    **dict.fromkeys(TEXT, _text),
    **dict.fromkeys(WORKBOOKS, _workbook),
    **dict.fromkeys((".sav", ".zsav"), _spss),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _r),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    ".mat": _matlab,
    ".parquet": _parquet,
    ".zip": _zip,
}
