"""Published numbers beside ours. `data/README.md` explains the columns and tolerances of `claims.csv`."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..running import paths

REPRODUCED, DIFFERS, NOT_CHECKABLE = "reproduced", "differs", "not checkable"
COLUMNS = ["paper", "claim", "published", "recomputed", "status", "note"]

Value = float | bool


def read_claims() -> pd.DataFrame:
    return pd.read_csv(paths.CLAIMS, dtype=str, keep_default_na=False, index_col="id")


def agrees(published: str, tolerance: str, value: Value) -> bool:
    if published == "yes":
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"A yes-or-no claim needs True or False, not {value!r}.")
        return bool(value)
    if not math.isfinite(value):
        return False
    if published[0] in "<>":
        return value < float(published[1:]) if published[0] == "<" else value > float(published[1:])
    if tolerance == "verdict":
        return (value < 0.05) == (float(published) < 0.05)
    return abs(value - float(published)) <= float(tolerance) + 1e-12


def judge(values: Mapping[str, Value]) -> pd.DataFrame:
    """A scorecard row for each claim ID in `values`."""
    claims = read_claims()
    if unknown := sorted(set(values) - set(claims.index)):
        raise KeyError(f"{paths.CLAIMS.name} has no claim {unknown}.")
    return _rows(claims.loc[list(values)], values)


def scorecard(records: Path) -> pd.DataFrame:
    """Every claim of the notebooks that have left a record in the folder `records`."""
    claims, files = read_claims(), sorted(records.glob("*.csv"))
    recorded = [pd.read_csv(file, dtype=str, keep_default_na=False, index_col="id") for file in files]
    wanted = claims[claims["notebook"].isin([file.stem for file in files])]
    rows = pd.concat([*recorded, _rows(wanted[wanted["tolerance"] == ""], {})])
    return rows[~rows.index.duplicated()].reindex(wanted.index).dropna()


def _rows(claims: pd.DataFrame, values: Mapping[str, Value]) -> pd.DataFrame:
    rows = []
    for name, claim in claims.iterrows():
        if not claim.tolerance:
            status, note = NOT_CHECKABLE, claim.note
        elif agrees(claim.published, claim.tolerance, values[name]):
            status, note = REPRODUCED, ""
        else:
            status, note = (
                DIFFERS,
                claim.note or "Outside the tolerance in claims.csv; the cause is not known.",
            )
        ours = _text(values[name], claim.published) if name in values else ""
        rows.append((claim.paper, f"{claim.place}: {claim.claim}", claim.published, ours, status, note))
    return pd.DataFrame(rows, claims.index, COLUMNS)


def _text(value: Value, published: str) -> str:
    """One digit more than was published."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return str(value)
    digits = len(published.partition(".")[2]) + 1 if published else 3
    return f"{value:.1e}" if published[:1] == "<" and 0 < value < 10**-digits else f"{value:z.{digits}f}"
