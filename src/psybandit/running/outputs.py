"""Saving a notebook's figures and tables."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from IPython.display import display
from matplotlib.figure import Figure

from ..analysis import plots
from ..data.spreadsheets import write_csv
from . import paths


class Outputs:
    """Figures and tables in the folder `out`, with names that start with `prefix`."""

    digits = 6

    def __init__(self, out: Path, prefix: str, simulated: bool) -> None:
        self.out, self.prefix, self.simulated = out, prefix, simulated
        plots.use_theme()

    def figure(self, figure: Figure | sns.FacetGrid, name: str) -> None:
        """Save a figure and show it."""
        figure = figure if isinstance(figure, Figure) else figure.figure
        if self.simulated:
            plots.stamp(figure, "SIMULATED DATA")
        figure.savefig(self._path("figures", f"{self.prefix}{name}.png"), metadata={"Software": None})
        display(figure)
        plt.close(figure)

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table, and return it to be shown."""
        file = f"{'' if name in paths.HEADLINE_TABLES else self.prefix}{name}.csv"
        write_csv(self._stamped(table), self._path("tables", file), self.digits)
        return table

    def _stamped(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(data="simulated") if self.simulated else table

    def _path(self, folder: str, name: str) -> Path:
        (self.out / folder).mkdir(parents=True, exist_ok=True)
        return self.out / folder / name


def default_folder() -> Path:
    return Path(os.environ.get("PSYBANDIT_RESULTS") or paths.RESULTS)
