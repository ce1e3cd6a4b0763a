"""A researcher's file of choices as a trials table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from . import folders, names, summary
from .cells import NO_ANSWER, NO_LABEL, Cells, whole
from .choices import Choices, read_choices
from .design import check_design
from .design.sample import draw_sample
from .episodes import Timeline, read_timeline
from .expressions import as_column, as_mask, columns_of, is_expression, mentioned
from .files import FILE, SHEET, Loaded, Source, load
from .headers import Sought
from .limits import MAX_PEOPLE
from .names import Name
from .options import Options, ask, listed
from .outcomes import Outcomes, read_outcomes
from .rows import keep_trials, keep_where
from .wide import numbered_columns

# The engine and the tasks give these names a meaning, so a file's own column of such a name is renamed.
RESERVED = re.compile(
    r"subject|block|trial|choice|reward|group|session|condition|cue|forced|no_feedback|forgone|shows_forgone"
    r"|feedback|offered|forgone_arm|half|better|win_above|sd|reward_low|reward_high"
    r"|(?:p|offered|\w+_if)_\d+|file_\w+"
)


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
    where: str | None = None,
    reward_values: Mapping[Any, Any] | Sequence[str] | None = None,
    reward_range: Sequence[float] | None = None,
    running_total: bool = False,
    cue: str | Sequence[str] | None = None,
    offered: Sequence[str] = (),
    positions: Sequence[object] = (),
    forced: str | None = None,
    no_feedback: str | None = None,
    forgone: str | None = None,
    file_names: str | None = None,
    sheet: str | Sequence[str] | None = None,
    header: Sequence[str] = (),
    wide: bool = False,
    session_order: str | Sequence[object] = (),
    ignore: str | Path | Sequence[str | Path] | None = (),
) -> pd.DataFrame:
    """Read a study's trials from a file, a folder or a DataFrame. `docs/reading.md` gives the rules.

    Args:
        source: Delimited text, a workbook, Parquet, JSON, or an SPSS, R or MATLAB file; or a folder of such files.
        subject: The column of IDs. Here and in the next seven arguments, None looks for a usual name, and False says
            that there is no such column.
        choice: The column of choices, or an expression that gives them.
        reward: The column of rewards, or an expression such as "gain + loss".
        block: The column of blocks.
        trial: The column of trial numbers. Without one, the rows are taken to be in time order.
        group: The column with a label for each person.
        session: The column of visits. Each is learnt separately.
        condition: The column of conditions, which may be interleaved. Each is learnt separately.
        reset: Whether learning restarts at each block.
        schedule: For each arm, the column with its chance of the higher reward, or its mean points.
        missed: Choices that stand for no answer.
        arms: The options' labels, in order.
        where: An expression for the rows to keep, such as "phase != 'practice'".
        reward_values: What words or codes are worth, such as {"win": 1, "lose": 0}. None is an unknown outcome.
        reward_range: The rewards that become 0 and 1, so that a fit does not depend on who else is in the file.
        running_total: Whether the reward column adds up the outcomes so far.
        cue: The column, or columns, whose labels each have their own arms.
        offered: The columns with the options shown. `choice` is one of those options, unless there are `positions`.
        positions: The choice that stands for each of the `offered` columns, such as ["left", "right"].
        forced: A column or expression for the trials that teach and are not scored.
        no_feedback: A column or expression for the trials that are scored and teach no value.
        forgone: A column or expression for what the unchosen option paid. It is empty where that was not shown.
        file_names: A pattern for the files to read, whose fields are columns: "sub-{subject}_ses-{session}*".
        sheet: The sheet or sheets of a workbook, or the table in an R, MATLAB or JSON file.
        header: The names of the columns, for files that have no header.
        wide: Whether there is a row per person, with columns such as `choice_1` and `choice_2`.
        session_order: The sessions in time order, or the format of their dates, such as "%d/%m/%Y".
        ignore: Columns to ask no question about, and files or subfolders that hold no trials.

    Returns:
        A row per trial, in which choices are arms from 0 and rewards run from 0 to 1. The `file_` columns keep the
        file's own values, its other columns follow, and `attrs["reading"]` says in words how it was read.

    Raises:
        InputError: If a file cannot be read. It is a `Question` if it could be read in several ways.
    """
    named = dict(
        subject=subject,
        choice=choice,
        reward=reward,
        block=block,
        trial=trial,
        group=group,
        session=session,
        condition=condition,
    )
    options = Options(
        named=named,
        reset=reset,
        schedule=listed(schedule),
        missed=listed(missed),
        arms=listed(arms),
        where=where,
        reward_values=reward_values if isinstance(reward_values, Mapping) else listed(reward_values),
        reward_range=_checked_range(listed(reward_range)),
        running_total=running_total,
        cue=listed(cue),
        offered=listed(offered),
        positions=listed(positions),
        forced=forced,
        no_feedback=no_feedback,
        forgone=forgone,
        file_names=file_names,
        sheet=listed(sheet),
        header=listed(header),
        wide=wide,
        session_order=listed(session_order),
        ignore=listed(ignore),
    )
    return _read(source, options)


def per_person(cells: Cells, column: str, person: np.ndarray, way_out: str) -> pd.Categorical:
    """A label that is the same in all of a person's rows, or is given in only some of them."""
    labels = cells.labels(column)
    given = pd.Series(labels.codes).where(labels.codes >= 0)
    first = given.groupby(person).transform("first")
    differs = (given.notna() & (given != first)).to_numpy()
    if differs.any():
        earlier = labels.categories[int(first.iloc[differs.argmax()])]
        problem = f"differs from this person's other rows, which start with {earlier!r}"
        cells.refuse(differs, column, f"{problem}. If it changes within people, use --condition, or {way_out}")
    return pd.Categorical.from_codes(first.fillna(-1).astype(int), labels.categories)


