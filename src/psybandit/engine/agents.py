"""A model with values for its parameters: all that prediction and simulation need."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.trials import Sequences, subject_labels
from ..models.base import Model
from .encoding import encode_for
from .execution import Engine
from .units import By, label_units


@dataclass(frozen=True, eq=False)
class Agents:
    """A model and its parameters.

    Attributes:
        model: The model.
        parameters: On their natural scale. There is a row for each value of `by`, or a single row if that is None.
        by: The column, or columns, that say which row a trial uses.
        arms: The number of arms.
        reward_range: The lowest and highest reward of the data that they were fitted to, if any.
    """

    model: Model
    parameters: pd.DataFrame
    by: By
    arms: int
    reward_range: tuple[float, float] | None = field(default=None, kw_only=True)

    def only(self, label: Hashable) -> "Agents":
        """One subject's or group's parameters, to be used for everybody."""
        return Agents(self.model, self.parameters.loc[[label]], None, self.arms, reward_range=self.reward_range)

    def units(self, trials: pd.DataFrame) -> np.ndarray:
        """The row of `parameters` for each subject of `trials`, in sorted order."""
        if isinstance(self.by, tuple):
            raise ValueError(
                f"This needs one set of parameters for each subject, not one for each {' and '.join(self.by)}. "
                "To let parameters differ within a person, use pb.vary."
            )
        return self._rows(pd.Index(subject_labels(trials, self.by)))

    def engine(self, trials: pd.DataFrame) -> tuple[Engine, np.ndarray]:
        """The engine on `trials`, and the parameters (units, D) that go with it."""
        return self.engine_on(encode_for(self.model, trials, self.arms), trials)

    def engine_on(self, data: Sequences, trials: pd.DataFrame) -> tuple[Engine, np.ndarray]:
        """`engine`, where `data` already holds the `trials`."""
        data, labels = label_units(data, trials, self.by)
        engine = Engine(self.model, data, self._rows(labels), len(self.parameters))
        return engine, self.parameters[engine.space.names].to_numpy(float)

    def _rows(self, labels: pd.Index) -> np.ndarray:
        if self.by is None:
            return np.zeros(len(labels), int)
        rows = self.parameters.index.get_indexer(labels)
        if (rows < 0).any():
            raise ValueError(f"There are no parameters for {self.by} {labels[rows < 0].tolist()[0]!r}.")
        return rows


def with_parameters(model: Model, *, arms: int = 2, **parameters: ArrayLike | pd.Series) -> Agents:
    """Agents with parameters that you choose.

    Args:
        model: Any model.
        arms: The number of arms.
        **parameters: A value for each, on its natural scale. Give a Series, indexed by subject, for any that differ
            by person.
    """
    space = model.space(arms)
    varying = pd.DataFrame({name: value for name, value in parameters.items() if isinstance(value, pd.Series)})
    if varying.empty:
        return Agents(model, pd.DataFrame(space.flatten(parameters, {}), ["all"], space.names), None, arms)
    rows = space.flatten(parameters, {name: np.stack(column.tolist()) for name, column in varying.items()})
    subjects = varying.index.astype(str).rename("subject")
    return Agents(model, pd.DataFrame(rows, subjects, space.names), "subject", arms)
