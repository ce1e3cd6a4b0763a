"""Executed notebooks as HTML: a results folder with its index, and the report on a user's study."""

import logging
from collections.abc import Sequence
from pathlib import Path

import jinja2
import mistune
import nbformat
import pandas as pd

from . import paths

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
BANNER = (
    '<p style="position:sticky;top:0;z-index:9;margin:0;padding:.6em;background:#CC3311;color:white;'
    'text-align:center;font-weight:bold">SIMULATED DATA: these results describe nobody, and no claim is scored.</p>'
)


def write_pages(folder: Path, simulated: bool) -> None:
    from nbconvert import HTMLExporter  # slow to import, and a report does without it

    exporter, banner, sections = HTMLExporter(), BANNER if simulated else "", []
    exporter.log.setLevel(logging.ERROR)
    (folder / "html").mkdir(exist_ok=True)
    for path in sorted((folder / "notebooks").glob("*.ipynb")):
        notebook, page = nbformat.read(path, 4), folder / "html" / f"{path.stem}.html"
        if notebook.metadata.papermill.get("end_time") is None or notebook.metadata.papermill.get("exception"):
            continue
        if not page.exists():
            html = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})[0]
            page.write_text(html.replace("<main>", f"{banner}<main>", 1), encoding="utf-8")
        files = {kind: sorted((folder / kind).glob(f"{path.stem}_*")) for kind in ("figures", "tables")}
        sections.append({"name": path.stem, "title": notebook.cells[0].source.splitlines()[0].lstrip("# "), **files})
    scorecard = folder / "tables" / "scorecard.csv"
    scores = pd.read_csv(scorecard, dtype=str, keep_default_na=False) if scorecard.exists() else None
    headlines = [name for name in paths.HEADLINE_TABLES if (folder / "tables" / f"{name}.csv").exists()]
    index = TEMPLATES.get_template("index.html").render(
        banner=banner, sections=sections, scores=scores, headlines=headlines
    )
    (folder / "index.html").write_text(index, encoding="utf-8")


def report_page(notebook: nbformat.NotebookNode, files: Sequence[str]) -> str:
    """The text, tables and figures without the code, in one file that loads nothing and runs nothing."""
    markdown = mistune.create_markdown(escape=True, plugins=["table"])
    blocks: list[dict[str, object]] = []
    headings: list[str] = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "notebook-only" not in cell.metadata.get("tags", []):
            if opens := cell.source.startswith("## "):
                headings.append(cell.source.splitlines()[0][3:])
            blocks.append({"html": markdown(cell.source), "anchor": opens and len(headings)})
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "image/png" in data:
                blocks.append({"image": data["image/png"].strip(), "section": headings[-1]})
            elif "text/html" in data:
                blocks.append({"html": data["text/html"]})
    return TEMPLATES.get_template("report.html").render(blocks=blocks, headings=headings, files=files)