def _read(source: Source, options: Options) -> pd.DataFrame:
    loaded = load(source, _sought(options), options)
    columns = [column for column in loaded.table if column not in (FILE, SHEET)]
    options = replace(options, ignore=[*options.ignore, *_spelt_as_in_file(options.ignore, columns)])
    in_design = _design_columns(options, list(loaded.table))
    roles = _assign_roles(loaded, columns, options)
    cells = _cells(loaded, roles, options)
    notes = loaded.notes | keep_where(cells, options.where)
    in_design += _work_out_expressions(cells, roles, options)

    def spare() -> list[str]:
        """The columns that play no part. It is worked out each time, since `keep_trials` may find the block."""
        return [column for column in columns if column not in (*roles.values(), *in_design)]

    notes |= keep_trials(cells, roles, spare(), options)
    people = cells.ids()
    if len(people.categories) > MAX_PEOPLE:
        raise InputError(f"Column {cells.subject!r} has more than {MAX_PEOPLE:,} IDs, which is the limit.")
    choices = read_choices(cells, roles, spare(), options)
    shown = ~_marked(cells, options.no_feedback, "no-feedback")
    timeline = read_timeline(cells, loaded, roles, spare(), people.codes, choices, shown, options)
    outcomes = read_outcomes(cells, roles["reward"], spare(), choices, timeline, shown, options)

    result = _modelled_columns(cells, roles, people, timeline, choices, outcomes, options)
    result |= _file_columns(cells, loaded, roles, timeline, choices, outcomes)
    others = [column for column in columns if column not in (*roles.values(), *outcomes.schedule_columns)]
    kept_as = {column: f"{column} (file)" if RESERVED.fullmatch(column) else column for column in others}
    result |= {name: cells.other(column) for column, name in kept_as.items()}
    trials = pd.DataFrame(result).sort_values(["subject", "block", "trial"], ignore_index=True)

    unused = {column: kept_as[column] for column in spare() if column in kept_as}
    check_design(draw_sample(trials, choices.arms, roles, unused, columns, options))
    reading = summary.in_words(trials, roles, list(unused), choices, timeline, outcomes, options)
    trials.attrs = {
        "reading": reading | notes,
        "arms": choices.arms,
        "other_columns": list(kept_as.values()),
        "subject_column": cells.subject,
    }
    return trials


def _checked_range(ends: list) -> list[float]:
    numbers = pd.to_numeric(pd.Series(ends, dtype=object), errors="coerce").astype(float).tolist()
    if ends and not (len(ends) == 2 and np.isfinite(numbers).all() and numbers[0] < numbers[1]):
        raise InputError(f"--reward-range takes the lowest reward and then the highest, not {ends}.")
    return numbers


def _sought(options: Options) -> Sought:
    """A header is known by the usual names and the user's own. A sheet of trials has a column of choices."""

    def keys(*texts: Name) -> set[str]:
        return {names.key(name) for text in texts if text for name in (text, *mentioned(text))}

    choice = keys(options.named["choice"]) or names.usual("choice")
    known = names.usual(*names.USUAL) | keys(*options.named.values())
    return Sought(known, suits=lambda header: bool(header & choice), given=options.header)


def _spelt_as_in_file(ignore: Sequence[str | Path], columns: list[str]) -> list[str]:
    """The columns that `ignore` names in another letter case or with other punctuation."""
    found = [column for name in ignore if isinstance(name, str) for column in names.find(name, columns)]
    return [column for column in found if column not in ignore]


def _design_columns(options: Options, columns: list[str]) -> list[str]:
    """The columns that the options for the design use."""
    single = {"forced": options.forced, "no-feedback": options.no_feedback, "forgone": options.forgone}
    texts = {"cue": options.cue, "offered": options.offered, "schedule": options.schedule}
    texts |= {option: [text] for option, text in single.items() if text}
    return [column for option in texts for text in texts[option] for column in columns_of(text, columns, f"--{option}")]


