"""Downloads go to a server on loopback."""

import hashlib
import http.server
import shutil
import socket
import threading
import zipfile
from functools import partial

import nbformat
import pandas as pd
import pytest

from psybandit.compendium import cohorts, datasets
from psybandit.compendium.datasets import dezfouli, sources
from psybandit.compendium.datasets.reading import read_verified
from psybandit.compendium.datasets.sources import Source, locate
from psybandit.data.fingerprint import fingerprint
from psybandit.errors import CorruptData, DataUnavailable

CONTENT = b"a,b\n1,2\n"
SOURCE = Source("lab/study", "abc123", "data/file.csv", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def faults():
    """What the server does to its next requests, one each: an HTTP status, or "cut" to stop halfway through."""
    return []


@pytest.fixture
def mirror(tmp_path, monkeypatch, faults):
    """The path at which a loopback server looks for SOURCE."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop(0) if faults else None
            if fault is None:
                super().do_GET()
            elif fault == "cut":
                self.send_response(200)
                self.send_header("Content-Length", str(len(CONTENT)))
                self.end_headers()
                self.wfile.write(CONTENT[:3])
            else:
                self.send_error(fault)

    monkeypatch.setattr(sources, "FIRST_WAIT", 0.001)
    handler = partial(Handler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("PSYBANDIT_DATA", raising=False)
        monkeypatch.setenv("PSYBANDIT_DATA_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("PSYBANDIT_CACHE", str(tmp_path / "cache"))
        path = tmp_path / "site/lab/study/abc123/data/file.csv"
        path.parent.mkdir(parents=True)
        yield path
        server.shutdown()


def test_a_file_is_downloaded_once(mirror):
    mirror.write_bytes(CONTENT)
    assert locate(SOURCE).read_bytes() == CONTENT
    mirror.unlink()
    assert locate(SOURCE).read_bytes() == CONTENT


@pytest.mark.parametrize("trouble", [[429], [503], ["cut"], [500, 502, 504, 429]], ids=str)
def test_a_passing_fault_is_retried(mirror, faults, trouble):
    mirror.write_bytes(CONTENT)
    faults += trouble
    assert locate(SOURCE).read_bytes() == CONTENT
    assert faults == []


@pytest.mark.parametrize(("status", "requests"), [(503, sources.ATTEMPTS), (404, 1), (403, 1)])
def test_retrying_ends_and_a_refusal_is_not_retried(mirror, faults, status, requests):
    faults += [status] * 10
    with pytest.raises(DataUnavailable, match=str(status)):
        locate(SOURCE)
    assert len(faults) == 10 - requests


def test_a_wrong_download_is_an_error_and_is_not_kept(mirror, tmp_path):
    mirror.write_bytes(b"something else")
    with pytest.raises(CorruptData, match="SHA-256 differs"):
        locate(SOURCE)
    assert not list((tmp_path / "cache").iterdir())


def test_a_damaged_cache_is_repaired_or_else_an_error(mirror):
    mirror.write_bytes(CONTENT)
    locate(SOURCE).write_bytes(b"damaged")
    assert locate(SOURCE).read_bytes() == CONTENT
    locate(SOURCE).write_bytes(b"damaged")
    mirror.unlink()
    with pytest.raises(CorruptData, match="is damaged"):
        locate(SOURCE)


def test_a_missing_file_or_a_closed_port_means_unavailable(mirror, monkeypatch):
    with pytest.raises(DataUnavailable, match="404"):
        locate(SOURCE)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PSYBANDIT_DATA_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(DataUnavailable, match="could not be downloaded"):
            datasets.dezfouli2019()


def test_a_local_folder_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("PSYBANDIT_DATA", str(tmp_path))
    with pytest.raises(DataUnavailable, match="has no choices_diagno.csv.zip"):
        datasets.dezfouli2019()
    (tmp_path / dezfouli.CHOICES.name).write_text("not a zip")
    with pytest.raises(CorruptData, match="cannot be read"):
        datasets.dezfouli2019()


@pytest.mark.published
def test_one_changed_press_is_noticed(tmp_path, monkeypatch):
    shutil.copyfile(locate(dezfouli.SETTINGS), tmp_path / dezfouli.SETTINGS.name)
    with (
        zipfile.ZipFile(locate(dezfouli.CHOICES)) as real,
        zipfile.ZipFile(tmp_path / dezfouli.CHOICES.name, "w") as copy,
    ):
        copy.writestr("choices_diagno.csv", real.read("choices_diagno.csv").replace(b",R2,", b",R1,", 1))
    monkeypatch.setenv("PSYBANDIT_DATA", str(tmp_path))
    with pytest.raises(CorruptData, match="does not hold the published data"):
        datasets.dezfouli2019()


def test_a_fingerprint_sees_values_and_not_dtypes():
    table = pd.DataFrame({"id": ["a", "b"], "x": [1, 2]})
    assert fingerprint(table) == fingerprint(table.astype({"id": object, "x": float}))
    assert fingerprint(table) != fingerprint(table.assign(x=[1, 2.001]))


@pytest.mark.published
@pytest.mark.parametrize("load", datasets.LOADERS, ids=lambda load: load.__name__)
def test_each_stand_in_has_the_real_columns_and_is_labelled(load):
    stand_in = getattr(cohorts, load.__name__)()
    assert set(stand_in) >= {"simulated", *(column for column in load() if not column.startswith("authors_"))}


def test_only_the_tidy_table_of_an_identifying_download_is_kept(mirror, tmp_path):
    mirror.write_bytes(b"platform_id,b\nSECRET,0.1\n")
    source, expected = SOURCE._replace(identifying=True), pd.DataFrame({"b": [0.1]})
    for _ in range(2):
        table = read_verified(source, lambda path: pd.read_csv(path)[["b"]], fingerprint(expected))
        pd.testing.assert_frame_equal(table, expected)
        assert [path.read_text() for path in (tmp_path / "cache").rglob("*")] == ["b\n0.1\n"]
        mirror.unlink(missing_ok=True)


def test_a_wrong_identifying_download_leaves_nothing(mirror, tmp_path):
    mirror.write_bytes(b"platform_id,b\nSECRET,0.2\n")
    with pytest.raises(CorruptData):
        read_verified(SOURCE._replace(identifying=True), pd.read_csv, "another fingerprint")
    assert not list((tmp_path / "cache").rglob("*"))


def test_a_folder_without_a_study_names_the_file_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("PSYBANDIT_DATA", str(tmp_path))
    vrizzi, ahn = datasets.unavailable([datasets.vrizzi2025, datasets.ahn2014])
    assert "has no vrizzi2025/raw_data.mat" in str(vrizzi)
    assert "has no ahn2014/IGTdata_healthy_control.txt" in str(ahn)


def test_a_notebook_needs_the_tables_that_its_code_names(tmp_path):
    cells = [
        nbformat.v4.new_markdown_cell('See also "witte2025".'),
        nbformat.v4.new_code_cell("""nb.load("ahn2014_people")\nnb.load('dezfouli2019')"""),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "a.ipynb")
    assert datasets.needed_by(tmp_path / "a.ipynb") == [datasets.dezfouli2019, datasets.ahn2014_people]
