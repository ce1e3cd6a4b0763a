"""The `events.tsv` files of a BIDS folder, with regressors added."""

from pathlib import Path

import pandas as pd

from .files import Source
from .folders import is_bids
from .headers import Sought
from .names import USUAL, usual
from .text import read_text

NOT_AVAILABLE = "n/a"


def events_with_regressors(source: Source, trials: pd.DataFrame, regressors: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each events file with all of its own rows and columns, as text, and the regressors beside its trials.

    Args:
        source: The folder that `trials` were read from.
        trials: The result of `read_trials`.
        regressors: The columns to add, with the index of `trials` or of a part of it. Columns that `trials` has
            too are left out, and one whose name a file already uses gets the ending `_model`.

    Returns:
        A table for each file, by its path relative to the folder. There are none unless it is a BIDS folder.
    """
    if "file_path" not in trials or isinstance(source, pd.DataFrame):
        return {}
    added = regressors.drop(columns=trials.columns, errors="ignore")
    places = trials.loc[added.index, ["file_path", "file_row"]]
    sought = Sought(usual(*USUAL) | {"onset", "duration"}, suits=bool)
    tables = {}
    for file, rows in places.groupby("file_path", observed=True):
        if is_bids(file):
            events = read_text((Path(source).expanduser() / file).read_bytes(), file, sought)
            events = events[(events != "").any(axis=1)]
            values = added.loc[rows.index].set_axis(rows["file_row"])
            tables[file] = events.join(values, suffixes=("", "_model")).reset_index(drop=True)
    return tables


def write_events(table: pd.DataFrame, path: Path) -> None:
    """Write a table as BIDS asks: with tabs, and `n/a` for an empty cell. Its folder is made if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"na_rep": NOT_AVAILABLE, "float_format": "%.6g", "lineterminator": "\n"}
    table.mask(table.eq("")).to_csv(path, sep="\t", index=False, **options)
