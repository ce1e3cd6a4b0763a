"""A trials table as the plain arrays that the engine reads."""

import dataclasses
import hashlib
from dataclasses import dataclass, field

import numpy as np

MISSED = -1


@dataclass(frozen=True)
class Sequences:
    """Stretches of learning, end to end, each in time order. Every array but `subjects` has an entry per trial.

    A part of the design is None if no trial has it.
    """

    subjects: np.ndarray  # the IDs, sorted
    arms: int
    subject: np.ndarray  # position in `subjects`
    row: np.ndarray  # position in the table
    start: np.ndarray  # True where learning restarts
    new_block: np.ndarray  # True where a later block starts, for a learner that lasts through a subject's blocks
    choice: np.ndarray  # the arm, or MISSED
    reward: np.ndarray  # 0 where there was none to see
    offered: np.ndarray | None = None  # (trials, arms)
    forced: np.ndarray | None = None
    no_feedback: np.ndarray | None = None
    forgone: np.ndarray | None = None  # NaN where it was not shown
    cue_slot: np.ndarray | None = None  # where cues stay interleaved: which copy of the state this trial's cue uses
    new_cue: np.ndarray | None = None  # and True at each cue's first trial
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # those that a model names
    levels: dict[str, np.ndarray] = field(default_factory=dict)  # one-hot, for the columns by which parameters vary

    def of(self, wanted: np.ndarray) -> "Sequences":
        """The trials of some subjects, given a mask over `subjects`."""
        keep = wanted[self.subject]
        arrays = {name: getattr(self, name)[keep] for name in ("row", "start", "new_block", "choice", "reward")}
        arrays |= {name: array[keep] for name, array in self._design().items()}
        return dataclasses.replace(
            self,
            subjects=self.subjects[wanted],
            subject=(np.cumsum(wanted) - 1)[self.subject[keep]],
            columns={name: array[keep] for name, array in self.columns.items()},
            levels={name: array[keep] for name, array in self.levels.items()},
            **arrays,
        )

    @property
    def scored(self) -> np.ndarray:
        """True for the free choices: the trials that were answered and not forced."""
        answered = self.choice != MISSED
        return answered if self.forced is None else answered & ~self.forced

    @property
    def reward_seen(self) -> np.ndarray:
        """True for the trials that were answered and gave feedback."""
        answered = self.choice != MISSED
        return answered if self.no_feedback is None else answered & ~self.no_feedback

    def per_subject(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` over each subject's scored trials."""
        return np.bincount(self.subject, np.where(self.scored, values, 0), len(self.subjects))

    @property
    def answered(self) -> np.ndarray:
        """How many scored trials each subject has."""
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
        for array in (self.subject, self.start, self.choice, self.reward, np.flatnonzero(self.new_block)):
            digest.update(array.astype("<f8").tobytes())
        for name, array in (*self._design().items(), *sorted(self.columns.items()), *sorted(self.levels.items())):
            digest.update(name.encode())
            digest.update(np.nan_to_num(array.astype("<f8"), nan=np.inf).tobytes())  # NaN has many bit patterns
        return digest.hexdigest()

    def _design(self) -> dict[str, np.ndarray]:
        names = ("offered", "forced", "no_feedback", "forgone", "cue_slot", "new_cue")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
