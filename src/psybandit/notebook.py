"""What every notebook needs from its run: its data, its store, and a place for figures, tables and claims."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from . import claims, cohorts, datasets, layout, plots
from .store import REFIT_SINCE, Store

SIMULATED = (
    "**SIMULATED DATA.** Everything computed on this page comes from a small simulated cohort and describes nobody. "
    "The text and headings speak of the published data. No claim is scored."
)


class Notebook:
    """`data` is "published" or "simulated", and `refit` is "none", "fits" or "all".

    Results go to `out`, else to `PSYBANDIT_RESULTS`, else to the checkout's `results` folder.
    """

    def __init__(self, name: str, *, data: str = "published", out: str | None = None, refit: str = "none") -> None:
        if data not in ("published", "simulated"):
            raise ValueError(f'data must be "published" or "simulated", not {data!r}.')
        self.name, self.simulated = name, data == "simulated"
        self.out = layout.results_folder(Path(out or os.environ.get("PSYBANDIT_RESULTS") or layout.RESULTS), data)
        since = float(os.environ.get(REFIT_SINCE) or time.time())
        self.store = Store(self.out / "fits", None if self.simulated else layout.FITS, refit, since)
        self._claims: dict[str, claims.Value] = {}
        plots.use_theme()
        pd.set_option("display.float_format", _rounded, "display.max_rows", 200, "display.max_columns", 40)
        pd.set_option("display.width", 250, "display.max_colwidth", 250)
        if self.simulated:
            display(Markdown(SIMULATED))

    def load(self, dataset: str) -> pd.DataFrame:
        """The table of that name in `psybandit.datasets`, or its simulated stand-in."""
        return getattr(cohorts if self.simulated else datasets, dataset)()

    def figure(self, figure: Figure | sns.FacetGrid, name: str) -> None:
        """Save a figure and show it."""
        figure = figure if isinstance(figure, Figure) else figure.figure
        if self.simulated:
            plots.stamp(figure, "SIMULATED DATA")
        figure.savefig(self._path("figures", f"{self.name}_{name}.png"), metadata={"Software": None})
        display(figure)
        plt.close(figure)

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table, and return it to be shown."""
        saved = table.assign(data="simulated") if self.simulated else table
        labelled = not isinstance(table.index, pd.RangeIndex)
        saved.to_csv(self._path("tables", f"{self.name}_{name}.csv"), index=labelled, float_format="%.6g")
        return table

    def claims(self, values: Mapping[str, claims.Value]) -> pd.DataFrame | Markdown:
        """Record our values of claims in `data/claims.csv`, and return them beside the published ones."""
        judged = claims.judge(values)
        if self.simulated:
            return Markdown("*Simulated data: no claim is scored.*")
        self._claims |= values
        claims.judge(self._claims).to_csv(self._path("claims", f"{self.name}.csv"))
        shown = judged.set_index("claim").drop(columns="paper")
        return shown if shown["note"].any() else shown.drop(columns="note")

    def effects(self, name: str, table: pd.DataFrame) -> pd.DataFrame | Markdown:
        """`claims` for a table whose cells have the IDs `name.row.column`. Cells that match no claim are left out."""
        known = claims.read_claims().index
        rows = (".".join(map(str, row if isinstance(row, tuple) else [row])) for row in table.index)
        cells = zip(rows, table.to_dict("records"), strict=True)
        values = {f"{name}.{row}.{column}": value for row, record in cells for column, value in record.items()}
        if not (matched := {key: value for key, value in values.items() if key in known}):
            raise KeyError(f"No claim has an ID such as {next(iter(values))!r}.")
        return self.claims(matched)

    def scorecard(self) -> pd.DataFrame:
        """Every claim. A notebook that has not run into this folder is represented by the committed scorecard."""
        listed = claims.read_claims()[["paper", "notebook", "place", "claim", "published"]]
        if self.simulated:
            return listed.assign(recomputed="", status="not scored", note="")
        ours = claims.scorecard(self.out / "claims")
        if len(ours) < len(listed):
            committed = pd.read_csv(layout.TABLES / "scorecard.csv", dtype=str, keep_default_na=False)
            ours = ours.combine_first(committed.set_axis(listed.index))
        return listed.join(ours[["recomputed", "status", "note"]])

    def _path(self, folder: str, name: str) -> Path:
        (self.out / folder).mkdir(parents=True, exist_ok=True)
        return self.out / folder / name


def _rounded(value: float) -> str:
    """Few enough digits that every processor prints the same."""
    return f"{value:z.4f}" if abs(value) < 10 else f"{value:.2f}" if abs(value) < 1000 else f"{value:.1f}"
