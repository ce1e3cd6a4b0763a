"""The 101 participants of Dezfouli et al. (2019)."""

import zipfile
from pathlib import Path

import pandas as pd

from .reading import read_verified
from .sources import Source

REPOSITORY = ("adezfouli/rnn_beh", "99d942f9c6d6232b57b6dbb9f75aad60512740e8")
CHOICES = Source(
    *REPOSITORY,
    "data/BD/choices_diagno.csv.zip",
    "4c88203aaa14303adeff1239d19b246a01f69b0376d7cbbed64b996f17fdf928",
)
SETTINGS = Source(
    *REPOSITORY,
    "data/BD/id_diag_SC.csv",
    "b5825219e768ab57378f6994ebc04a8ef83bdacf18d0d2ba47961201a5d583e1",
)
CHOICES_FINGERPRINT = "6a363843730b66459021ca2319d1030ef5ead055b36810d2a92005185f451eb6"
SETTINGS_FINGERPRINT = "96d043963091b007971c2af00477911cbf36e953d1349fa75d44ae5291433a8a"

GROUPS = ("Healthy", "Depression", "Bipolar")
BETTER_RATE = {1: 0.25, 2: 0.25, 3: 0.125, 4: 0.125, 5: 0.08, 6: 0.08}  # by the file's `condition`
WORSE_RATE = 0.05


def dezfouli2019() -> pd.DataFrame:
    """A row per key press. Arm 0 is the right key and arm 1 the left.

    Beyond the usual columns: `half` of the experiment, the `better` arm, and the reward rates `p_0` and `p_1`.
    """
    return _presses().drop(columns=["hdrs", "ymrs"])


def dezfouli2019_people() -> pd.DataFrame:
    """A row per person: `group`, depression (`hdrs`) and mania (`ymrs`) scores, and whether in the `scanner`."""
    scores = _presses()[["subject", "group", "hdrs", "ymrs"]]
    settings = read_verified(SETTINGS, _settings, SETTINGS_FINGERPRINT)
    return scores.drop_duplicates().merge(settings, on="subject").sort_values("subject", ignore_index=True)


def _presses() -> pd.DataFrame:
    return read_verified(CHOICES, _choices, CHOICES_FINGERPRINT).astype({"group": pd.CategoricalDtype(GROUPS)})


def _choices(path: Path) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive, archive.open("choices_diagno.csv") as file:
        raw = pd.read_csv(file, dtype={"ID": str})
    # The file's `trial` is the block, its `block` the half, and its `choice` says whether `key` was the better one.
    choice = raw["key"].map({"R1": 0, "R2": 1})
    better = choice.where(raw["choice"] == "R1", 1 - choice)
    rate = raw["condition"].map(BETTER_RATE)
    return pd.DataFrame(
        {
            "subject": raw["ID"],
            "group": raw["diag"],
            "block": raw["trial"],
            "trial": raw.groupby(["ID", "trial"]).cumcount() + 1,
            "choice": choice,
            "reward": raw["reward"],
            "half": raw["block"],
            "better": better,
            "p_0": rate.where(better == 0, WORSE_RATE),
            "p_1": rate.where(better == 1, WORSE_RATE),
            "hdrs": raw["Depression"],
            "ymrs": raw["Mania"],
        }
    )


def _settings(path: Path) -> pd.DataFrame:
    raw = pd.read_csv(path, dtype={"ID": str})
    return pd.DataFrame({"subject": raw["ID"], "scanner": raw["Scanner/Computer"] == "S"})
