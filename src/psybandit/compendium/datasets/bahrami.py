"""The 965 players of Bahrami and Navajas's (2020) four-armed restless bandit, from a third party's copy."""

from pathlib import Path

import pandas as pd

from .points import POINTS, schedule_columns
from .reading import read_verified, with_text_ids
from .sources import Source

TRIALS = Source(
    "linahourieh/deep-learning-osf",
    "0375eaaa4844322cc4e209c0b6ae5694836b8712",
    "DataAllSubjectsRewards.csv",
    "48eabda613efc3d3c6466bc47c2f8def3b4432aec309381078efc6397ba03e3f",
    subfolder="bahrami2020",
)
FINGERPRINT = "373f0d14f80de1fb77b74f2a54150ba22a49ac454d80a75b51c5e4bb6f6d0932"
SCHEDULE = ["reward_1", "reward_2", "reward_3", "reward_4"]


def bahrami2020() -> pd.DataFrame:
    """A row per trial: four drifting arms, and one block of 150 trials. A missed trial has no choice or reward.

    `reward` is in hundreds of points. `reward_if_0` and so on are what each arm would have paid, which people did
    not see. Each person had one of only three schedules, numbered in `schedule` as in the file.
    """
    return with_text_ids(read_verified(TRIALS, _trials, FINGERPRINT))


def _trials(path: Path) -> pd.DataFrame:
    raw = pd.read_csv(path)
    reward = raw["reward"] / POINTS
    return pd.DataFrame(
        {
            "subject": raw["user"],
            "block": 1,
            "trial": raw.groupby("user").cumcount() + 1,
            "choice": raw["choice"] - 1,
            "reward": reward,
            "schedule": raw["payoff_structure"],
            **schedule_columns(raw[SCHEDULE].to_numpy() / POINTS, win_above=reward.median()),
        }
    )
