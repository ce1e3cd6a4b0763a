"""The executed notebooks as HTML, and an index of everything in a results folder."""

import logging
from pathlib import Path

import jinja2
import nbformat
import pandas as pd
from nbconvert import HTMLExporter

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
BANNER = (
    '<p style="position:sticky;top:0;z-index:9;margin:0;padding:.6em;background:#CC3311;color:white;'
    'text-align:center;font-weight:bold">SIMULATED DATA: these results describe nobody, and no claim is scored.</p>'
)


def write_pages(folder: Path, simulated: bool) -> None:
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
    index = TEMPLATES.get_template("index.html").render(banner=banner, sections=sections, scores=scores)
    (folder / "index.html").write_text(index, encoding="utf-8")
