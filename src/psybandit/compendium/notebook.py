"""What every notebook needs from its run: its data, its store, and a place for figures, tables and claims."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from IPython.display import Markdown, display

from .. import tasks
from ..running import paths
from ..running.outputs import Outputs, default_folder
from ..runtime.store import REFIT_SINCE, Store
from . import claims, cohorts, datasets

SIMULATED = (
    "**SIMULATED DATA.** Everything computed on this page comes from a small simulated cohort and describes nobody. "
    "The text and headings speak of the published data. No claim is scored."
)
NOT_SCORED = Markdown("*These are not the published data, so no claim is scored.*")


class Notebook(Outputs):
    """`data` is "published", "simulated", your own trials table, or a pair of that and your table of people.
    `refit` is "none", "fits" or "all".

    Results go to `out`, else to `PSYBANDIT_RESULTS`, else to the folder `results`. Your own data need an `out`.
    """

    def __init__(
        self,
        name: str,
        *,
        data: str | pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame] = "published",
        out: str | None = None,
        refit: str = "none",
    ) -> None:
        data, self._people = data if isinstance(data, tuple) else (data, None)
        self._own: pd.DataFrame | None = data if isinstance(data, pd.DataFrame) else None
        kind = data if self._own is None else "own"
        if self._own is None and kind not in ("published", "simulated"):
            raise ValueError(f'data must be "published", "simulated" or a trials table, not {data!r}.')
        if kind == "own" and not out:
            raise ValueError("Set `out` to a folder for the results of your own data.")
        super().__init__(paths.results_folder(Path(out or default_folder()), kind), f"{name}_", kind == "simulated")
        self.name, self.published = name, kind == "published"
        self.quick = self.simulated  # training is cut short
        since = float(os.environ.get(REFIT_SINCE) or time.time())
        self.store = Store(self.out / "fits", paths.FITS if self.published else None, refit, since)
        self._claims: dict[str, claims.Value] = {}
        pd.set_option("display.float_format", _rounded, "display.max_rows", 200, "display.max_columns", 40)
        pd.set_option("display.width", 250, "display.max_colwidth", 250)
        if self.simulated:
            display(Markdown(SIMULATED))

    def load(self, dataset: str) -> pd.DataFrame:
        """The table of that name in `psybandit.datasets`, or its simulated stand-in.

        Your own trials stand in for either paper's, with one `group` if they have none, and an estimated schedule
        if they have none. Without a table of your people, the papers' stand in, with IDs that cannot match yours.
        """
        if self._own is None:
            return getattr(cohorts if self.simulated else datasets, dataset)()
        if dataset in ("dezfouli2019_people", "yan2025_followup_people") and self._people is not None:
            return self._people.copy()
        if dataset.endswith("_people"):
            people = getattr(datasets, dataset)()
            return people.assign(subject=f"{dataset} " + people["subject"])
        task = tasks.replay(self._own)
        trials = self._own.assign(**task.drop(columns=self._own.columns, errors="ignore"))
        return trials.assign(group=pd.Series(trials.get("group", "Everyone"), trials.index, "category"))

    def claims(self, values: Mapping[str, claims.Value]) -> pd.DataFrame | Markdown:
        """Record our values of claims in `data/claims.csv`, and return them beside the published ones."""
        if self._own is not None:
            return NOT_SCORED
        judged = claims.judge(values)
        if self.simulated:
            return NOT_SCORED
        self._claims |= values
        claims.judge(self._claims).to_csv(self._path("claims", f"{self.name}.csv"))
        shown = judged.set_index("claim").drop(columns="paper")
        return shown if shown["note"].any() else shown.drop(columns="note")

    def effects(self, name: str, table: pd.DataFrame) -> pd.DataFrame | Markdown:
        """`claims` for a table whose cells have the IDs `name.row.column`. Cells that match no claim are left out."""
        if self._own is not None:
            return NOT_SCORED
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
        if not self.published:
            return listed.assign(recomputed="", status="not scored", note="")
        ours = claims.scorecard(self.out / "claims")
        if len(ours) < len(listed):
            committed = pd.read_csv(paths.TABLES / "scorecard.csv", dtype=str, keep_default_na=False)
            ours = ours.combine_first(committed.set_axis(listed.index))
        return listed.join(ours[["recomputed", "status", "note"]])


def _rounded(value: float) -> str:
    """Few enough digits that every processor prints the same."""
    return f"{value:z.4f}" if abs(value) < 10 else f"{value:.2f}" if abs(value) < 1000 else f"{value:.1f}"
