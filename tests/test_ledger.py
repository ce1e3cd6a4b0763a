"""The rule for every output folder: only what psybandit wrote, and is still as it was, is replaced or deleted."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from toys import contents, listing, put, write_notebook

from psybandit.errors import RunError
from psybandit.running.ledger import RECORD, Ledger
from psybandit.running.notebooks import saved_names


def test_a_file_that_appears_during_a_command_is_not_replaced(tmp_path):
    def write_two_files():
        with Ledger(tmp_path, "run 1").writing() as draft:
            put(draft / "a.csv", "ours")
            put(draft / "b.csv", "ours")
            put(tmp_path / "b.csv")

    with pytest.raises(RunError, match="b.csv"):
        write_two_files()
    assert listing(tmp_path) == ["b.csv"]
    assert (tmp_path / "b.csv").read_text() == "mine"


def test_a_notebook_that_is_run_by_hand_keeps_what_is_in_its_way(tmp_path):
    for text in ("first", "second"):
        put(tmp_path / "tables" / "a.csv", text)
        with pytest.warns(UserWarning, match="moved to"):
            Ledger(tmp_path).write_text("tables/a.csv", "ours")
    Ledger(tmp_path).write_text("tables/a.csv", "ours again")
    found = {name: (tmp_path / name).read_text() for name in listing(tmp_path)}
    assert found == {"tables/a.csv": "ours again", "kept/tables/a.csv": "first", "kept_2/tables/a.csv": "second"}


def test_only_unchanged_files_are_removed(tmp_path):
    ledger = Ledger(tmp_path, "run 1")
    for name in ("changed", "gone", "same"):
        ledger.write_text(name, "ours")
    put(tmp_path / "changed", "OURS")
    put(tmp_path / "unrecorded", "ours")
    (tmp_path / "gone").unlink()
    ledger.remove(["changed", "gone", "same", "unrecorded"])
    assert listing(tmp_path) == ["changed", "unrecorded"]


def test_a_copy_of_a_folder_is_ours_too(tmp_path):
    Ledger(tmp_path / "a", "run 1").write_text("a.csv", "old")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    Ledger(tmp_path / "b", "run 2").write_text("a.csv", "new")
    assert listing(tmp_path / "b") == ["a.csv"]


def test_a_link_is_the_user_s(tmp_path):
    ledger = Ledger(tmp_path / "out", "run 1")
    ledger.write_text("a.csv", "ours")
    (ledger.folder / "a.csv").rename(tmp_path / "moved.csv")
    (ledger.folder / "a.csv").symlink_to(tmp_path / "moved.csv")
    with pytest.raises(RunError, match="a.csv"):
        ledger.write_text("a.csv", "new")
    assert (tmp_path / "moved.csv").read_text() == "ours"


def test_a_write_that_is_cut_short_leaves_a_folder_that_reruns(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Ledger(tmp_path, "run 1").write_text("a.csv", "old")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Ledger(tmp_path, "run 2").write_text("a.csv", "new")
    assert (tmp_path / "a.csv").read_text() == "old"
    Ledger(tmp_path, "run 3").write_text("a.csv", "newer")
    assert listing(tmp_path) == ["a.csv"]


def test_writers_at_the_same_time_lose_no_entry(tmp_path):
    names = [f"{number}.csv" for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Ledger(tmp_path).write_text(name, name), names))
    assert set(Ledger(tmp_path).entries()) == set(names)


@pytest.mark.parametrize(
    ("record", "message"), [(json.dumps({"format": 3}), "newer psybandit"), ("{", "damaged"), ("[]", "damaged")]
)
def test_a_record_that_cannot_be_read_is_refused_and_kept(tmp_path, record, message):
    put(tmp_path / RECORD, record)
    with pytest.raises(RunError, match=message):
        Ledger(tmp_path).check(["*"])
    assert contents(tmp_path) == {RECORD: record.encode()}


def test_the_names_that_a_notebook_saves_are_read_from_its_cells(tmp_path):
    code = """
%time run.say("Magics are no obstacle")
run.figure(figure, "plain")
run.table(table, f"fig{number}{panel}_means")
run.table(table, name), run.table(table, f"{name}"), run.can(enough, "this needs people.")
"""
    write_notebook(tmp_path / "toy.ipynb", "", code)
    assert set(saved_names(tmp_path / "toy.ipynb")) == {("figure", "plain"), ("table", "fig*_means")}
