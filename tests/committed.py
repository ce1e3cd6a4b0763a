"""The committed tables, for the tests that tie the prose to them."""

import pandas as pd

from psybandit.running import paths


def table(notebook, name, labels=1, headers=1):
    """The table `name` of the notebook with that number. `labels` columns and `headers` rows name its entries."""
    (stem,) = (path.stem for path in paths.NOTEBOOKS.glob(f"{notebook:02}_*.ipynb"))
    path = paths.TABLES / f"{stem}_{name}.csv"
    return pd.read_csv(path, index_col=list(range(labels)), header=list(range(headers))).sort_index()
