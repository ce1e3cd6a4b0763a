"""`psybandit analyse`: its handling of the folder, on a toy notebook, and then whole reports on simulated studies."""

import tempfile

import bs4
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

import psybandit as pb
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


def test_the_template_holds_nobody_s_results():
    assert not any(cell.get("outputs") for cell in nbformat.read(paths.NOTEBOOKS / "your_data.ipynb", 4).cells)


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs with an empty working folder and temporary folder, which must stay empty."""

    def report(trials, scores, *arguments):
        trials.to_csv(tmp_path / "trials.csv", index=False)
        scores.to_csv(tmp_path / "scores.csv", index=False)
        (elsewhere := tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir(elsewhere)
        for variable in ("TMPDIR", "PSYBANDIT_RESULTS"):
            monkeypatch.setenv(variable, str(elsewhere))
        monkeypatch.setattr(tempfile, "tempdir", None)
        files = [str(tmp_path / "trials.csv"), "--symptoms", str(tmp_path / "scores.csv")]
        assert main(["analyse", *files, "--out", str(tmp_path / "out"), *arguments]) == 0
        assert not [path for path in elsewhere.rglob("*") if path.is_file()]
        cells = nbformat.read(tmp_path / "out" / "your_data.ipynb", 4).cells
        assert not [out.text for cell in cells for out in cell.get("outputs", []) if out.get("name") == "stderr"]
        page = bs4.BeautifulSoup((tmp_path / "out" / "report.html").read_text("utf-8"), "html.parser")
        assert not page.select("script, link, iframe, img:not([src^='data:'])")
        assert len(page.select("img")) == len(list((tmp_path / "out" / "figures").iterdir()))
        return page, lambda name: pd.read_csv(tmp_path / "out" / "tables" / f"{name}.csv", dtype={"subject": str})

    return report


@pytest.mark.whole_run
def test_the_report_finds_a_known_model_and_a_planted_effect(report):
    trials, scores = pb.cohorts.example_study(people=50, trials=160, sessions=2)
    trials = trials.assign(choice=trials["choice"].mask(trials["trial"] == 1))
    odd = "<script>$\\x{ 7u</script>"
    asked = ["--covariates", "age", "--mediate", "anxiety", "learning_rate", "lose_shift"]
    page, table = report(trials, scores.rename(columns={"apathy": odd}), *asked)
    assert table("models").set_index("model")["pxp"]["RWP"] > 0.95
    assert ["anxiety", "learning_rate"] in table("findings")[["score", "measure"]].to_numpy().tolist()
    assert table("test_retest").set_index("measure")["icc"]["learning_rate"] > 0
    assert table("mediation").set_index("path")["low"]["a"] > 0
    assert (table("subjects")[["missed", "data"]] == [1, "simulated"]).all(axis=None)
    assert table("regressors")["prediction_error"].isna().sum() == 50
    assert odd in page.text
    assert "SIMULATED DATA" in page.text
    assert "Skipped" not in page.text


@pytest.mark.whole_run
def test_a_study_of_three_says_what_it_cannot_support(report):
    rng = np.random.default_rng(0)
    choice = np.r_[rng.integers(2, size=60), np.zeros(30), np.full(30, np.nan)]
    ids = ["007", "=1+1", "<b>", "absent"]
    trials = pd.DataFrame({"ID": np.repeat(ids, 30), "choice": choice, "points": rng.integers(-20, 30, 120)})
    page, table = report(trials, pd.DataFrame({"ID": ["007", "7"], "gad": [1, 2]}))
    subjects = table("subjects").set_index("subject")
    assert sorted(subjects.index) == ["'=1+1", "007", "<b>", "absent"]
    assert "never switches" in subjects["flags"]["<b>"]
    assert np.isnan(subjects["beta"]["absent"])
    assert len(table("regressors")) == 120
    assert page.text.count("Skipped: this needs at least") == 6
    assert "ESTIMATED" in page.text
