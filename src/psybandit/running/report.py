"""What the notebook `your_data` needs: a private place for its results, and a safe way to speak of them."""

import html
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display

from ..data.spreadsheets import unlabelled, write_workbook
from ..runtime.store import Store
from .outputs import Outputs, default_folder


class Report(Outputs):
    """Figures, tables and fits all go to `out`. With `simulated`, each figure and table is stamped."""

    digits = 9

    def __init__(self, out: str | Path | None = None, *, simulated: bool = False) -> None:
        super().__init__(Path(out or default_folder() / "your_data"), "", simulated)
        self.store = Store(self.out / "fits")
        plt.rcParams["text.parse_math"] = False  # a $ in a column's name is a $
        pd.set_option("display.float_format", lambda value: f"{value:z.3f}" if abs(value) < 1000 else f"{value:.0f}")
        pd.set_option("display.max_colwidth", None, "display.max_rows", 120)
        if simulated:
            self.say("SIMULATED DATA. These results describe nobody.", "simulated")

    def say(self, text: str, kind: str = "finding") -> None:
        """Show a sentence. Whatever names it holds stay text."""
        display(HTML(f'<p class="{html.escape(kind)} tex2jax_ignore">{html.escape(text)}</p>'))

    def show(self, table: pd.DataFrame, name: str | None = None) -> None:
        """Show a table, and save it if it has a name."""
        shown = self.table(table, name) if name else table
        rows = pd.get_option("display.max_rows")
        small = {name: _p_value for name in shown if re.match(r"[pq](,|$)", str(name))}
        display(HTML(shown.to_html(index=not unlabelled(table), formatters=small, na_rep="", max_rows=rows, border=0)))

    def can(self, supported: object, otherwise: str) -> bool:
        """Whether the data support a section. If not, say why it is skipped."""
        if not supported:
            self.say(f"Skipped: {otherwise}", "skipped")
        return bool(supported)

    def workbook(self, table: pd.DataFrame, name: str) -> None:
        """Save a table for Excel."""
        with self.saving(f"tables/{name}.xlsx") as path:
            write_workbook(self._stamped(table), path)


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
