"""The command line, on a toy compendium of small notebooks."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from psybandit.cli import main
from psybandit.compendium import datasets
from psybandit.errors import CorruptData, DataUnavailable
from psybandit.running import paths

BODY = """
import pathlib, os
folder = pathlib.Path(out, "simulated" if data == "simulated" else "")
for kind in ("figures", "tables", "fits"):
    (folder / kind).mkdir(exist_ok=True)
(folder / "tables" / "NAME_seen.csv").write_text(f"{data} {refit} {size!r} {os.environ.get('PSYBANDIT_REFIT_SINCE')}")
(folder / "fits" / ".used").write_text("kept.npz")
print(1 / size)
"""


@pytest.fixture
def out(tmp_path, monkeypatch):
    for name in ("NOTEBOOKS", "FIGURES", "TABLES", "FITS", "RESULTS"):
        monkeypatch.setattr(paths, name, tmp_path / name.lower())
    paths.NOTEBOOKS.mkdir()
    for name in ("01_one", "02_two"):
        cells = [
            new_markdown_cell(f"# <{name}>"),
            new_code_cell(
                'data = "published"\nout = None\nrefit = "none"\nsize = 1', metadata={"tags": ["parameters"]}
            ),
            new_code_cell(BODY.replace("NAME", name)),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), paths.NOTEBOOKS / f"{name}.ipynb")
    monkeypatch.setattr(datasets, "LOADERS", ())
    monkeypatch.chdir(tmp_path)
    return paths.RESULTS


def failing(error):
    def load():
        raise error

    return load


def seen(folder):
    return (folder / "tables" / "02_two_seen.csv").read_text().split()


def test_a_named_notebook_runs_with_its_parameters(out):
    assert main(["run", "02_two", "-p", "size", "4"]) == 0
    assert seen(out) == ["published", "none", "4", "None"]
    assert [path.name for path in (out / "notebooks").iterdir()] == ["02_two.ipynb"]
    assert "&lt;02_two&gt;" in (out / "index.html").read_text()
    assert "0.25" in (out / "html" / "02_two.html").read_text()
    assert "SIMULATED" not in (out / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sise", "4"], "Unknown parameter 'sise'. These notebooks take: size."),
        (["-p", "data", "simulated"], "with --data"),
        (["03_three"], "no notebook '03_three'"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(out, capsys, arguments, message):
    assert main(["run", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not out.exists()


def test_without_the_data_it_says_why_and_simulates_in_its_own_folder(out, monkeypatch, capsys):
    monkeypatch.setattr(datasets, "LOADERS", [failing(DataUnavailable("the network is down"))])
    assert main(["run", "02"]) == 0
    assert "the network is down" in capsys.readouterr().out
    assert [path.name for path in out.iterdir()] == ["simulated"]
    assert seen(out / "simulated")[0] == "simulated"
    for page in ("index.html", "html/02_two.html"):
        assert "SIMULATED DATA" in (out / "simulated" / page).read_text()


@pytest.mark.parametrize(
    ("arguments", "errors"),
    [
        (["run", "--data", "published"], [DataUnavailable("offline")]),
        (["publish"], [DataUnavailable("offline")]),
        (["run"], [DataUnavailable("offline"), CorruptData("bad file")]),
    ],
)
def test_when_it_must_not_fall_back(out, monkeypatch, capsys, arguments, errors):
    monkeypatch.setattr(datasets, "LOADERS", [failing(error) for error in errors])
    assert main(arguments) == 1
    assert str(errors[-1]) in capsys.readouterr().err
    assert not out.exists()


def test_a_failing_cell_is_reported_and_an_interrupted_refit_resumes(out, capsys):
    assert main(["run", "02", "--refit", "-p", "size", "0"]) == 1
    assert "02_two failed: ZeroDivisionError" in capsys.readouterr().err
    began = seen(out)[-1]
    assert main(["run", "02", "--refit"]) == 0
    assert seen(out) == ["published", "fits", "1", began]
    assert main(["run", "02", "--refit"]) == 0
    assert float(seen(out)[-1]) > float(began)


def test_publish_refreshes_the_committed_files_without_run_details(out, tmp_path):
    paths.FITS.mkdir()
    for name in ("kept.npz", "unused.npz"):
        shutil.copyfile(__file__, paths.FITS / name)
    assert main(["publish"]) == 0
    text = (paths.NOTEBOOKS / "01_one.ipynb").read_text()
    assert nbformat.reads(text, 4).cells[2].outputs[0].text == "1.0\n"
    assert "papermill" not in text
    assert str(tmp_path) not in text
    assert sorted(path.name for path in paths.TABLES.iterdir()) == ["01_one_seen.csv", "02_two_seen.csv"]
    assert [path.name for path in paths.FITS.iterdir()] == ["kept.npz"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the device that is always full")
def test_a_full_disk_is_a_clear_error(out, capsys):
    out.mkdir()
    (out / "index.html").symlink_to("/dev/full")
    assert main(["run", "02"]) == 1
    assert capsys.readouterr().err.strip() == "psybandit: [Errno 28] No space left on device"
    (out / "index.html").unlink()
    (out / "fits" / ".used").unlink()
    (out / "fits" / ".used").symlink_to("/dev/full")
    assert main(["run", "02"]) == 1
    assert "02_two failed: OSError: [Errno 28] No space left on device" in capsys.readouterr().err
