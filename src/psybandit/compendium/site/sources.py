"""The source of every page of the site."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ...running import paths
from ...running.ledger import Ledger
from ...running.notebooks import read_cells
from . import api, layout
from .chapters import Chapter, finished
from .layout import Page
from .markup import render
from .privacy import without_paths

CONCLUSIONS_TABLE = "tables/14_scorecard_conclusions.csv"


def pages(ledger: Ledger, simulated: bool, left_out: Mapping[str, str]) -> list[Page]:
    """All the pages for the results in the folder of `ledger`. The arguments are those of `write_site`."""
    chapters = finished(ledger)
    not_run = _not_run(chapters)
    reasons = {stem: without_paths(reason, [ledger.folder]) for stem, reason in left_out.items()}
    manual = _manual()
    results = [
        _from_template(layout.SCORECARD, "scorecard.md", **_scores(ledger, simulated)),
        _from_template(layout.FIGURES, "figures.md", chapters=chapters),
    ]
    reference = api.pages()

    parts = defaultdict(list)
    parts["Overview"] = [page.name for page in results] + ([layout.NOT_RUN] if not_run else [])
    for chapter in chapters:
        parts[layout.part_of(chapter.stem)].append(layout.notebook_page(chapter.stem))
    parts["Manual"] = [page.name for page in (*manual, *reference[:1])]

    about = {"simulated": simulated, "not_run": not_run, "left_out": reasons}
    front = _from_template(layout.FRONT, "front.md", readme=readme_sections(), chapters=chapters, parts=parts, **about)
    missing = [_from_template(layout.NOT_RUN, "not-run.md", **about)] if not_run else []
    return [front, *(chapter.page() for chapter in chapters), *results, *missing, *manual, *reference]


def readme_sections() -> dict[str, str]:
    """The text under each heading of the README. That of "opening" runs from its title to its first block of code."""
    readme = paths.ROOT / layout.README
    text = readme.read_text(encoding="utf-8") if readme.is_file() else ""
    opening, *rest = re.split(r"(?m)^## (.*)\n", text)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    return sections | {"opening": opening.partition("\n")[2].partition("```")[0]}


def _from_template(name: str, template: str, **values: object) -> Page:
    text = render(template, **values)
    return Page(name, layout.title_of(text), text)


def _manual() -> list[Page]:
    """In the order in which the README lists them. The others follow."""
    names = layout.manual()
    listed = re.findall(r"\]\(([^)#]+)", readme_sections().get("Documentation", ""))
    found = []
    for origin in dict.fromkeys([*listed, *names]):
        if origin in names:
            text = (paths.ROOT / origin).read_text(encoding="utf-8")
            found.append(Page(names[origin], layout.title_of(text), text, origin))
    return found


def _not_run(chapters: list[Chapter]) -> dict[str, str]:
    """The title of each numbered notebook that has no page."""
    shown = {chapter.stem for chapter in chapters}
    titles = {}
    for path in sorted(paths.NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")):
        if path.stem not in shown:
            first_cell = read_cells(path)[0]
            titles[path.stem] = layout.title_of("".join(first_cell["source"]))
    return titles


def _scores(ledger: Ledger, simulated: bool) -> dict[str, object]:
    if simulated:
        return {"simulated": True}
    return {
        "simulated": False,
        "conclusions": _rows(ledger, CONCLUSIONS_TABLE, ["paper", "conclusion"]),
        "claims": _rows(ledger, layout.SCORECARD_TABLE, ["paper", "claim"]),
    }


def _rows(ledger: Ledger, name: str, key: list[str]) -> list[dict[str, str]]:
    """The rows of the committed table `name`, each replaced by that with the same `key` in this folder, if any."""
    files = {"committed": paths.TABLES / Path(name).name}
    if name in ledger.entries():
        files["this folder"] = ledger.folder / name
    rows: dict[tuple[object, ...], dict[str, str]] = {}
    for source, file in files.items():
        if file.is_file():
            table = pd.read_csv(file, dtype=str, keep_default_na=False).assign(source=source)
            repeat = table.groupby(key).cumcount()  # tells apart rows with the same words
            labels = table[key].assign(repeat=repeat).itertuples(index=False)
            rows.update(zip(labels, table.to_dict("records"), strict=True))
    return list(rows.values())
