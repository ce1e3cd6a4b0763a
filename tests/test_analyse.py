"""`psybandit analyse`: its handling of the folder, on a toy notebook."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from psybandit.cli import main
from psybandit.running import paths

TOY = """
import pathlib
(tables := pathlib.Path(out, "tables")).mkdir(exist_ok=True)
(tables / f"seed_{seed}.csv").write_text(repr([trials_file, reward, covariates, reset, block, 1 / seed]), "utf-8")
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    notebook = nbformat.read(paths.NOTEBOOKS / "your_data.ipynb", 4)
    notebook.cells = [*notebook.cells[:3], new_code_cell(TOY)]
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path)
    nbformat.write(notebook, tmp_path / "your_data.ipynb")
    study, out = tmp_path / "my {study} 🎰.csv", tmp_path / "out {0}"
    study.write_text('id,choice,"it\'s ""€""",007\na,0,1,3\na,1,0,3\n', "utf-8")
    arguments = ["analyse", str(study), "--out", str(out), "--reward", 'it\'s "€"', "--covariates", "007"]
    return lambda seed, *more: main([*arguments, "-p", "seed", str(seed), *more]), out


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*.*"))


def test_names_reach_the_notebook_as_they_were_typed(toy, tmp_path):
    analyse, out = toy
    assert analyse(1, "--no-reset", "--block", "none") == 0
    given = [str(tmp_path / "my {study} 🎰.csv"), 'it\'s "€"', ["007"], False, False, 1.0]
    assert (out / "tables" / "seed_1.csv").read_text("utf-8") == repr(given)
    assert (out / ".gitignore").read_text().endswith("*\n")


def test_a_rerun_replaces_its_own_files_and_nothing_of_the_user_s(toy):
    analyse, out = toy
    assert analyse(1) == 0
    (out / "tables" / "mine.csv").write_text("kept")
    assert analyse(2) == 0
    assert listing(out) == ["report.html", "tables/mine.csv", "tables/seed_2.csv", "your_data.ipynb"]

    notebook = nbformat.read(out / "your_data.ipynb", 4)
    notebook.cells.append(new_markdown_cell("My thoughts"))
    nbformat.write(notebook, out / "your_data.ipynb")
    edited = (out / "your_data.ipynb").read_bytes()
    assert analyse(2) == analyse(3) == 0
    assert (out / "your_data.ipynb").read_bytes() == edited
    assert listing(out)[-2:] == ["your_data.ipynb", "your_data_2.ipynb"]


def test_a_failure_is_reported_and_leaves_the_last_report(toy, capsys):
    analyse, out = toy
    assert analyse(1, "--choice", "key") == analyse(1, "-p", "sede", "1") == 1
    assert not out.exists()
    assert analyse(1) == 0
    before = {name: (out / name).read_bytes() for name in listing(out)}
    assert analyse(0) == 1
    assert {name: (out / name).read_bytes() for name in before} == before
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("no column 'key'", "Unknown parameter 'sede'", "ZeroDivisionError"))
