"""A model in which some parameters have a value for each condition or session, while the rest are shared."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..data.columns import refuse, require
from ..runtime.backend import tf
from .base import Model
from .inputs import Columns
from .parameters import Parameter

MOST_LEVELS = 50


def vary(model: Model, trials: pd.DataFrame, /, **columns: str | Sequence[str]) -> Model:
    """Let parameters differ between the levels of a column, as in `vary(model, trials, learning_rate="condition")`.

    The result is a model like any other. In place of `learning_rate` it has `learning_rate[gain]` and so on, and each
    trial uses that of its own level. Learning carries on from one level to the next, unless a new block starts.

    Args:
        model: Any model but a network.
        trials: A trials table or a task that holds every level.
        **columns: For each parameter that varies, the column by which it does. With a list of columns, it has a
            value for each combination, such as `learning_rate[pre][gain]`.
    """
    if model.network:
        raise ValueError(f"{model.name} is a network, whose weights cannot vary between trials.")
    if not columns:
        raise ValueError('Name a parameter and its column, as in learning_rate="condition".')
    lists = {name: [by] if isinstance(by, str) else list(by) for name, by in columns.items()}
    first = {name: by[0] for name, by in lists.items()}
    require(trials, *first.values())
    varying = Varying(model, first, {column: _levels(trials, column) for column in first.values()})
    rest = {copy: by[1:] for name, by in lists.items() if by[1:] for copy in varying.names_for(name)}
    return vary(varying, trials, **rest) if rest else varying


def _of_the_model(name: str) -> Any:
    return property(operator.attrgetter(f"model.{name}"))


@dataclass(frozen=True, eq=False)
class Varying(Model):
    """What `vary` returns. It is `model` in everything but its parameters."""

    model: Model
    varies_by: Mapping[str, str]  # each varying parameter's column
    levels: Mapping[str, tuple[str, ...]]  # each column's labels

    name = _of_the_model("name")
    initial_state = _of_the_model("initial_state")
    logits = _of_the_model("logits")
    update = _of_the_model("update")
    regressors = _of_the_model("regressors")
    next_block = _of_the_model("next_block")
    resets_at = _of_the_model("resets_at")
    shared_by_cues = _of_the_model("shared_by_cues")
    looks_ahead = _of_the_model("looks_ahead")
    floor = _of_the_model("floor")
    check_rewards = _of_the_model("check_rewards")
    reward_range = _of_the_model("reward_range")

    @property
    def named_columns(self) -> Columns:
        own = self.model.named_columns
        return own._replace(levels={**own.levels, **self.levels})

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        own = self.model.parameters_for(arms)
        unknown = [name for name in self.varies_by if name not in own]
        if unknown:
            raise ValueError(f"{self.name} has no parameter {unknown[0]!r} to vary. It has {list(own)}.")
        return {copy: parameter for name, parameter in own.items() for copy in self.names_for(name)}

    def parameters_at(self, p: Mapping[str, tf.Tensor], levels: Mapping[str, tf.Tensor]) -> Mapping[str, tf.Tensor]:
        current = dict(p)
        for name, column in self.varies_by.items():
            copies = [current.pop(copy) for copy in self.names_for(name)]
            current[name] = copies[0]
            for level, copy in enumerate(copies[1:], 1):
                current[name] = tf.where(levels[column][level], copy, current[name])
        return self.model.parameters_at(current, levels)

    def names_for(self, name: str) -> list[str]:
        """The parameters that stand in for `name`, in the order of the levels."""
        if name not in self.varies_by:
            return [name]
        return [f"{name}[{level}]" for level in self.levels[self.varies_by[name]]]


def _levels(trials: pd.DataFrame, column: str) -> tuple[str, ...]:
    if column in ("choice", "reward", "forgone"):
        raise ValueError(f"A parameter cannot vary by {column!r}, which a person does not know before choosing.")
    if "choice" in trials:
        refuse(trials, (trials[column].isna() & trials["choice"].notna()).to_numpy(), column, "is missing")
    labels = trials[column].dropna().drop_duplicates().sort_values().astype(str)
    if len(labels) > MOST_LEVELS:
        raise ValueError(f"{column!r} has {len(labels)} levels, and a parameter can vary over at most {MOST_LEVELS}.")
    return tuple(labels)