def _assign_roles(loaded: Loaded, columns: list[str], options: Options) -> dict[str, str]:
    """The column for each role, or the expression."""
    named = dict(options.named) | _roles_from_file_names(loaded, columns, options)
    texts = {role: named[role] for role in ("choice", "reward")}
    worked_out = {role: text for role, text in texts.items() if text and is_expression(text, columns)}
    named |= dict.fromkeys(worked_out, False)
    in_parts = FILE in loaded.table or SHEET in loaded.table
    required = {"choice", "reward"} - set(worked_out)
    if not in_parts:  # the name of a file or sheet cannot stand in
        required.add("subject")
    nameable = [*columns, *(name for name in (FILE, SHEET) if name in named.values() and name in loaded.table)]
    try:
        roles = names.assign(nameable, named, required)
    except InputError as error:
        measures = list(numbered_columns(columns))
        if measures and not options.wide and not names.candidates("choice", columns):
            problem = f"No column is clearly the choice, but {measures} have numbered columns."
            raise ask(problem, {"each row is a person, and each number a trial": {"wide": True}}) from error
        raise
    roles |= worked_out
    return {role: roles[role] for role in named if role in roles}


def _roles_from_file_names(loaded: Loaded, columns: list[str], options: Options) -> dict[str, str]:
    """A field of the files' names plays its role if the user wrote it, or if no column has a usual name for that."""
    roles = {}
    for role, column in loaded.fields.items():
        if role not in options.named or options.named[role] is not None:
            continue
        stated = f"{{{role}}}" in (options.file_names or "")
        if stated or not names.candidates(role, (name for name in columns if name != column)):
            roles[role] = column
    return roles


def _cells(loaded: Loaded, roles: dict[str, str], options: Options) -> Cells:
    """The table's rows of data. Where no column holds the IDs, the names of the files or sheets do."""
    sources = {role: columns_of(text, list(loaded.table), role) for role, text in roles.items()}
    for role, columns in sources.items():
        for column in [column for column in columns if column in loaded.lacking and role != "group"]:
            part = loaded.lacking[column]
            problem = f"{part} has no column {column!r}, unlike the others."
            raise ask(problem, {"it holds no trials": options.ignoring(part)} if loaded.files else {})
    if "subject" not in roles and loaded.files:
        loaded.add(FILE, dict(zip(loaded.files, folders.personal_names(loaded.files), strict=True)))
    cells = Cells(loaded.table, roles.get("subject", FILE if loaded.files else SHEET))
    added = {FILE, SHEET, *loaded.fields.values()}
    cells.drop_non_data_rows([column for columns in sources.values() for column in columns if column not in added])
    return cells


def _work_out_expressions(cells: Cells, roles: dict[str, str], options: Options) -> list[str]:
    """Make columns of the choice and the reward, if they are expressions, and give the columns that those use."""
    used = []
    for role in ("choice", "reward"):
        if roles[role] not in cells.table:
            used += columns_of(roles[role], cells.table.columns, role)
            no_answer = NO_ANSWER | {str(label).casefold() for label in options.missed}
            as_column(cells, roles[role], role, no_answer if role == "choice" else NO_LABEL)
    return used


def _marked(cells: Cells, text: str | None, option: str) -> np.ndarray:
    """The rows that an option such as `forced` marks, which are none if it was not given."""
    return as_mask(cells, text, option) if text else np.zeros(len(cells.table), bool)


def _modelled_columns(
    cells: Cells,
    roles: dict[str, str],
    people: pd.Categorical,
    timeline: Timeline,
    choices: Choices,
    outcomes: Outcomes,
    options: Options,
) -> dict[str, Any]:
    """The columns that the engine and the analyses read."""
    answered = choices.answered
    result = {
        "subject": people.categories.take(people.codes),
        "block": timeline.block,
        "trial": timeline.trial,
        "choice": choices.arm.astype(int) if answered.all() else np.where(answered, choices.arm, np.nan),
        "reward": outcomes.scales(outcomes.amount),
    }
    if "group" in roles:
        result["group"] = per_person(cells, roles["group"], people.codes, "--group none")
    result |= {role: values for role, values in timeline.labels.items() if role != "block"}
    if choices.cue is not None:
        result["cue"] = choices.cue
    forced = _marked(cells, options.forced, "forced")
    if choices.offered is not None:
        result |= {f"offered_{arm}": on_offer for arm, on_offer in enumerate(choices.offered.T)}
        forced = forced | (choices.offered.sum(axis=1) == 1)
    if forced.any():
        result["forced"] = forced
    return result | outcomes.columns()


def _file_columns(
    cells: Cells, loaded: Loaded, roles: dict[str, str], timeline: Timeline, choices: Choices, outcomes: Outcomes
) -> dict[str, Any]:
    """The file's own values. `file_choice` is categorical only if its categories are the arms."""
    label = choices.label
    scales = outcomes.scales
    result = {
        "file_choice": label if list(label.categories) == choices.arms else pd.array(label, dtype=str),
        "file_reward": outcomes.amount,
        "file_reward_low": scales["low"],
        "file_reward_span": scales["high"] - scales["low"],
    }
    if "block" in roles:
        result["file_block"] = timeline.labels["block"]
    if "trial" in roles:
        result["file_trial"] = whole(cells.numbers(roles["trial"]))
    if loaded.files:
        index = cells.table.index
        result["file_path"] = pd.Categorical.from_codes(index.codes[0], index.levels[0])
        result["file_row"] = index.get_level_values(1).to_numpy()
    return result
