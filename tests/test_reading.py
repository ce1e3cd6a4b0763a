"""One small study, saved in the ways that people save files."""

import io

import numpy as np
import pandas as pd
import pytest
from examples import random_trials
from hypothesis import given, settings
from hypothesis import strategies as st

import psybandit as pb
from psybandit.data.reading import limits
from psybandit.errors import InputError

CLEAN = """subject,block,trial,choice,reward
007,1,1,1,2.5
007,1,2,2,-1.5
007,2,1,,4
007,2,2,2,0.5
7,1,1,1,-1.5
7,1,2,1,6.5
Zoë,1,1,2,0.5
"""
EXPECTED = pd.DataFrame(
    {
        "subject": ["007"] * 4 + ["7"] * 2 + ["Zoë"],
        "block": [1, 1, 2, 2, 1, 1, 1],
        "trial": [1, 2, 1, 2, 1, 2, 1],
        "choice": [0, 1, np.nan, 1, 0, 0, 1],
        "reward": [0.5, 0, np.nan, 0.25, 0, 1, 0.25],
    }
)
HEADER, *ROWS = CLEAN.splitlines()
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"subject": str})


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="study.csv", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return pb.read_trials(tmp_path / name, **options)

    return read


def lines(*parts):
    return "\n".join(parts)


def same(trials):
    pd.testing.assert_frame_equal(trials[EXPECTED.columns], EXPECTED)


