"""`make publish`: run everything on the published data, then refresh the committed outputs from it."""

import shutil
from pathlib import Path

import nbformat

from ..errors import RunError
from ..running import paths
from ..runtime.store import USED
from .runner import run


def publish(out: Path) -> None:
    """Nothing is copied unless every notebook ran. Fits that no notebook asked for are removed."""
    if not paths.IN_CHECKOUT:
        raise RunError("Publishing refreshes a clone of the repository, and this psybandit is not installed from one.")
    used = out / "fits" / USED
    used.unlink(missing_ok=True)
    run(out=out, data="published")
    names = [path.stem for path in paths.NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")]
    for name in names:
        executed = nbformat.read(out / "notebooks" / f"{name}.ipynb", 4)
        nbformat.write(without_run_details(executed), paths.NOTEBOOKS / f"{name}.ipynb")
    for kind, target in (("figures", paths.FIGURES), ("tables", paths.TABLES)):
        files = [file for file in (out / kind).iterdir() if file.name.startswith((*names, *paths.HEADLINE_TABLES))]
        _mirror({file.name: file for file in files}, target)
    _mirror({name: out / "fits" / name for name in used.read_text().split()}, paths.FITS)


def without_run_details(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop papermill's injected cell, its timings and this machine's paths."""
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        for holder in (cell, *(output for output in cell.outputs if "execution_count" in output)):
            holder.execution_count = count
    return notebook


def _mirror(files: dict[str, Path], target: Path) -> None:
    """Leave only these names in `target`. One whose source does not exist is already there."""
    target.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        if source.exists():
            shutil.copyfile(source, target / name)
    for stale in target.iterdir():
        if stale.name not in files:
            stale.unlink()
