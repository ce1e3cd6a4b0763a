"""`psybandit analyse`: run the notebook `your_data` on a user's files, and keep everything in their folder."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from filelock import FileLock, Timeout

from ..data.reading.study import read_study
from ..errors import InputError, RunError
from . import paths
from .execute import Job, execute
from .pages import report_page
from .parameters import check_parameters, parameter_names

NAME = "your_data"
STATE = ".psybandit.json"  # the notebooks' digests, and the last run's figures and tables
FORMAT = 1
KINDS = ("figures", "tables")


def analyse(
    trials: Path, symptoms: Path | None, out: Path, columns: Mapping[str, Any], settings: Mapping[str, Any]
) -> Path:
    """`columns` are keywords of `read_study`, and `settings` are the notebook's other parameters."""
    template, out = paths.NOTEBOOKS / f"{NAME}.ipynb", out.resolve()
    files = {"trials_file": trials, "symptoms_file": symptoms, "out": out}
    check_parameters(settings, parameter_names(template) - {*files, *columns})
    for path in (path.resolve() for path in (trials, symptoms) if path):
        if any(path.is_relative_to(out / kind) for kind in KINDS):
            raise InputError(f"{path} is where the results would be written. Choose another --out.")
    for topic, text in read_study(trials, symptoms, **columns).reading.items():  # fails before anything is written
        print(f"{topic}: {text}")

    if not out.exists():
        out.mkdir(parents=True)
        (out / ".gitignore").write_text("# Results about people stay out of version control.\n*\n")
    parameters = {name: path and str(path.resolve()) for name, path in files.items()} | {**columns, **settings}
    try:
        with FileLock(out / ".lock", timeout=0):
            return _run(template, out, parameters)
    except Timeout:
        raise RunError(f"Another analysis is writing to {out}. Wait for it, or choose another --out.") from None


def _run(template: Path, out: Path, parameters: Mapping[str, Any]) -> Path:
    state = json.loads((out / STATE).read_text()) if (out / STATE).exists() else {"notebooks": {}, "files": []}
    if state.get("format", FORMAT) != FORMAT:
        raise RunError(f"{out} was written by a newer psybandit. Upgrade it, or choose another --out.")
    before, unfinished = _results(out), out / ".unfinished" / template.name
    try:
        execute([Job(template, unfinished, parameters)], 1, {})
    finally:  # what a failed run wrote is also for the next one to replace
        written = [name for name, time in _results(out).items() if before.get(name) != time]
        _replace(out / STATE, json.dumps(state | {"format": FORMAT, "files": sorted({*state["files"], *written})}))
    for stale in set(state["files"]) & set(before) - set(written):
        (out / stale).unlink()

    names = (f"{NAME}{f'_{number}' if number > 1 else ''}.ipynb" for number in itertools.count(1))
    name = next(n for n in names if not (out / n).exists() or _digest(out / n) == state["notebooks"].get(n, ""))
    if name != template.name:
        print(f"{template.name} has been edited, so it is kept. This run's notebook is {name}.")
    _replace(out / "report.html", report_page(nbformat.read(unfinished, 4), sorted(written)))
    notebooks = state["notebooks"] | {name: _digest(unfinished)}
    unfinished.replace(out / name)
    shutil.rmtree(unfinished.parent)
    _replace(out / STATE, json.dumps({"format": FORMAT, "notebooks": notebooks, "files": written}, indent=1))
    return out / "report.html"


def _results(out: Path) -> dict[str, int]:
    return {f"{kind}/{path.name}": path.stat().st_mtime_ns for kind in KINDS for path in (out / kind).glob("*")}


def _digest(path: Path) -> str | None:
    """Of a notebook's text and code, which running it again does not change. None if it cannot be read."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(path.read_bytes())["cells"]]
    except (ValueError, KeyError, TypeError):
        return None
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def _replace(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.tmp")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)
