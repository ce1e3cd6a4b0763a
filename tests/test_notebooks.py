"""The notebooks as committed, and as papermill runs them. nbval's own run is in the Makefile."""

import re
import subprocess
import sys

import matplotlib.image
import nbformat
import numpy as np
import pandas as pd
import pytest

from psybandit.cli import main
from psybandit.compendium.runner import select
from psybandit.running import paths

NOTEBOOKS = select([])


def outputs(path):
    return [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def cells(path):
    """A table's numbers, and its other entries."""
    text = pd.Series(pd.read_csv(path, header=None, dtype=str, keep_default_na=False).to_numpy().ravel())
    numbers = pd.to_numeric(text, errors="coerce")
    return numbers.to_numpy(float), text[numbers.isna()].tolist()


def checkout():
    folders = (paths.NOTEBOOKS, paths.FIGURES, paths.ROOT / "data")
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_committed_notebook_is_executed_and_clean(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert [cell.metadata.get("tags") for cell in code] == [["parameters"]] + [None] * (len(code) - 1)
    assert not [output for output in outputs(path) if output.output_type == "error" or output.get("name") == "stderr"]
    assert not re.search("NBVAL_|SIMULATED DATA\\.", path.read_text()), "nothing is hidden from nbval or simulated"
    shown = sum("image/png" in output.get("data", {}) for output in outputs(path))
    assert shown == len(list(paths.FIGURES.glob(f"{path.stem}_*.png"))) > 0


def test_the_committed_fits_are_small():
    assert 0 < sum(path.stat().st_size for path in paths.FITS.iterdir()) < 10e6


@pytest.mark.published
def test_nbval_fails_on_one_changed_digit(tmp_path):
    notebook = nbformat.read(paths.NOTEBOOKS / "01_task.ipynb", 4)
    at = next(i for i, cell in enumerate(notebook.cells) if "table2" in cell.source)
    notebook.cells = notebook.cells[: at + 1]
    shown = notebook.cells[at].outputs[0].data
    assert "109.46" in shown["text/plain"]
    shown["text/plain"] = shown["text/plain"].replace("109.46", "109.47")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "-p", "no:cacheprovider", "changed.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "109.47" in result.stdout
    assert re.search(r"= 1 failed, \d+ passed", result.stdout)


@pytest.mark.whole_run
@pytest.mark.published
def test_the_published_run_gives_the_committed_results(tmp_path):
    before = checkout()
    assert main(["run", "--data", "published", "--out", str(tmp_path)]) == 0
    assert checkout() == before
    assert not list((tmp_path / "fits").glob("*.npz")), "every fit is among the committed ones"
    assert sorted(set((tmp_path / "fits" / ".used").read_text().split())) == names(paths.FITS)
    assert names(tmp_path / "figures") == names(paths.FIGURES)
    assert names(tmp_path / "tables") == names(paths.TABLES)
    for path in paths.TABLES.iterdir():
        ours, committed = cells(tmp_path / "tables" / path.name), cells(path)
        np.testing.assert_allclose(ours[0], committed[0], rtol=1e-4, atol=1e-5, err_msg=path.name)
        assert ours[1] == committed[1], path.name
    for link in re.findall(r'(?:href|src)="([^"]+)"', (tmp_path / "index.html").read_text()):
        assert (tmp_path / link).is_file()


@pytest.mark.whole_run
def test_the_simulated_run_trains_stamps_everything_and_scores_nothing(tmp_path):
    assert main(["run", "--data", "simulated", "--out", str(tmp_path)]) == 0
    assert names(tmp_path) == ["simulated"]
    folder = tmp_path / "simulated"
    assert list((folder / "fits").glob("lstm-sweep-*.npz"))
    assert not (folder / "claims").exists()
    assert not (folder / "tables" / "scorecard.csv").exists()
    for path in NOTEBOOKS:
        shown = outputs(folder / "notebooks" / path.name)
        assert not [output.text for output in shown if output.get("name") == "stderr"]
        assert "SIMULATED DATA" in shown[0].data["text/markdown"]
        assert "SIMULATED DATA: these" in (folder / "html" / f"{path.stem}.html").read_text()
        images = sum("image/png" in output.get("data", {}) for output in shown)
        assert images == len(list((folder / "figures").glob(f"{path.stem}_*"))), "every figure went through the stamp"
    for path in (folder / "figures").iterdir():
        pixels = matplotlib.image.imread(path)[..., :3]
        assert (np.abs(pixels - np.array([0xCC, 0x33, 0x11]) / 255).max(axis=-1) < 0.01).sum() > 500, path.name
    for path in (folder / "tables").iterdir():
        assert re.search(r",data\b", path.read_text().splitlines()[0]), path.name