def table(**columns):
    size = max(len(values) for values in columns.values())
    usual = {"subject": "a", "choice": np.resize([0, 1], size), "reward": np.resize([0, 1, 1, 0, 1], size)}
    return pd.DataFrame(usual | columns)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "spaces around cells": CLEAN.replace(",", " , "),
    "quoted, with decimal commas": lines(
        *('"' + r.replace(",", '","').replace(".", ",") + '"' for r in [HEADER, *ROWS])
    ),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "other usual names": lines("Participant ID,BLOCK_NO,Trial Number,Response,Outcome", *ROWS),
    "a title": lines("Choice and reward by subject and trial", "", "Exported,today,,,", CLEAN),
    "Excel's separator line": lines("sep=,", CLEAN),
    "empty rows and a comment": lines(HEADER, "", ROWS[0], ",,,,", "  ", "# a note", *ROWS[1:], "", ""),
    "a row of totals": CLEAN + "Total,9,11,9,11\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a saved index": FRAME.to_csv(),
    "files joined with their headers": lines(HEADER, *ROWS[:4], HEADER, *ROWS[4:]),
    "reversed rows": lines(HEADER, *reversed(ROWS)),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a miss in words": CLEAN.replace(",,4", ",No response,none"),
    "choices as text": FRAME.assign(choice=["Left", "right", None, "RIGHT", "left ", "left", "right"]).to_csv(
        index=False
    ),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_the_way_of_saving_changes_nothing(read, text):
    same(read(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_nor_does_the_encoding(read, encoding):
    same(read(CLEAN, encoding, "STUDY.TXT"))


def test_workbooks_parquet_and_frames(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    FRAME.to_parquet(tmp_path / "study.parquet")
    untouched = FRAME.copy()
    for source in (tmp_path / "study.xlsx", tmp_path / "study.parquet", FRAME, FRAME.set_index(["subject", "block"])):
        same(pb.read_trials(source))
    pd.testing.assert_frame_equal(FRAME, untouched)


def test_a_folder_takes_its_ids_from_the_file_names(tmp_path):
    for (subject, rows), case in zip(FRAME.groupby("subject"), (str.lower, str.upper, str.title), strict=True):
        rows.drop(columns="subject").rename(columns=case).to_csv(tmp_path / f"{subject}.csv", index=False)
    (tmp_path / ".hidden.csv").write_text("junk")
    same(pb.read_trials(tmp_path))
    (tmp_path / "9.csv").write_text("block,trial,choice,reward\n1,1,1,lots\n")
    with pytest.raises(InputError, match="Person '9', row 2 of 9.csv, column 'reward'"):
        pb.read_trials(tmp_path)
    (tmp_path / "9.csv").write_text("block,trial,reward\n1,1,1\n")
    with pytest.raises(InputError, match="9.csv has no column 'choice'"):
        pb.read_trials(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("6.5", "six"), r"Person '7', row 7, column 'reward': 'six' is not a number"),
        (lines("Title", "", CLEAN.replace("6.5", "")), r"Person '7', row 9, column 'reward': '' is not a number"),
        (CLEAN.replace("6.5", "inf"), "'inf' is not a number"),
        (CLEAN.replace("6.5", "-999"), "'-999' looks like a code"),
        (CLEAN.replace("7,1,2,1,", "7,1,1,1,"), r"Person '7', row 7, column 'trial': '1' occurs twice"),
        (CLEAN.replace("Zoë", ""), "row 8, column 'subject': '' is empty"),
        (CLEAN.replace("Zoë,1", "Zoë,"), "row 8, column 'block'"),
        (CLEAN.replace(".", ","), "Row 2 of study.csv has more cells than the header"),
        (CLEAN.replace("reward", "euros"), r"No column is clearly the reward. Name it with --reward.*'euros'"),
        (FRAME.assign(outcome=1).to_csv(), "'reward' and 'outcome' could each be the reward"),
        (CLEAN.replace("block", "choice"), "could each be the choice"),
        ('subject,choice,reward\na,1,950\na,2,"1,250"', "'1,250' could hold a decimal mark or a thousands mark"),
        ("subject;choice;reward\na;1;3,25\na;2;1.500", "'1.500' could hold a decimal mark"),
        ('subject,choice,reward\na,1,3.25\na,2,"1,500"', "'1,500' could hold a decimal mark"),
        ("subject,choice,reward\na,1,5\na,2,5", "never differ"),
        ("subject,choice,reward\na,1,0\na,1,1", "from 2 to 100 arms"),
        ("", "is empty"),
        (HEADER, "no rows"),
        (HEADER + "\n\n\n", "no rows"),
        ("PK\0\0binary", "not plain text"),
    ],
)
def test_a_refusal_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["study.xlsx", "study.parquet"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(CLEAN, name=name)


def test_a_label_that_looks_like_a_total_loses_no_rows():
    assert len(pb.read_trials(table(subject=["Sum"] * 3 + ["b"] * 3))) == 6


def test_named_columns_win_and_the_losers_are_kept():
    trials = pb.read_trials(table(key=["f", "j", "j"], euros=[5, 0, 5]), choice="KEY", reward="euros")
    assert trials[["choice", "reward", "choice (file)"]].to_numpy().tolist() == [[0, 1, 0], [1, 0, 1], [1, 1, 0]]
    with pytest.raises(InputError, match="There is no column 'kye'"):
        pb.read_trials(table(key=["f", "j"]), choice="kye")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_the_limits_refuse_before_parsing(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    monkeypatch.setattr(pd, "read_csv", None)
    with pytest.raises(InputError, match="which is the limit"):
        read(CLEAN * 40)


@pytest.mark.parametrize(("code", "logged"), [(-1, 1), (99, 1), (0, 0), (0, np.nan), ("slow", 1)])
def test_a_label_that_may_be_a_miss_is_never_silently_an_arm(code, logged):
    study = table(choice=[code] * 5 + [1, 2] * 10, reward=[logged] * 5 + [0, 0, 1, 1] * 5)
    with pytest.raises(InputError, match=f"--missed={code}"):
        pb.read_trials(study)
    trials = pb.read_trials(study, missed=[code])
    assert trials["choice"].isna().tolist() == trials["reward"].isna().tolist() == [True] * 5 + [False] * 20
    assert trials.attrs["reading"]["Missed trials"].startswith("5, in 1")


def test_arms_are_the_study_s_even_for_someone_who_never_picks_one():
    trials = pb.read_trials(table(subject=list("aaaabbbbbb"), choice=[1, 2, 1, 2, 3, 3, 3, 1, 2, 3]))
    assert pb.fit_hmm(trials.query("subject == 'a'")).log_likelihood.item() == pytest.approx(-4 * np.log(3), abs=0.02)
    listed = pb.read_trials(table(choice=["b", "c", "b"]), arms=["c", "a", "b"])
    assert listed["choice"].tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("rewards", "scaled", "won"),
    [
        ([-1, 1, 1], [0, 1, 1], [0, 1, 1]),
        (["TRUE", "false", "True"], [1, 0, 1], [1, 0, 1]),
        ([-30, -2, 10], [0, 0.7, 1], [0, 0, 1]),
        ([20, 50, 100], [0, 0.375, 1], [0, 0, 1]),
    ],
)
def test_rewards_are_scaled_and_wins_stay_wins(rewards, scaled, won):
    trials = pb.read_trials(table(reward=rewards))
    assert trials["reward"].tolist() == pytest.approx(scaled)
    assert pb.behaviour.annotate(trials)["won"].tolist() == won


def test_trial_numbers_that_run_on_need_a_choice():
    study = table(block=[1, 1, 2, 2], trial=[1, 2, 3, 4])
    with pytest.raises(InputError, match="--reset .* --no-reset"):
        pb.read_trials(study)
    assert pb.read_trials(study, reset=True)["block"].tolist() == [1, 1, 2, 2]
    assert pb.read_trials(study, reset=False)["block"].tolist() == [1, 1, 1, 1]
    with pytest.raises(InputError, match="interleaved conditions"):
        pb.read_trials(study.assign(block=[1, 2, 1, 2]), reset=True)


def test_without_resets_blocks_join_in_their_own_order():
    study = table(block=["b10", "b10", "b2", "b2"], trial=[2, 1, 1, 2], reward=[3, 2, 0, 1])
    assert pb.read_trials(study, reset=False)[["trial", "file_reward"]].T.to_numpy().tolist() == [
        [1, 2, 3, 4],
        [0, 1, 2, 3],
    ]
    with pytest.raises(InputError, match="no clear place"):
        pb.read_trials(study.assign(block=["gain", "loss", "gain", "loss"], trial=[1, 1, 2, 2]), reset=False)


@pytest.mark.slow
def test_sessions_and_interleaved_conditions_are_learnt_apart():
    rng = np.random.default_rng(0)
    study = table(visit=np.repeat([1, 2], 30), trial=np.tile(range(30), 2), cond=rng.choice(["gain", "loss"], 60))
    with pytest.raises(InputError, match="'cond' changes within a block"):
        pb.read_trials(study)
    assert pb.read_trials(study, condition=False)["block"].nunique() == 2

    def likelihood(trials):
        return pb.log_likelihood(pb.models.QL(), trials, learning_rate=0.3, beta=2).item()

    apart = sum(likelihood(rows.assign(block=1)) for _, rows in study.groupby(["visit", "cond"]))
    trials = pb.read_trials(study.sample(frac=1, random_state=0), condition="cond")
    assert likelihood(trials) == pytest.approx(apart)
    assert all(half.groupby(["session", "condition"]).ngroups == 4 for half in pb.halves(trials))


def test_a_schedule_is_put_on_the_rewards_scale():
    assert pb.read_trials(table(a=[80, 70], b=[20, 30]), schedule=["a", "b"])["p_1"].tolist() == [0.2, 0.3]
    points = pb.read_trials(table(reward=[-10, 0, 10], a=[5, 5, 5], b=[-5, -5, -5]), schedule=["a", "b"])
    assert points[["p_0", "p_1"]].iloc[0].tolist() == [0.75, 0.25]
    with pytest.raises(InputError, match="a column for each of the arms"):
        pb.read_trials(table(a=[1, 1]), schedule=["a"])


@pytest.mark.slow
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(seed=st.integers(0, 1000), separator=st.sampled_from(",;\t"), arms=st.integers(2, 4))
def test_any_trials_table_survives_a_shuffled_round_trip(tmp_path_factory, seed, separator, arms):
    trials, path = random_trials(seed, subjects=8, arms=arms, misses=0.1), tmp_path_factory.mktemp("trip") / "a.txt"
    trials.sample(frac=1, random_state=seed).to_csv(path, sep=separator, index=False)
    back = pb.read_trials(path, reset=True).astype({"group": str})
    pd.testing.assert_frame_equal(
        back[trials.columns], trials.assign(reward=trials["reward"].mask(trials["choice"].isna()))
    )


@pytest.mark.published
def test_dezfouli_s_raw_file_is_refused_until_its_columns_are_named(tmp_path):
    import zipfile

    from psybandit.compendium.datasets import dezfouli, sources

    with zipfile.ZipFile(sources.locate(dezfouli.CHOICES)) as archive:
        path = archive.extract("choices_diagno.csv", tmp_path)
    for named in ({}, {"reward": "reward"}):
        with pytest.raises(InputError):
            pb.read_trials(path, **named)
    trials, columns = pb.read_trials(path, choice="key", reward="reward", block="trial"), list(EXPECTED)
    expected = pb.datasets.dezfouli2019().sort_values(columns[:3], ignore_index=True)
    pd.testing.assert_frame_equal(trials[columns], expected[columns], check_dtype=False)
