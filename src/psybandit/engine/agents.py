"""A model with values for its parameters: all that prediction and simulation need."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.trials import encode, subject_labels
from ..models.base import Model
from .execution import Engine


@dataclass(frozen=True, eq=False)
class Agents:
    """`parameters` has a row for each value of the column `by`, or a single row if `by` is None."""

    model: Model
    parameters: pd.DataFrame
    by: str | None
    arms: int

    def only(self, label: Hashable) -> "Agents":
        """One subject's or group's parameters, to be used for everybody."""
        return Agents(self.model, self.parameters.loc[[label]], None, self.arms)

    def units(self, trials: pd.DataFrame) -> np.ndarray:
        """The row of `parameters` for each subject of `trials`, in sorted order."""
        labels = subject_labels(trials, self.by)
        unit = np.zeros(len(labels), int) if self.by is None else self.parameters.index.get_indexer(labels)
        if (unit < 0).any():
            raise ValueError(f"There are no parameters for {self.by} {labels[unit < 0].iloc[0]!r}.")
        return unit

    def engine(self, trials: pd.DataFrame, resets_at: str | None = None) -> tuple[Engine, np.ndarray]:
        """The engine on `trials`, and the parameters (units, D) that go with it."""
        data = encode(trials, resets_at or self.model.resets_at, self.arms)
        engine = Engine(self.model, data, self.units(trials), len(self.parameters))
        return engine, self.parameters[engine.space.names].to_numpy(float)


def with_parameters(model: Model, *, arms: int = 2, **parameters: ArrayLike | pd.Series) -> Agents:
    """Agents with parameters that you choose. Give a Series, indexed by subject, for any that differ by person."""
    space = model.space(arms)
    varying = pd.DataFrame({name: value for name, value in parameters.items() if isinstance(value, pd.Series)})
    if varying.empty:
        return Agents(model, pd.DataFrame(space.flatten(parameters, {}), ["all"], space.names), None, arms)
    rows = space.flatten(parameters, {name: np.stack(column.tolist()) for name, column in varying.items()})
    return Agents(model, pd.DataFrame(rows, varying.index.astype(str).rename("subject"), space.names), "subject", arms)
