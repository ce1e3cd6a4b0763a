"""A researcher's file of choices as a trials table."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import InputError
from . import names
from .cells import Cells
from .episodes import read_timeline, whole
from .files import FILE, Source, read_cells
from .names import Name
from .outcomes import Scale, read_choices, read_rewards

MAX_PEOPLE = 200_000
RESERVED = r"subject|block|trial|choice|reward|group|session|condition|half|forced|better|win_above|sd|p_\d+|file_\w+"


def read_trials(
    source: Source,
    *,
    subject: Name = None,
    choice: Name = None,
    reward: Name = None,
    block: Name = None,
    trial: Name = None,
    group: Name = None,
    session: Name = None,
    condition: Name = None,
    reset: bool | None = None,
    schedule: Sequence[str] = (),
    missed: Sequence[object] = (),
    arms: Sequence[object] = (),
    ignore: Source | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, TXT, Excel or Parquet file, a folder with a file per person, or a DataFrame.

    The first keywords name columns. Usual names are found unaided, and False says that there is no such column.
    `reset` says whether learning restarts at a block. `schedule` names each arm's expected reward, `missed` lists
    labels that stand for no answer, `arms` lists the arms' labels in order, and `ignore` is a file in the folder that
    holds no trials.

    In the result, choices are arms from 0 and rewards run from 0 to 1. `file_choice`, `file_reward`, `file_block` and
    `file_trial` keep the file's own values, and `attrs["reading"]` says in words how it was read.
    """
    named = dict(subject=subject, choice=choice, reward=reward, block=block, trial=trial, group=group)
    named |= dict(session=session, condition=condition)
    schedule, missed, arms = (listed(values) for values in (schedule, missed, arms))
    table = read_cells(source, names.known(named.values()), ignore)
    columns = [column for column in table if column != FILE]
    roles = names.assign(columns, named, ["choice", "reward"] if FILE in table else ["subject", "choice", "reward"])
    cells = Cells(table, roles, roles.get("subject", FILE))

    people = cells.ids()
    if len(people.categories) > MAX_PEOPLE:
        raise InputError(f"Column {cells.subject!r} has more than {MAX_PEOPLE:,} IDs, which is the limit.")
    timeline = read_timeline(cells, roles, people.codes, reset, condition)
    label = read_choices(cells, roles, missed, arms)
    answered = ~label.isna()
    points, scale = read_rewards(cells, roles["reward"], answered)
    result = {
        "subject": people.categories.take(people.codes),
        "block": timeline.block,
        "trial": timeline.trial,
        "choice": label.codes.astype(int) if answered.all() else np.where(answered, label.codes, np.nan),
        "reward": scale(points),
    }
    if "group" in roles:
        result["group"] = per_person(cells, roles["group"], people.codes, "--group none")
    result |= {role: values for role, values in timeline.labels.items() if role != "block"}
    if not scale.binary:
        result["win_above"] = scale(scale.win_above)
    schedule = [names.one(name, columns, "the schedule") for name in schedule] or _own_schedule(columns, label)
    result |= _read_schedule(cells, schedule, label, scale)
    result |= {"file_choice": label, "file_reward": points}
    result |= {"file_block": timeline.labels["block"]} if "block" in roles else {}
    result |= {"file_trial": whole(cells.numbers(roles["trial"]))} if "trial" in roles else {}
    unused = [column for column in columns if column not in (*roles.values(), *schedule)]
    result |= {f"{name} (file)" if re.fullmatch(RESERVED, name) else name: cells.other(name) for name in unused}

    trials = pd.DataFrame(result).sort_values(["subject", "block", "trial"], ignore_index=True)
    trials.attrs["reading"] = _reading(trials, {"subject": FILE} | roles, unused, schedule, scale, timeline.resets)
    return trials


def listed(values: Sequence[object] | str | float) -> list:
    return [values] if isinstance(values, str | int | float) else list(values)


def per_person(cells: Cells, column: str, person: np.ndarray, way_out: str) -> pd.Categorical:
    """A label that is the same in all of a person's rows, or is given in only some of them."""
    labels = cells.labels(column)
    given = pd.Series(labels.codes).where(labels.codes >= 0)
    first = given.groupby(person).transform("first")
    problem = f"differs from this person's other rows. If it changes within people, use --condition, or {way_out}"
    cells.refuse((given.notna() & (given != first)).to_numpy(), column, problem)
    return pd.Categorical.from_codes(first.fillna(-1).astype(int), labels.categories)


def _own_schedule(columns: list[str], label: pd.Categorical) -> list[str]:
    """The columns of a table that psybandit simulated."""
    own = [f"p_{arm}" for arm in range(len(label.categories))]
    return own if set(own) <= set(columns) else []


def _read_schedule(cells: Cells, columns: list[str], label: pd.Categorical, scale: Scale) -> dict[str, np.ndarray]:
    if not columns:
        return {}
    if len(columns) != len(label.categories):
        raise InputError(f"The schedule needs a column for each of the arms {list(label.categories)}, not {columns}.")
    values = np.column_stack([cells.numbers(column) for column in columns])
    if scale.binary:
        values = values / 100 if values.max() > 1 else values
        for column, chances in zip(columns, values.T, strict=True):
            cells.refuse((chances < 0) | (chances > 1), column, "is no probability or percentage of the higher reward")
    else:
        values = scale(values).clip(0, 1)
    return dict(zip((f"p_{arm}" for arm in itertools.count()), values.T, strict=False))


def _reading(
    trials: pd.DataFrame, roles: dict[str, str], unused: list[str], schedule: list[str], scale: Scale, resets: bool
) -> dict[str, str]:
    lengths, blocks = trials.groupby("subject").size(), trials.groupby("subject")["block"].nunique()
    misses, counts = trials["choice"].isna(), trials["file_choice"].value_counts(sort=False)
    missed = f"{misses.sum():,}, in {trials['subject'][misses].nunique():,} of the people"
    apart = " and each ".join(role for role in ("session", "condition") if role in roles)
    if "block" not in roles:
        learning = "There is no block column."
    else:
        learning = "Learning restarts at each block." if resets else "Learning carries on across the file's blocks."
    rewards = f"{scale.low:g} or {scale.high:g}" if scale.binary else f"from {scale.low:g} to {scale.high:g}"
    scaling = "used as they are" if (scale.low, scale.high) == (0, 1) else "scaled linearly to run from 0 to 1"
    reading = {
        "Columns used": ", ".join(f"{role} = {column!r}" for role, column in roles.items()),
        "Other columns": ", ".join(map(repr, unused)) or "None",
        "People": f"{len(lengths):,}, with {_span(lengths)} trials each and {len(trials):,} in all",
        "Order": "By trial number" if "trial" in roles else "There is no trial column, so rows are in the file's order",
        "Arms": ", ".join(f"{name!r} is arm {arm} ({n:,} choices)" for arm, (name, n) in enumerate(counts.items())),
        "Rewards": f"{rewards.capitalize()}, {scaling}. A win is a reward above {scale.win_above:g}.",
        "Blocks": f"{learning} {f'Each {apart} is learnt separately. ' if apart else ''}"
        f"Stretches of learning per person: {_span(blocks)}.",
        "Missed trials": f"{missed}. They are not scored, and teach nothing." if misses.any() else "None",
    }
    return reading | (
        {"Schedule": ", ".join(f"{name!r} for arm {k}" for k, name in enumerate(schedule))} if schedule else {}
    )


def _span(counts: pd.Series) -> str:
    return f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,} to {counts.max():,}"
