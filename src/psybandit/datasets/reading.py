"""Turn published files into a tidy table, and prove that it is the table that the results rest on."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ..errors import CorruptData
from .sources import Source, fingerprint, locate

ADVICE = "Replace it with the original (see data/README.md), or unset PSYBANDIT_DATA to download it."


def read_verified(source: Source, tidy: Callable[[Path], pd.DataFrame], expected: str) -> pd.DataFrame:
    path = locate(source)
    try:
        table = tidy(path)
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise CorruptData(f"{path} cannot be read ({type(error).__name__}). {ADVICE}") from error
    if (found := fingerprint(table)) != expected:
        raise CorruptData(f"{path} does not hold the published data (fingerprint {found[:12]}). {ADVICE}")
    return table
