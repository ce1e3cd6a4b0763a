"""Logs, folders and formats as labs save them."""

import json
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.data.reading.bids import events_with_regressors, write_events
from psybandit.data.reading.options import spelled
from psybandit.errors import InputError, Question

ROWS = "choice,reward\nL,1\nL,0\nR,1\n"
FRAME = pd.DataFrame({"subject": list("aabb"), "choice": [1.0, 2, 2, np.nan], "reward": [1.0, 0, 1, np.nan]})


@pytest.fixture
def save(tmp_path):
    def save(files):
        """Write one file from its text, or a folder from a mapping of paths to text."""
        for name, text in ({"study.csv": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path / "study.csv" if isinstance(files, str) else tmp_path

    return save


def answered(source, **options):
    with pytest.raises(Question) as asked:
        pb.read_trials(source, **options)
    return pb.read_trials(source, **options | asked.value.answers[0])


def visits(trials):
    return [tuple(row) for row in trials[["subject", "session"]].drop_duplicates().to_numpy()]


def assert_is_frame(trials):
    expected = pb.read_trials(FRAME)
    pd.testing.assert_frame_equal(trials[expected.columns[:5]], expected[expected.columns[:5]])


def test_filler_rows_are_no_misses_but_timeouts_are(save):
    screens = (
        "id,screen,key,reward\na,intro,,\n" + "a,fix,,\na,pick,f,1\na,fix,,\na,pick,j,0\n" * 2 + "a,fix,,\na,pick,,\n"
    )
    trials = pb.read_trials(save(screens))
    assert trials["choice"].fillna(-1).tolist() == [0, 1, 0, 1, -1]
    assert trials.attrs["reading"]["Rows that are no trials"].startswith("6,")
    late = "id,status,key,reward\n" + "a,ok,f,1\na,ok,j,0\na,Too slow,,\na,Too slow,,\n" * 2
    assert pb.read_trials(save(late))["choice"].isna().sum() == 4
    unmarked = "id,key,reward\n" + "a,,\na,f,1\na,,\na,j,0\n" * 3
    assert answered(save(unmarked))["choice"].tolist() == [0, 1] * 3


def test_a_key_pressed_on_an_instruction_screen_is_asked_about(save):
    text = "id,screen,key,reward\na,intro,space,\n" + "a,pick,f,1\na,pick,j,0\n" * 2
    with pytest.raises(Question) as asked:
        pb.read_trials(save(text))
    assert {"where": "screen != 'intro'"} in asked.value.answers


@pytest.mark.parametrize(
    "rows", ["a,0,,f,1\na,1,,j,0\na,,0,,\na,0,,j,1\na,,1,,\n", "a,,0,,\na,0,,f,1\na,1,,j,0\na,,1,,\na,0,,j,1\n"]
)
@pytest.mark.parametrize("options", [{}, {"block": "outer.thisN"}])
def test_an_outer_loop_s_own_rows_give_the_blocks(save, rows, options):
    trials = pb.read_trials(save("id,trials.thisN,outer.thisN,key,reward\n" + rows), **options)
    assert trials["block"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("marks", [("stage", "Practice", "main"), ("is_practice", 1, 0), ("practice", True, False)])
@pytest.mark.parametrize("numbers", [(1, 2, 1, 2, 3), (1, 2, 3, 4, 5)])
def test_practice_is_asked_about(save, marks, numbers):
    column, practice, main = marks
    study = pd.DataFrame({"id": "a", column: [practice] * 2 + [main] * 3, "trial": numbers, "key": list("ffjfj")})
    trials = answered(save(study.assign(reward=[0, 0, 1, 0, 1]).to_csv(index=False)))
    assert trials["reward"].tolist() == [1, 0, 1]


def test_a_trial_may_be_run_again_after_a_timeout(save):
    trials = pb.read_trials(save("id,trial,key,reward\na,1,f,1\na,2,,\na,2,timeout,0\na,2,j,0\na,3,f,1\n"))
    assert trials["choice"].fillna(-1).tolist() == [0, -1, -1, 1, 0]
    assert trials["file_trial"].tolist() == [1, 2, 2, 2, 3]


def test_restarting_numbers_are_asked_about_with_the_column_that_explains_them(save):
    trials = answered(save("id,round,trial,key,reward\na,1,1,f,1\na,1,2,j,0\na,2,1,f,1\na,2,2,f,0\n"))
    assert trials["block"].tolist() == [1, 1, 2, 2]


def test_an_outcome_in_a_row_of_its_own_joins_its_choice(save):
    trials = pb.read_trials(save("id,event,key,reward\na,pick,f,\na,paid,,1\na,pick,j,\na,paid,,0\n"))
    assert trials[["choice", "reward"]].to_numpy().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize(
    "notes", [['"tired', "", '"bored'], ['"tired', "", ""], ['"so', "", 'tired"'], ['"a\nb"', "", '5" tall']]
)
def test_stray_quotes_lose_no_rows(save, separator, notes):
    rows = [["id", "choice", "reward", "note"], *(["a", str(k % 2), str(k), note] for k, note in enumerate(notes))]
    trials = pb.read_trials(save("\n".join(map(separator.join, rows))))
    assert trials["file_reward"].tolist() == [0, 1, 2]


def test_commas_in_cells_do_not_make_the_separator(save):
    with pytest.raises(InputError, match=r"The columns are \['onset', 'kind'\]"):
        pb.read_trials(save("onset\tkind\n1\tshow a,b,c,d\n2\tpress\n3\tshow a,b,c,d\n"))


@pytest.mark.parametrize("text", ["1\t1\n2\t0\n1\t0\n", "L,1\nR,0\nL,0\n", "1 1\n2 0\n1 0\n"])
def test_a_file_with_no_header_loses_no_trial(save, text):
    folder = save({"a.txt": text, "b.txt": text})
    with pytest.raises(InputError, match="has no header.*--header"):
        pb.read_trials(folder, choice="1")
    assert pb.read_trials(folder, header=["choice", "reward"])["reward"].tolist() == [1, 0, 0] * 2


def test_json_spss_r_matlab_and_zip(tmp_path):
    import pyreadstat
    import rdata
    import scipy.io

    records = json.loads(FRAME.to_json(orient="records"))
    logs = [{"kind": "intro"}, *(record | {"shown": [1, 2], "meta": {"rt": 3}} for record in records)]
    (tmp_path / "a.json").write_text(json.dumps(logs))
    (tmp_path / "b.json").write_text(json.dumps({"version": 2, "trials": records}))
    FRAME.to_json(tmp_path / "c.json")
    FRAME.to_json(tmp_path / "d.jsonl", orient="records", lines=True)
    pyreadstat.write_sav(FRAME, tmp_path / "e.sav")
    rdata.write_rds(tmp_path / "f.rds", FRAME.astype({"subject": "category"}))
    rdata.write_rda(tmp_path / "g.RData", {"trials": FRAME.astype({"subject": object}), "seed": 3})
    with zipfile.ZipFile(tmp_path / "h.zip", "w") as archive:
        archive.writestr("study.csv", FRAME.to_csv(index=False))
    (tmp_path / "i.txt").write_text(FRAME.to_csv(sep=" ", index_label=False, na_rep="NA"))  # as R writes it
    for path in tmp_path.iterdir():
        assert_is_frame(pb.read_trials(path))
    assert pb.read_trials(tmp_path / "a.json").attrs["other_columns"] == ["kind", "shown.0", "shown.1", "meta.rt"]
    scipy.io.savemat(tmp_path / "j.mat", {"data": [[7, 1, 1], [7, 2, 0]], "other": [[1]]})
    assert len(pb.read_trials(tmp_path / "j.mat", sheet="data", header=["id", "choice", "reward"])) == 2


@pytest.mark.parametrize("name", ["a.json", "a.sav", "a.rds", "a.mat", "a.zip"])
def test_a_damaged_file_is_refused(save, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        pb.read_trials(save({name: ROWS}) / name)


def test_a_second_sheet_of_trials_is_a_question_and_the_sheet_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="Controls", index=False)
        FRAME[2:].assign(block=1, note="x").drop(columns="block").to_excel(book, sheet_name="Patients", index=False)
    assert_is_frame(answered(tmp_path / "a.xlsx"))
    both = pb.read_trials(tmp_path / "a.xlsx", sheet=["controls", "patients"], group="sheet name")
    assert both["group"].tolist() == ["Controls"] * 2 + ["Patients"] * 2
    assert (
        pb.read_trials(tmp_path / "a.xlsx", sheet="Controls").attrs["reading"]["Sheet"]
        == "'Controls'. Not read: 'Patients'"
    )


def test_wide_tables_in_one_file_or_a_file_for_each_measure(save):
    def wide(name, rows):
        return pd.DataFrame(rows, ["a", "b"], [f"{name}_{trial}" for trial in range(1, 6)]).rename_axis("id")

    choices = wide("choice", [[1, 2, 1, 1, 2], [2, 2, 1, None, None]])
    rewards = wide("reward", [[1, 0, 1, 1, 0], [0, 1, 1, None, None]])
    folder = save({"c.csv": choices.to_csv(), "r.csv": rewards[::-1].to_csv()})
    for trials in (answered(choices.join(rewards)), pb.read_trials(folder, wide=True)):
        assert trials["choice"].tolist() == [0, 1, 0, 0, 1, 1, 1, 0]
        assert trials["reward"].tolist() == [1, 0, 1, 1, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("pattern", "sessions"),
    [
        ("{}_{}.csv", ["12302030", "01022031"]),
        ("{}-{}.csv", ["2031-03-09", "2031-03-10"]),
        ("{}/{}.csv", ["day2", "day10"]),
        ("{1}_task_{0}.csv", ["pre", "post"]),
        ("{}day{}.csv", ["2", "10"]),
    ],
)
def test_a_file_per_session_is_not_a_person_per_file(save, pattern, sessions):
    expected = [(rat, session) for rat in ("rat1", "rat2") for session in sessions]
    assert visits(answered(save({pattern.format(*visit): ROWS for visit in expected}))) == expected


def test_several_files_of_one_named_person_are_a_question(save):
    text = "id,choice,reward\na,L,1\na,R,0\n"
    assert visits(answered(save({"a_day10.csv": text, "a_day9.csv": text}))) == [("a", "day9"), ("a", "day10")]


@pytest.mark.parametrize(
    "names", [["p01_2031-03-04.csv", "p02_2031-03-04.csv"], ["task_1.csv", "task_2.csv"], ["5f3a.csv", "5f9b.csv"]]
)
def test_a_file_per_person_raises_no_question(save, names):
    assert list(pb.read_trials(save(dict.fromkeys(names, ROWS)))["subject"].unique()) == [name[:-4] for name in names]


def test_subfolders_are_read_and_empty_files_and_results_are_not(save):
    files = {"p1/data.csv": ROWS, "p2/data.csv": ROWS, "p3/data.csv": "choice,reward\n", "p4/data.csv": ""}
    folder = save(files | {"README.txt": "About", "out/.psybandit.json": "{}", "out/tables/a.csv": ROWS})
    trials = pb.read_trials(folder)
    assert list(trials["subject"].unique()) == ["p1", "p2"]
    assert trials.attrs["reading"]["Empty files"] == "'p3/data.csv', 'p4/data.csv'"
    assert list(answered(save({"p9.csv": ROWS}))["subject"].unique()) == ["p9"]


def test_a_bids_folder_gives_its_events_back_with_regressors(save, tmp_path):
    events = "onset,trial_type,choice,reward 0.500,pick,1,1 1.250,fix,n/a,n/a 2.000,pick,2,0 3.0,fix,n/a,n/a "
    events = events.replace(",", "\t").replace(" ", "\n")
    paths = [f"sub-0{p}/ses-{s}/func/sub-0{p}_ses-{s}_task-x_events.tsv" for p in (1, 2) for s in ("pre", "post")]
    others = {"participants.tsv": "participant_id\tage\nsub-01\t30\nsub-02\t41\n", "task-x_events.json": "{}"}
    folder = save({f"bids/{name}": text for name, text in (dict.fromkeys(paths, events) | others).items()}) / "bids"
    study = pb.read_study(folder, folder / "participants.tsv", file_names="sub-{subject}_ses-{session}*")
    assert study.symptoms["age"].to_dict() == {"01": 30, "02": 41}
    trials = pb.read_trials(folder)
    assert visits(trials) == [("sub-01", "pre"), ("sub-01", "post"), ("sub-02", "pre"), ("sub-02", "post")]
    tables = events_with_regressors(folder, trials, pd.DataFrame({"value": np.arange(8) / 2}))
    assert sorted(tables) == sorted(paths)
    write_events(tables[paths[1]], tmp_path / "out" / paths[1])
    added = ["value", "1", "n/a", "1.5", "n/a"]
    expected = [f"{line}\t{value}" for line, value in zip(events.splitlines(), added, strict=True)]
    assert (tmp_path / "out" / paths[1]).read_text().splitlines() == expected


def sessions_of(*labels, **options):
    study = pd.DataFrame({"id": "a", "session": np.repeat(labels, 2), "choice": [0, 1] * len(labels)})
    return list(pb.read_trials(study.assign(reward=study["choice"]), **options)["session"].unique())


@pytest.mark.parametrize(
    "in_time",
    [
        ["Pre", "Post", "Follow-up"],
        ["baseline", "week 2", "week 12"],
        ["test", "retest"],
        ["Jan", "Feb", "April"],
        ["28/02/2031", "01/03/2031"],
        ["12/30/2030", "1/2/2031"],
        ["9 Dec 2030", "3 Feb 2031"],
        ["2031-03-04 9:30", "2031-03-04 14:00"],
        ["T2", "T10"],
    ],
)
def test_sessions_are_in_time_order_whatever_the_rows(in_time):
    assert sessions_of(*reversed(in_time)) == in_time


def test_sessions_with_other_names_follow_the_file_or_the_user():
    assert sessions_of("winter", "summer") == ["winter", "summer"]
    assert sessions_of("winter", "summer", session_order=["Summer", "Winter"]) == ["summer", "winter"]
    with pytest.raises(Question, match="day and month are swapped"):
        sessions_of("01/02/2031", "02/01/2031")
    assert sessions_of("01/02/2031", "02/01/2031", session_order="%d/%m/%Y") == ["02/01/2031", "01/02/2031"]


@pytest.mark.parametrize("text", ["phase != 'practice'", "`a b` == 'it''s $HOME'", "-shock", "{subject}_*"])
def test_a_suggested_flag_survives_the_shell(text):
    flags = spelled({"where": text}).partition(" (where=")[0]
    assert "=".join(shlex.split(flags)) == f"--where={text}"
