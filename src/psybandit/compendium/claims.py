"""Published numbers beside ours. `docs/findings.md` explains the columns, tolerances and caveats of `claims.csv`."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..running import paths

REPRODUCED = "reproduced"
DIFFERS = "differs"
NOT_CHECKABLE = "not checkable"
COLUMNS = ["paper", "claim", "published", "recomputed", "status", "note", "tolerance", "caveat"]
WIDE = "wide"  # the caveat on a tolerance that could hardly fail
WIDE_SHARE = 0.5  # of the published value
UNEXPLAINED = "Outside the tolerance in claims.csv; the cause is not known."
SIGNIFICANT = 0.05
ROUNDING = 1e-12  # so that a value exactly at its tolerance agrees

Value = float | bool


def read_claims() -> pd.DataFrame:
    """Every published claim, as text, by its ID. One with no other `caveat` is marked if its tolerance is wide."""
    claims = _read(paths.CLAIMS)
    tolerance = pd.to_numeric(claims["tolerance"], errors="coerce")
    published = pd.to_numeric(claims["published"], errors="coerce")
    wide = (tolerance > WIDE_SHARE * published.abs()) & (claims["caveat"] == "")
    return claims.assign(caveat=claims["caveat"].mask(wide, WIDE))


def agrees(published: str, tolerance: str, value: Value) -> bool:
    """Whether our `value` reproduces a claim, given that claim's `published` and `tolerance` entries."""
    if published == "yes":
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"A yes-or-no claim needs True or False, not {value!r}.")
        return bool(value)
    if not math.isfinite(value):
        return False
    if published.startswith("<"):
        return value < float(published[1:])
    if published.startswith(">"):
        return value > float(published[1:])
    if tolerance == "verdict":
        return (value < SIGNIFICANT) == (float(published) < SIGNIFICANT)
    return abs(value - float(published)) <= float(tolerance) + ROUNDING


def judge(values: Mapping[str, Value]) -> pd.DataFrame:
    """A scorecard row for each claim ID in `values`."""
    claims = read_claims()
    unknown = sorted(set(values) - set(claims.index))
    if unknown:
        raise KeyError(f"{paths.CLAIMS.name} has no claim {unknown}.")
    return _rows(claims.loc[list(values)], values)


def scorecard(records: Path) -> pd.DataFrame:
    """Every claim of the notebooks that have left a record in the folder `records`."""
    claims = read_claims()
    notebooks = [name for name in claims["notebook"].unique() if (records / f"{name}.csv").exists()]
    wanted = claims[claims["notebook"].isin(notebooks)]
    recorded = [_read(records / f"{name}.csv") for name in sorted(notebooks)]
    not_checkable = _rows(wanted[wanted["tolerance"] == ""], {})
    rows = pd.concat([*recorded, not_checkable])
    rows = rows[~rows.index.duplicated()].reindex(wanted.index)
    return rows.assign(tolerance=wanted["tolerance"], caveat=wanted["caveat"]).dropna()


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, index_col="id")


def _rows(claims: pd.DataFrame, values: Mapping[str, Value]) -> pd.DataFrame:
    rows = []
    for name, claim in claims.iterrows():
        if not claim.tolerance:
            status = NOT_CHECKABLE
        elif agrees(claim.published, claim.tolerance, values[name]):
            status = REPRODUCED
        else:
            status = DIFFERS
        note = {NOT_CHECKABLE: claim.note, REPRODUCED: "", DIFFERS: claim.note or UNEXPLAINED}[status]
        ours = _text(values[name], claim.published) if name in values else ""
        text = f"{claim.place}: {claim.claim}"
        rows.append((claim.paper, text, claim.published, ours, status, note, claim.tolerance, claim.caveat))
    return pd.DataFrame(rows, claims.index, COLUMNS)


def _text(value: Value, published: str) -> str:
    """`value` with one digit more than was published."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return str(value)
    decimals = published.partition(".")[2]
    digits = len(decimals) + 1 if published else 3
    if published.startswith("<") and 0 < value < 10**-digits:
        return f"{value:.1e}"
    return f"{value:z.{digits}f}"
