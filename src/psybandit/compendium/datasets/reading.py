"""Turn published files into a tidy table, and prove that it is the table that the results rest on."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ...data.fingerprint import fingerprint
from ...errors import CorruptData
from .sources import Source, cache, download, locate

ADVICE = "Delete it to have it downloaded, or replace it with the original (see data/README.md)."

Tidy = Callable[[Path], pd.DataFrame]


def read_verified(source: Source, tidy: Tidy, expected: str) -> pd.DataFrame:
    """A download that could identify people is deleted at once, and only its tidy table is cached."""
    if not source.identifying or os.environ.get("PSYBANDIT_DATA"):
        return _verified(locate(source), tidy, expected)
    kept = cache() / f"{Path(source.name).stem}-{expected[:12]}.csv"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            _verified(download(source, Path(folder)), tidy, expected).to_csv(Path(folder, kept.name), index=False)
            Path(folder, kept.name).replace(kept)
    return _verified(kept, pd.read_csv, expected)


def _verified(path: Path, tidy: Tidy, expected: str) -> pd.DataFrame:
    try:
        table = tidy(path)
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise CorruptData(f"{path} cannot be read ({type(error).__name__}). {ADVICE}") from error
    if fingerprint(table) != expected:
        raise CorruptData(f"{path} does not hold the published data. {ADVICE}")
    return table
