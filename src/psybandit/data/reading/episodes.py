"""The order of the trials, and the stretches within which learning carries on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from .cells import Cells
from .names import CONDITIONS, Name, key


class Timeline(NamedTuple):
    """An entry per row of the file."""

    block: np.ndarray  # the person's stretch of learning
    trial: np.ndarray
    labels: dict[str, pd.Categorical]  # the file's session, condition and block, where it has them
    resets: bool


def read_timeline(
    cells: Cells, roles: dict[str, str], person: np.ndarray, reset: bool | None, condition: Name
) -> Timeline:
    labels: dict[str, pd.Categorical] = {
        role: cells.labels(roles[role]) for role in ("session", "condition", "block") if role in roles
    }
    for role, values in labels.items():
        cells.refuse(values.isna(), roles[role], f"is no {role}. Every row needs one")
    keys = pd.DataFrame({"person": person, "session": 0, "condition": 0, "block": 0})
    keys = keys.assign(**{role: values.codes for role, values in labels.items()})
    visit, learner = ["person", "session"], ["person", "session", "condition"]
    if "trial" in roles:
        keys["trial"] = cells.numbers(roles["trial"])
        advice = (
            "occurs twice. If numbering restarts, name the column that says when: --block, --session or --condition"
        )
        cells.refuse(keys.duplicated().to_numpy(), roles["trial"], advice)
    else:
        keys["trial"] = keys.groupby(visit).cumcount() + 1.0
    if condition is None:
        _refuse_unnamed_conditions(cells, roles, keys)

    several = keys.groupby(learner)["block"].transform("nunique") > 1
    repeats = keys.duplicated([*visit, "trial"]).groupby([keys[name] for name in visit]).transform("any")
    runs_on = (several & ~repeats).to_numpy()
    if reset is None and "trial" in roles and runs_on.any():
        raise InputError(
            f"The trial numbers in {roles['trial']!r} run on across the blocks in {roles['block']!r}, so a block may "
            "be a new problem or just a pause. Say --reset if learning restarts at each block, and --no-reset if it "
            "carries on (reset=True or reset=False in Python)."
        )
    resets = reset is not False
    keys["place"] = _block_places(cells, roles, keys, labels.get("block"), runs_on, resets)

    ordered = keys.sort_values(["person", "session", "place", "condition", "trial"])
    stretch = ordered.groupby([*learner, "block"] if resets else learner, sort=False).ngroup()
    block = (stretch - stretch.groupby(ordered["person"]).transform("min") + 1).sort_index().to_numpy()
    if list(labels) == ["block"] and resets and labels["block"].categories.str.fullmatch(r"\d{1,9}").all():
        block = labels["block"].categories.astype(int).to_numpy()[keys["block"]]
    trial = keys["trial"]
    if "trial" not in roles or (not resets and (several & repeats).any()):
        trial = ordered.groupby(stretch).cumcount().sort_index() + 1
    return Timeline(block, whole(trial.to_numpy()), labels, resets)


def whole(values: np.ndarray) -> np.ndarray:
    return values.astype(int) if (values % 1 == 0).all() and np.abs(values).max() < 2**53 else values


def _block_places(
    cells: Cells,
    roles: dict[str, str],
    keys: pd.DataFrame,
    block: pd.Categorical | None,
    runs_on: np.ndarray,
    resets: bool,
) -> np.ndarray:
    """A number that puts a person's blocks in order: by their trials, else their own numbers, else the file."""
    if block is None:
        return np.zeros(len(keys))
    unit = ["person", "session", "condition", "block"]
    in_time = keys[runs_on].sort_values([*unit[:3], "trial"])
    advice = "comes back after another block. If these are interleaved conditions, name the column with --condition"
    cells.refuse(_returns(in_time[unit]).reindex(keys.index, fill_value=False).to_numpy(), roles["block"], advice)
    place = keys["block"].to_numpy(float)
    if block.categories.str.replace(r"[-\d.]+", "0", regex=True).str.casefold().nunique() > 1:
        if not resets:
            scattered = _returns(keys.sort_values(unit[:3], kind="stable")[unit]).sort_index().to_numpy() & ~runs_on
            cells.refuse(scattered, roles["block"], "has no clear place among this person's blocks. Number the blocks")
        place = keys.assign(row=range(len(keys))).groupby(unit)["row"].transform("min").to_numpy(float)
    return np.where(runs_on, keys.groupby(unit)["trial"].transform("min"), place)


def _returns(ordered: pd.DataFrame) -> pd.Series:
    """True where a stretch of equal rows begins that has been seen before."""
    return ordered.ne(ordered.shift()).any(axis=1) & ordered.duplicated()


def _refuse_unnamed_conditions(cells: Cells, roles: dict[str, str], keys: pd.DataFrame) -> None:
    for column in cells.table:
        if key(column) in CONDITIONS and column not in roles.values():
            within = keys.assign(value=cells.labels(column).codes).groupby(["person", "session", "block"])["value"]
            if (within.nunique() > 1).any():
                raise InputError(
                    f"Column {column!r} changes within a block. If it marks conditions that are learnt separately, "
                    f"name it with --condition (condition= in Python). If not, say --condition none (condition=False)."
                )
