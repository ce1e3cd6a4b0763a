"""The executed notebook `your_data` as one page: its text, tables and figures, without the code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
import mistune

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
MARK = "psybandit"  # the key, in an output's metadata, under which `Report` leaves notes for the page
FIRST = "first-on-page"  # the tag of a heading whose section is computed last and read first
HIDDEN = "notebook-only"  # the tag of a cell that the page leaves out


@dataclass
class Section:
    """A heading, and everything up to the next one."""

    title: str
    level: int
    first: bool = False
    skipped: str = ""  # the reason, which then stands in place of the blocks
    blocks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        return anchor(self.title)


def anchor(heading: str) -> str:
    """The ID that Jupyter gives a heading, so that one link works in the notebook and on the page."""
    return heading.replace(" ", "-")


def report_page(cells: Sequence[Mapping[str, Any]], files: Sequence[str]) -> str:
    """The report as one HTML file that loads nothing and runs nothing.

    Args:
        cells: those of the executed notebook.
        files: the paths of its figures and tables, relative to the page.
    """
    opening, *sections = _sections(cells)
    sections = sorted(_without_parts_of_skipped(sections), key=lambda section: not section.first)
    return TEMPLATES.get_template("report_page.html").render(opening=opening, sections=sections, files=files)


def _sections(cells: Sequence[Mapping[str, Any]]) -> list[Section]:
    """The first holds the title, and whatever comes before the first section."""
    markdown = mistune.create_markdown(escape=True, plugins=["table"])
    sections = [Section("Report", level=1)]
    for cell in cells:
        tags = cell["metadata"].get("tags", [])
        if HIDDEN in tags:
            continue
        if cell["cell_type"] == "markdown":
            text = "".join(cell["source"])
            if text.startswith("#"):
                heading, _, text = text.partition("\n")
                hashes, _, title = heading.partition(" ")
                if len(hashes) == 1:
                    sections[0].title = title
                else:
                    sections.append(Section(title, len(hashes), first=FIRST in tags))
            sections[-1].blocks.append({"html": markdown(text)})
        for output in cell.get("outputs", []):
            notes = output.get("metadata", {}).get(MARK, {})
            sections[0].title = notes.get("study", sections[0].title)
            sections[-1].skipped = notes.get("skipped", sections[-1].skipped)
            data = output.get("data", {})
            if "image/png" in data:
                sections[-1].blocks.append({"image": "".join(data["image/png"]).strip(), **notes})
            elif "text/html" in data:
                sections[-1].blocks.append({"html": "".join(data["text/html"])})
    return sections


def _without_parts_of_skipped(sections: Sequence[Section]) -> Iterator[Section]:
    parent_is_skipped = False
    for section in sections:
        if section.level == 2:
            parent_is_skipped = bool(section.skipped)
        if section.level == 2 or not parent_is_skipped:
            yield section
