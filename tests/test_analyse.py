"""`psybandit analyse`: its handling of the folder, on a toy notebook."""

import json
import os

import nbformat
import pytest
from toys import add_thoughts, contents, listing, put, write_notebook

from psybandit.cli import main
from psybandit.running import paths
from psybandit.running.execute import reservation
from psybandit.running.ledger import Ledger
from psybandit.running.notebooks import source_digest

TOY = """
run = Run(out)
run.table(repr([trials_file, reward, covariates, reset, block]), f"seed_{seed}")
run.ledger.write_text(f"events/sub-{seed}/task_events.tsv", "onset")
if seed == 5:
    run.table("", "subjects")
    run.figure("", "groups")
if seed == 6:  # a user saves a file while the notebook runs
    pathlib.Path(out, "figures").mkdir()
    pathlib.Path(out, "figures", "mine.png").write_text("mine")
1 / seed
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    cells = nbformat.read(paths.NOTEBOOKS / "your_data.ipynb", 4).cells
    (parameters,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path)
    write_notebook(tmp_path / "your_data.ipynb", parameters, TOY)
    study = tmp_path / "my {study} 🎰.csv"
    study.write_text('id,choice,"it\'s ""€""",007\na,0,1,3\na,1,0,3\n', "utf-8")
    out = tmp_path / "out {0} [1]"
    arguments = ["analyse", str(study), "--out", str(out), "--reward", 'it\'s "€"', "--covariates", "007"]
    return lambda seed, *more: main([*arguments, "-p", "seed", str(seed), *more]), out


@pytest.mark.slow
def test_names_reach_the_notebook_as_they_were_typed(toy, tmp_path):
    analyse, out = toy
    assert analyse(1, "--no-reset", "--block", "none") == 0
    given = [str(tmp_path / "my {study} 🎰.csv"), 'it\'s "€"', ["007"], False, False]
    assert (out / "tables" / "seed_1.csv").read_text("utf-8") == repr(given)
    assert (out / ".gitignore").read_text().endswith("*\n")


@pytest.mark.parametrize(
    "name", ["report.html", "tables/subjects.csv", "figures/groups.png", "figures/groups.pdf", "events/a/b_events.tsv"]
)
def test_a_user_s_file_in_the_way_is_refused_before_any_work(toy, capsys, name):
    analyse, out = toy
    put(out / name)
    assert analyse(5) == 1
    assert contents(out) == {name: b"mine"}
    shown = capsys.readouterr()
    assert name in shown.err
    assert not shown.out


def test_a_second_analysis_of_the_same_folder_is_refused(toy, capsys):
    analyse, out = toy
    with reservation(out, paths.NOTEBOOKS / "your_data.ipynb"):
        assert analyse(1) == 1
    assert "Another analysis" in capsys.readouterr().err


@pytest.mark.slow
def test_a_rerun_replaces_its_own_files_and_nothing_of_the_user_s(toy, capsys):
    analyse, out = toy
    put(out / "tables" / "mine.csv")
    assert analyse(6) == 0
    Ledger(out).write_text("tables/by_hand.csv", "saved by a cell that the user added")
    assert analyse(2) == 0
    assert listing(out) == [
        "events/sub-2/task_events.tsv",
        "figures/mine.png",
        "report.html",
        "tables/by_hand.csv",
        "tables/mine.csv",
        "tables/seed_2.csv",
        "your_data.ipynb",
    ]
    assert not (out / "events" / "sub-6").exists()

    add_thoughts(out / "your_data.ipynb")
    edited = (out / "your_data.ipynb").read_bytes()
    assert analyse(2) == analyse(3) == 0
    assert (out / "your_data.ipynb").read_bytes() == edited
    assert listing(out)[-2:] == ["your_data.ipynb", "your_data_2.ipynb"]

    put(out / "tables" / "seed_3.csv", "with my notes")
    before = contents(out)
    assert analyse(4) == 1
    assert contents(out) == before
    assert "tables/seed_3.csv (changed since" in capsys.readouterr().err


@pytest.mark.slow
def test_a_failure_is_reported_and_leaves_the_last_report(toy, capsys):
    analyse, out = toy
    assert analyse(1, "--choice", "key") == analyse(1, "-p", "sede", "1") == 1
    assert not out.exists()
    assert analyse(1) == 0
    before = {name: (out / name).read_bytes() for name in listing(out)}
    assert analyse(0) == 1
    assert before.items() <= contents(out).items()
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("no column 'key'", "Unknown parameter 'sede'", "ZeroDivisionError"))
    assert (out / ".unfinished" / "your_data.ipynb").exists()

    assert analyse(1) == 0
    assert listing(out) == list(before), "what the failed run wrote is gone"
    assert not (out / ".unfinished").exists()


@pytest.mark.slow
def test_a_folder_of_version_0_2_1_reruns_and_loses_nothing(toy):
    analyse, out = toy
    write_notebook(out / "your_data.ipynb", "", 'run.show(table, "retired")')
    put(out / "report.html", "<title>psybandit report</title>")
    files = ["figures/groups.png", "figures/saved_during_the_run.png", "tables/retired.csv", "tables/subjects.csv"]
    for name in files:
        put(out / name, name)
    state = {"format": 1, "notebooks": {"your_data.ipynb": source_digest(out / "your_data.ipynb")}, "files": files}
    ended = put(out / ".psybandit.json", json.dumps(state)).stat().st_mtime
    os.utime(put(out / "tables" / "subjects.csv", "with my notes"), (ended + 60, ended + 60))

    with pytest.warns(UserWarning, match="moved to"):
        assert analyse(1) == 0
    assert listing(out) == [
        "events/sub-1/task_events.tsv",
        "figures/saved_during_the_run.png",
        "kept/tables/subjects.csv",
        "report.html",
        "tables/seed_1.csv",
        "your_data.ipynb",
    ]
    assert (out / "kept" / "tables" / "subjects.csv").read_text() == "with my notes"
