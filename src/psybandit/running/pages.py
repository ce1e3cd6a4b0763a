"""A results folder as HTML: a page for each executed notebook, and an index."""

import logging
from collections.abc import Mapping
from pathlib import PurePosixPath

import jinja2
import nbformat
import pandas as pd

from .ledger import Ledger
from .notebooks import HEADLINE_TABLES

INDEX = "index.html"
SCORECARD_TABLE = "tables/scorecard.csv"
TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
BANNER = (
    '<p style="position:sticky;top:0;z-index:9;margin:0;padding:.6em;background:#CC3311;color:white;'
    'text-align:center;font-weight:bold">SIMULATED DATA: these results describe nobody, and no claim is scored.</p>'
)


def write_pages(ledger: Ledger, simulated: bool, left_out: Mapping[str, str]) -> None:
    """Write the index, and the page of each finished notebook that has none.

    Args:
        ledger: Of the results folder. Only the files that it records are shown.
        simulated: Whether every page gets a banner that says so.
        left_out: The reason why each of these notebooks was not run.
    """
    banner = BANNER if simulated else ""
    files = [PurePosixPath(name) for name in sorted(ledger.entries()) if (ledger.folder / name).is_file()]
    sections = []
    for file in (file for file in files if file.match("notebooks/*.ipynb")):
        notebook = nbformat.read(ledger.folder / file, 4)
        run = notebook.metadata.get("papermill", {})
        if not run.get("end_time") or run.get("exception"):
            continue
        page = f"html/{file.stem}.html"
        if not (ledger.folder / page).exists():
            ledger.write_text(page, _as_html(notebook, file.stem).replace("<main>", f"{banner}<main>", 1))
        title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
        figures = [figure for figure in files if figure.match(f"figures/{file.stem}_*")]
        tables = [table for table in files if table.match(f"tables/{file.stem}_*")]
        sections.append({"name": file.stem, "title": title, "figures": figures, "tables": tables})

    scorecard = ledger.folder / SCORECARD_TABLE
    index = TEMPLATES.get_template(INDEX).render(
        banner=banner,
        sections=sections,
        left_out=left_out,
        scores=pd.read_csv(scorecard, dtype=str, keep_default_na=False) if scorecard.exists() else None,
        headlines=[name for name in HEADLINE_TABLES if PurePosixPath(f"tables/{name}.csv") in files],
    )
    ledger.write_text(INDEX, index)


def _as_html(notebook: nbformat.NotebookNode, name: str) -> str:
    from nbconvert import HTMLExporter  # slow to import, and a run that is refused does without it

    exporter = HTMLExporter()
    exporter.log.setLevel(logging.ERROR)
    return exporter.from_notebook_node(notebook, {"metadata": {"name": name}})[0]
