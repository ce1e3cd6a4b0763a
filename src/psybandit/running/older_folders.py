"""Which files in a folder were written by version 0.2.1, which kept no digests of them.

The names come from the notebooks that it executed there. A file is known to be unchanged only if it is no newer than
the run that wrote it. Copying a folder can make every file newer, so the ledger keeps a newer file and does not refuse.
"""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from . import paths
from .notebooks import FLAGS, report_patterns, result_patterns, source_digest

UNFINISHED = ".unfinished/your_data.ipynb"
SAVING = 15  # seconds from a notebook's last cell until papermill has saved it, on a busy machine


def written_by_analyse(folder: Path, record: Path, state: dict[str, Any]) -> dict[str, bool]:
    """Whether each result in `folder` is known to be unchanged. `state` is the content of `record`, in format 1."""
    notebooks = [paths.NOTEBOOKS / "your_data.ipynb", *(folder / name for name in (*state["notebooks"], UNFINISHED))]
    readable = [notebook for notebook in notebooks if notebook.is_file() and source_digest(notebook)]
    patterns = [pattern for notebook in readable for pattern in report_patterns(notebook)]
    # Its list also took in whatever the user saved during a run, so a name must be one that a notebook saves.
    names = set(state["files"]) & set(paths.matching(folder, patterns))
    names.update(paths.matching(folder, [UNFINISHED]))
    if _has_title(folder / "report.html", "psybandit report"):
        names.add("report.html")
    return {name: _modified(folder / name) <= _modified(record) for name in names}


def written_by_run(folder: Path) -> dict[str, bool]:
    """Whether each result in `folder` is known to be unchanged. `psybandit run` kept no list of them."""
    index = folder / "index.html"
    indexed = _modified(index) if _has_title(index, "psybandit results") else 0
    found = {}
    for notebook in folder.glob("notebooks/[0-9][0-9]_*.ipynb"):
        ended = _end_of_run(notebook)
        if ended is None:
            continue
        for name in paths.matching(folder, [*result_patterns(notebook), "tables/scorecard.csv"]):
            if name.startswith("notebooks/"):
                latest = ended + SAVING
            elif name.startswith("html/") or name == "tables/scorecard.csv":
                latest = indexed
            else:
                latest = ended
            found[name] = _modified(folder / name) <= latest
    if indexed:
        found[index.name] = indexed <= max(map(_modified, folder.glob("html/*.html")), default=0) + SAVING
    return found


def _end_of_run(notebook: Path) -> float | None:
    """When `psybandit run` finished this notebook: 0 if it did not finish, and None if it never ran it."""
    try:
        run = json.loads(notebook.read_bytes())["metadata"]["papermill"]
        if not set(FLAGS) <= set(run["parameters"]):
            return None
        return datetime.fromisoformat(run["end_time"]).timestamp() if run.get("end_time") else 0
    except (ValueError, KeyError, TypeError):
        return None


def _has_title(page: Path, title: str) -> bool:
    return page.is_file() and f"<title>{title}</title>".encode() in page.read_bytes()


def _modified(path: Path) -> float:
    return path.stat().st_mtime
