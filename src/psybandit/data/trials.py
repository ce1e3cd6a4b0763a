"""The trials table: its rules, and how it becomes the `Sequences` that the engine reads."""

import numpy as np
import pandas as pd

from .columns import arm_columns, booleans, numbers, refuse, require
from .design import forced_trials, forgone_rewards, offered_arms, scored
from .sequences import MISSED, Sequences
from .stretches import find_stretches, in_time_order

__all__ = [
    "MAX_ARMS",
    "MISSED",
    "Sequences",
    "encode",
    "refuse_unused_first_arm",
    "require",
    "scored",
    "subject_labels",
    "time_order",
]

MAX_ARMS = 100
TRIALS_TO_TRY_AN_ARM = 50  # with this many trials for each arm, somebody would have chosen every real one


def time_order(trials: pd.DataFrame) -> np.ndarray:
    """Row positions sorted by subject, block and trial. Blocks named by text keep their order in the table."""
    return in_time_order(trials).row


def encode(
    trials: pd.DataFrame, resets_at: str | tuple[str, ...] = "block", arms: int | None = None, cues_apart: bool = True
) -> Sequences:
    """Check a trials table, and put it in the order in which a model learns.

    Args:
        trials: A row per trial.
        resets_at: The column at whose changes learning restarts. Of several, the first that the table has is used.
        arms: The number of arms, if the table should not decide it.
        cues_apart: Whether each cue's trials become a stretch of their own, or stay interleaved.
    """
    require(trials, "subject", "block", "trial", "choice", "reward")
    ordered = in_time_order(trials)
    choice = _choices(trials, arms or MAX_ARMS)
    offered = offered_arms(trials)
    arms = _count_arms(trials, choice, offered, arms)

    answered = choice != MISSED
    no_feedback = booleans(trials, "no_feedback")
    shown = answered & ~no_feedback
    reward = numbers(trials, "reward")
    refuse(trials, shown & ~np.isfinite(reward), "reward", "is not a finite number")
    forced = forced_trials(trials, offered)
    forgone = forgone_rewards(trials, shown, arms if offered is None else offered.sum(axis=1))

    stretches = find_stretches(trials, ordered, reset_column(trials, resets_at), cues_apart)
    row = stretches.row
    return Sequences(
        subjects=ordered.subjects,
        arms=arms,
        subject=ordered.subject,
        choice=choice[row],
        reward=np.where(shown, reward, 0.0)[row],
        offered=None if offered is None or offered.all() else offered[row],
        forced=forced[row] if forced.any() else None,
        no_feedback=no_feedback[row] if no_feedback.any() else None,
        forgone=None if np.isnan(forgone).all() else forgone[row],
        **stretches._asdict(),
    )


def reset_column(trials: pd.DataFrame, resets_at: str | tuple[str, ...]) -> str:
    """The first column of `resets_at` that the table has."""
    for name in [resets_at] if isinstance(resets_at, str) else resets_at:
        if name in trials:
            return name
    raise ValueError(
        f"The model has resets_at={resets_at!r}, but the table has no such column. It has {list(trials.columns)}."
    )


def refuse_unused_first_arm(data: Sequences, trials: pd.DataFrame) -> None:
    """Refuse choices whose codes would make up arms, as 1 and 2 make up an arm 0, unless the table vouches for them."""
    declared = max(_labelled_arms(trials), len(arm_columns(trials, "offered")), len(arm_columns(trials, "p")))
    if data.arms == 2 or data.arms == declared:
        return
    chosen = np.bincount(data.choice[data.choice != MISSED], minlength=data.arms)
    enough_trials = chosen.sum() >= TRIALS_TO_TRY_AN_ARM * np.count_nonzero(chosen)
    if chosen[0] == 0 or (enough_trials and not chosen.all()):
        raise ValueError(
            f"The choices are coded {np.flatnonzero(chosen).tolist()}, which would make {data.arms} arms, and nobody "
            f"chose arm {chosen.argmin()}. Arms count from 0, so recode them, or let pb.read_trials(trials) do so. "
            f"If there really are {data.arms} arms, pass arms={data.arms}."
        )


def subject_labels(trials: pd.DataFrame, by: str | None) -> pd.Series:
    """Each subject's value of the column `by`, in the order of `Sequences.subjects`. None pools everyone."""
    subject = trials["subject"].astype(str).rename("subject")
    if by is None or by == "subject":
        people = pd.Index(subject.unique(), name="subject").sort_values()
        return pd.Series("all" if by is None else people, people)
    require(trials, by)
    refuse(trials, trials[by].isna().to_numpy(), by, "is missing")
    labels = trials[by].groupby(subject)
    varying = labels.nunique().loc[lambda count: count > 1]
    if len(varying):
        raise ValueError(f"Subject {varying.index[0]!r} has more than one value of {by!r}.")
    return labels.first()


def _choices(trials: pd.DataFrame, most_arms: int) -> np.ndarray:
    choice = numbers(trials, "choice")
    no_arm = (choice < 0) | (choice >= most_arms) | (choice > np.floor(choice))
    refuse(trials, no_arm, "choice", f"is not an arm from 0 to {most_arms - 1}")
    return np.where(np.isnan(choice), MISSED, choice).astype(np.int32)


def _count_arms(trials: pd.DataFrame, choice: np.ndarray, offered: np.ndarray | None, arms: int | None) -> int:
    if offered is None:
        return arms or max(2, int(choice.max()) + 1, _labelled_arms(trials))
    count = offered.shape[1]
    if count != (arms or count) or not 2 <= count <= MAX_ARMS:
        raise ValueError(
            f"The table has {count} columns offered_0, offered_1 and so on. "
            f"It needs one for each arm: {arms or f'from 2 to {MAX_ARMS}'}."
        )
    return count


def _labelled_arms(trials: pd.DataFrame) -> int:
    """`read_trials` records every arm, so a part of its table still has the arms that nobody in it chose."""
    if "cue" in trials:  # the labels may then be those of all cues' arms
        return 0
    return len(getattr(trials.dtypes.get("file_choice"), "categories", ()))
