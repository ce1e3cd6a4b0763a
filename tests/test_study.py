"""Joining trials to a table of people, and writing tables that a spreadsheet will open."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.data.spreadsheets import write_csv, write_workbook
from psybandit.errors import InputError

TRIALS = pd.DataFrame({"id": np.repeat(["007", "8", "b", "c"], 2), "choice": [0, 1] * 4, "reward": [0, 1] * 4})


@pytest.fixture
def read(tmp_path):
    def read(text, trials=TRIALS, **options):
        (tmp_path / "scores.csv").write_text(text)
        return pb.read_study(trials, tmp_path / "scores.csv", **options)

    return read


def test_unmatched_and_repeated_ids_are_listed_and_never_guessed(read):
    study = read("Questionnaires\nSubject;7u\n7;1\n8;2,5\nb;3\nb;4\nc;5\nc;5\n")
    assert study.symptoms["7u"].fillna(-1).to_dict() == {"007": -1, "8": 2.5, "b": -1, "c": 5}
    assert study.unmatched.to_numpy().tolist() == [
        ["007", "with trials but no symptom row"],
        ["7", "with a symptom row but no trials"],
        ["b", "repeated with different scores, and left out"],
        ["c", "repeated with the same scores, and used once"],
    ]
    assert study.reading["IDs with trials but no symptom row"] == "'007'"


def test_the_group_and_covariates_come_from_either_table_and_are_no_scores(read):
    trials = TRIALS.assign(Age=[20, None, 30, 30, 40, 40, 50, 50])
    text = "id,arm2,sex,gad,notes\n007,1,F,3,x\n8,2,f,NA,y\nb,1,M,5,z\nc,2,,6,w\n"
    study = read(text, trials, group="arm2", covariates=["age", "sex"])
    assert list(study.symptoms) == ["gad"]
    assert study.group.tolist() == ["1", "2", "1", "2"] == study.trials["group"].iloc[::2].tolist()
    assert study.covariates.fillna("?").to_dict("list") == {"age": [20, 30, 40, 50], "sex": ["F", "F", "M", "?"]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,gad\n1,1\nb,lots\n", {}, "Person 'b', row 3, column 'gad': 'lots' is not a number"),
        ("id,gad\n007,1\n8,9\nb,-99\n", {}, "looks like a code"),
        ("who,gad\n007,1\n", {}, "needs one column of IDs"),
        ("id,gad\n007,1\n", {"covariates": ["iq"]}, "There is no column 'iq'"),
        ("id,gad\n007,1\n", {"covariates": ["choice"]}, "differs from this person's other rows"),
    ],
)
def test_a_refusal_names_its_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    ids = pd.Index(["=1+1", "007", "{=A1}"], name="+id")
    table = pd.DataFrame({"@score": [-1.5, 2, 3], "label": pd.Categorical(["-cmd", "-1", None])}, ids)
    write_csv(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == [
        "'+id,'@score,label",
        "'=1+1,-1.5,'-cmd",
        "007,2,-1",
        "{=A1},3,",
    ]
    write_workbook(table, tmp_path / "a.xlsx")
    assert pd.read_excel(tmp_path / "a.xlsx", engine="calamine", dtype=object)["+id"].tolist() == list(ids)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
