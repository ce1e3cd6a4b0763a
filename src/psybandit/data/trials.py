"""The trials table: its rules, and the plain arrays that the engine reads from it."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

MISSED = -1
MAX_ARMS = 100


@dataclass(frozen=True)
class Sequences:
    """Trials in time order within each subject. Every array but `subjects` has an entry per trial."""

    subjects: np.ndarray  # the IDs, sorted
    subject: np.ndarray  # position in `subjects`
    start: np.ndarray  # True where learning restarts
    choice: np.ndarray  # the arm, or MISSED
    reward: np.ndarray
    row: np.ndarray  # position in the table
    arms: int
    cue: np.ndarray  # True where a block starts, for a learner that lasts through a subject's blocks

    def of(self, wanted: np.ndarray) -> "Sequences":
        """The trials of some subjects, given a mask over `subjects`."""
        keep = wanted[self.subject]
        renumbered = (np.cumsum(wanted) - 1)[self.subject[keep]]
        start, choice, reward, row = (array[keep] for array in (self.start, self.choice, self.reward, self.row))
        return Sequences(self.subjects[wanted], renumbered, start, choice, reward, row, self.arms, self.cue[keep])

    def per_subject(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` over each subject's answered trials."""
        return np.bincount(self.subject, np.where(self.choice == MISSED, 0, values), len(self.subjects))

    @property
    def answered(self) -> np.ndarray:
        """How many trials each subject answered."""
        return self.per_subject(np.ones(len(self.choice)))

    @property
    def place(self) -> np.ndarray:
        """Where each row of the table is in these arrays, so `values[place]` is in the table's order."""
        place = np.empty_like(self.row)
        place[self.row] = np.arange(len(place))
        return place

    def fingerprint(self) -> str:
        """A digest of all that a model can see, the same on any machine and for any row order."""
        digest = hashlib.sha256("\n".join([str(self.arms), *self.subjects]).encode())
        for array in (self.subject, self.start, self.choice, self.reward, np.flatnonzero(self.cue)):
            digest.update(array.astype("<f8").tobytes())
        return digest.hexdigest()


def require(table: pd.DataFrame, *columns: str) -> None:
    """Refuse a table that lacks any of `columns`."""
    missing = [column for column in columns if column not in table]
    if missing:
        raise ValueError(f"The table has no column {missing}. It has {list(table.columns)}.")


def time_order(trials: pd.DataFrame) -> np.ndarray:
    """Row positions sorted by subject, block and trial. Blocks named by text keep their order in the table."""
    return _in_order(trials)[0]


def encode(trials: pd.DataFrame, resets_at: str = "block", arms: int | None = None) -> Sequences:
    """Check a trials table and put it in time order.

    Learning restarts wherever the column `resets_at` changes, or at each block if there is no such column.
    """
    require(trials, "subject", "block", "trial", "choice", "reward")
    order, subject, subjects = _in_order(trials)
    choice, reward = _numbers(trials, "choice"), _numbers(trials, "reward")
    missed = np.isnan(choice)
    limit = arms or MAX_ARMS
    no_arm = (choice < 0) | (choice >= limit) | (choice > np.floor(choice))
    _refuse(trials, no_arm, "choice", f"is not an arm from 0 to {limit - 1}")
    _refuse(trials, ~missed & ~np.isfinite(reward), "reward", "is not a finite number")
    subject = subject[order]
    episode = pd.factorize(trials[resets_at if resets_at in trials else "block"])[0]
    start = np.r_[True, (np.diff(subject) != 0) | (np.diff(episode[order]) != 0)]
    cue = np.zeros(len(start), bool)
    if resets_at == "subject":
        cue = ~start & (np.diff(pd.factorize(trials["block"])[0][order], prepend=-1) != 0)
    choice = np.where(missed, MISSED, choice).astype(np.int32)
    return Sequences(
        subjects=np.asarray(subjects, str),
        subject=subject,
        start=start,
        choice=choice[order],
        reward=np.where(missed, 0.0, reward)[order],
        row=order,
        arms=arms or max(2, int(choice.max()) + 1, _labelled_arms(trials)),
        cue=cue,
    )


def subject_labels(trials: pd.DataFrame, by: str | None) -> pd.Series:
    """Each subject's value of the column `by`, in the order of `Sequences.subjects`. None pools everyone."""
    subject = trials["subject"].astype(str).rename("subject")
    if by is None or by == "subject":
        people = pd.Index(subject.unique(), name="subject").sort_values()
        return pd.Series("all" if by is None else people, people)
    require(trials, by)
    _refuse(trials, trials[by].isna().to_numpy(), by, "is missing")
    labels = trials[by].groupby(subject)
    varying = labels.nunique().loc[lambda count: count > 1]
    if len(varying):
        raise ValueError(f"Subject {varying.index[0]!r} has more than one value of {by!r}.")
    return labels.first()


def _in_order(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """`time_order`, each row's subject as a number, and the sorted IDs."""
    require(trials, "subject", "block", "trial")
    if trials.empty:
        raise ValueError("The table has no trials.")
    for column in ("subject", "block", "trial"):
        _refuse(trials, trials[column].isna().to_numpy(), column, "is missing")
    subject, subjects = pd.factorize(trials["subject"].astype(str), sort=True)
    if pd.api.types.is_numeric_dtype(trials["block"]):
        block = trials["block"].to_numpy(float)
    else:
        block = trials.groupby(["subject", "block"], sort=False, observed=True).ngroup().to_numpy()
    keys, rising = (_numbers(trials, "trial"), block, subject), np.zeros(len(trials) - 1, bool)
    for key in keys:
        rising = (key[1:] > key[:-1]) | ((key[1:] == key[:-1]) & rising)
    if rising.all():
        return np.arange(len(trials)), subject, subjects
    order = np.lexsort(keys)
    repeated = np.zeros(len(trials), bool)
    repeated[order[1:]] = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
    _refuse(trials, repeated, "trial", "occurs twice in one block")
    return order, subject, subjects


def _labelled_arms(trials: pd.DataFrame) -> int:
    """`read_trials` records every arm, so a part of its table still has the arms that nobody in it chose."""
    return len(getattr(trials.dtypes.get("file_choice"), "categories", ()))


def _numbers(trials: pd.DataFrame, column: str) -> np.ndarray:
    values = pd.to_numeric(trials[column], errors="coerce").to_numpy(float, na_value=np.nan)
    _refuse(trials, np.isnan(values) & trials[column].notna().to_numpy(), column, "is not a number")
    return values


def _refuse(trials: pd.DataFrame, bad: np.ndarray, column: str, problem: str) -> None:
    if bad.any():
        at = int(bad.argmax())
        raise ValueError(
            f"Subject {str(trials['subject'].iloc[at])!r}, row {trials.index[at]}: "
            f"{column} {str(trials[column].iloc[at])!r} {problem}."
        )
