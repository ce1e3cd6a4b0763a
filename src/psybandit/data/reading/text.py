"""Delimited text as a table of cells."""

import csv
import io
import re

import pandas as pd
from bs4 import UnicodeDammit

from ...errors import InputError
from .headers import TOP, Header, Sought, find_header, with_given_names
from .limits import check_rows

SEPARATORS = (",", ";", "\t", "|", " ")
LINE_END = re.compile(r"\r\n|\r|\n")
TOP_CHARACTERS = 1_000_000
ROW_NAMES = "row names"  # R writes these first, with no name in the header


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(content: bytes, file: str, sought: Sought) -> pd.DataFrame:
    """The rows below the header, as text, indexed by their number in the file."""
    text = decode(content)
    check_rows(_count_lines(text) - TOP, file)
    if "\0" in text:
        raise InputError(f"{file} is not plain text. Save it as CSV, or give it the usual ending for its format.")
    lines = LINE_END.split(text[:TOP_CHARACTERS], maxsplit=TOP)[:TOP]
    tops = {separator: [_split(line, separator) for line in lines] for separator in SEPARATORS}
    separator, header = _choose_separator(tops, sought)
    if not header.filled:
        return pd.DataFrame()

    names = tops[separator][header.position]
    skipped = header.position if sought.given else header.position + 1
    parts = LINE_END.split(text, maxsplit=skipped) if skipped else [text]
    body = parts[skipped] if len(parts) > skipped else ""
    widest = max(map(len, tops[separator][header.position :]))
    table = _parse(body, separator, len(names), widest + 1)
    table.index += skipped + 1
    table = _under_names(table, names, file)
    if not sought.given:
        return table
    return with_given_names(table.iloc[:, : max(len(sought.given), header.filled)], sought, file)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _count_lines(text: str) -> int:
    return max(text.count("\n"), text.count("\r")) + (not text.endswith(("\n", "\r")))


def _choose_separator(tops: dict[str, list[list[str]]], sought: Sought) -> tuple[str, Header]:
    """The one that gives the most known names, then the most rows as wide as the header, then the most columns."""
    headers = {separator: find_header(rows, sought) for separator, rows in tops.items()}

    def merit(separator: str) -> tuple[int, int, int]:
        header = headers[separator]
        widths = [len(row) for row in tops[separator]]
        alike = widths.count(widths[header.position]) if header.filled > 1 else 0
        return header.known, alike, header.filled

    best = max((separator for separator in SEPARATORS if separator != " "), key=merit)
    # A title has spaces too, so they separate only where nothing else gives a header.
    gives_header = any(header.known and header.filled > 1 for mark, header in headers.items() if mark != " ")
    if not gives_header and (headers[" "].known or headers[best].filled <= 1):
        best = " "
    return best, headers[best]


def _parse(body: str, separator: str, named: int, width: int) -> pd.DataFrame:
    """`width` columns of text, of which the header has `named`."""

    def parse(text: str) -> pd.DataFrame:
        as_written = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
        return pd.read_csv(io.BytesIO(text.encode()), sep=separator, names=range(width), **as_written)

    if '"' not in body:
        return parse(body)
    try:
        table = parse(body)
        if len(table) >= _count_lines(body):
            return table
    except pd.errors.ParserError:
        pass  # perhaps a quote that is never closed; any other fault is raised again below
    return parse(_without_stray_quotes(body, separator, named))


def _without_stray_quotes(body: str, separator: str, columns: int) -> str:
    """Make plain text of each quotation mark that would join whole rows into one cell.

    A cell that really spans lines is left alone: its first and last lines are not both whole rows.
    """
    lines = LINE_END.split(body)
    unbalanced = [at for at, line in enumerate(lines) if line.count('"') % 2]
    opening = re.compile(f'(?:^|{re.escape(separator)}) *"(?:[^"]|"")*$')
    stray = []
    position = 0
    while position < len(unbalanced):
        ends = unbalanced[position : position + 2]
        opens = opening.search(lines[ends[0]])
        if opens and all(lines[at].count(separator) >= columns - 1 for at in ends):
            stray.append((ends[0], opens.start()))
        elif opens:
            position += 1  # the next such line closes the cell
        position += 1
    for at, start in stray:
        cells = lines[at][start:].split(separator)
        quoted = ['"' + cell.replace('"', '""') + '"' if cell.lstrip().startswith('"') else cell for cell in cells]
        lines[at] = lines[at][:start] + separator.join(quoted)
    return "\n".join(lines)


def _under_names(table: pd.DataFrame, names: list[str], file: str) -> pd.DataFrame:
    """Put the header over the cells, of which no row may have more."""
    beyond = table.iloc[:, len(names) :] != ""
    overflows = beyond.any(axis=1)
    if not overflows.any():
        return table.iloc[:, : len(names)].set_axis(names, axis=1)
    first = table.iloc[:, 0][lambda cells: cells != ""]
    if beyond.iloc[:, 0][first.index].all() and not beyond.iloc[:, 1:].any(axis=None) and first.is_unique:
        return table.iloc[:, : len(names) + 1].set_axis([ROW_NAMES, *names], axis=1)
    raise InputError(
        f"Row {overflows.idxmax()} of {file} has more cells than the header. "
        "Is a column's name missing, or is the separator also used inside a value?"
    )
