"""The other labs' studies. Counts and correlations were first worked out from the raw files, without the loaders."""

import functools
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io

from psybandit.compendium import cohorts, datasets
from psybandit.compendium.datasets import reading, sources, vrizzi
from psybandit.errors import DataUnavailable

pytestmark = pytest.mark.published


@functools.cache
def load(name):
    try:
        return getattr(datasets, name)()
    except DataUnavailable as reason:
        pytest.skip(str(reason))


def switching_with_anxiety(trials, people, within):
    first = trials[trials["session"] == 1]
    change = first.groupby(["subject", within])["choice"].diff().dropna()
    switching = (change != 0).groupby(first["subject"]).mean()
    return switching.corr(people.set_index("subject")["anxiety"], method="spearman")


def test_vrizzi_has_eight_pairs_twice_and_its_people_match_their_trials():
    trials = load("vrizzi2025")
    assert trials.groupby(["subject", "session", "cue"]).size().tolist() == [20] * (169 * 2 * 8)
    assert trials["forgone"].notna().equals(trials["shows_forgone"])
    paid = trials.groupby(["condition", "choice"])["reward"].mean()
    assert paid.tolist() == pytest.approx([0.25, 0.75, -0.75, -0.25], abs=0.01)
    assert switching_with_anxiety(trials, load("vrizzi2025_people"), "cue") == pytest.approx(0.006, abs=0.001)


def test_vrizzi_is_the_same_from_a_file_whose_ids_are_inexact_and_unsorted(tmp_path, monkeypatch):
    """The upstream file is like that, and a scrubbed copy is not."""
    expected = load("vrizzi2025_people")
    if not os.environ.get("PSYBANDIT_DATA"):
        pytest.skip("needs the file itself, which is not kept after a download")
    matrices = {
        name: matrix for name, matrix in scipy.io.loadmat(sources.locate(vrizzi.DATA)).items() if name[0] != "_"
    }
    for number, matrix in enumerate(matrices.values()):
        matrix[:, 0] = (matrix[:, 0] + 500) * 1e25 * (1 + number * 1e-15)
        matrix[:] = matrix[::-1].copy()
    (tmp_path / "vrizzi2025").mkdir()
    scipy.io.savemat(tmp_path / "vrizzi2025" / "raw_data.mat", matrices)
    trials = load("vrizzi2025")
    monkeypatch.setenv("PSYBANDIT_DATA", str(tmp_path))
    pd.testing.assert_frame_equal(datasets.vrizzi2025_people(), expected)
    pd.testing.assert_frame_equal(datasets.vrizzi2025(), trials)


@pytest.mark.slow
def test_witte_has_two_waves_and_its_people_match_their_trials():
    trials = load("witte2025")
    people = load("witte2025_people")
    assert trials.groupby("session")["subject"].nunique().tolist() == [236, 177]
    assert (trials.groupby("subject")["session"].nunique() == 2).sum() == 175
    assert set(people["subject"]) == set(trials["subject"])
    assert people[["anxiety", "anxiety_retest"]].count().tolist() == [236, 177]
    assert people["age"].max() == 50
    assert switching_with_anxiety(trials, people, "block") == pytest.approx(0.149, abs=0.001)


def test_bahrami_pays_what_its_schedule_says():
    trials = load("bahrami2020")
    answered = trials.dropna(subset="choice")
    assert (len(trials), len(answered)) == (965 * 150, 139_816)
    payoffs = answered.filter(like="reward_if_").to_numpy()
    assert np.array_equal(payoffs[np.arange(len(answered)), answered["choice"].astype(int)], answered["reward"])


def test_ahn_has_three_groups_and_two_bad_decks():
    trials = load("ahn2014")
    assert load("ahn2014_people")["group"].value_counts().to_dict() == {"Control": 48, "Amphetamine": 38, "Heroin": 43}
    assert np.allclose(trials["reward"], trials["gain"] + trials["loss"])
    assert np.sign(trials.groupby("choice")["reward"].mean()).tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize("name", ["vrizzi2025", "vrizzi2025_people", "witte2025_people"])
def test_the_cached_table_of_an_identifying_download_is_the_same_table(name, tmp_path, monkeypatch):
    expected = load(name)
    folder = os.environ.get("PSYBANDIT_DATA") or pytest.skip("needs the files themselves")

    def download(source, destination):
        return shutil.copy(os.path.join(folder, source.subfolder, source.name), destination)

    monkeypatch.setattr(reading, "download", download)
    monkeypatch.delenv("PSYBANDIT_DATA")
    monkeypatch.setenv("PSYBANDIT_CACHE", str(tmp_path))
    pd.testing.assert_frame_equal(getattr(datasets, name)(), expected)
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".csv"}


@pytest.mark.parametrize("name", [loader.__name__ for loader in datasets.OTHER_LOADERS])
def test_each_stand_in_has_the_real_columns_and_is_labelled(name):
    assert set(getattr(cohorts, name)()) >= {"simulated", *load(name)}
