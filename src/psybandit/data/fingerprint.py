"""Telling whether two tables hold the same values."""

import hashlib

import pandas as pd


def fingerprint(table: pd.DataFrame) -> str:
    """A digest of a tidy table's values, whatever their dtypes or the version of pandas."""
    digest = hashlib.sha256()
    for name, column in table.items():
        digest.update(str(name).encode())
        if pd.api.types.is_numeric_dtype(column):
            digest.update((column.astype(float).fillna(-1e300).to_numpy().round(8) + 0.0).astype("<f8").tobytes())
        else:
            digest.update("\n".join(map(str, column)).encode())
    return digest.hexdigest()
