"""A model's own quantities on every trial, to relate to brain or body signals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data.sequences import MISSED
from ..models.base import State
from ..runtime.backend import tf
from .agents import Agents
from .execution import Engine
from .record import Trial
from .step import Step, Tensors

# One that is named like these says something about the outcome, so it is missing where there was none to see.
ABOUT_THE_OUTCOME = "prediction_error"
TRIALS_AT_ONCE = 30_000  # which stay in the cache


def regressors(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """What the model's `regressors` method gives on each trial, and the `choice_probability`.

    A model with a state `value` gives `value_0` and so on before the trial, and the `chosen_value`. If its update
    moves that value towards the reward itself, the difference between them is given as the `prediction_error`.

    Args:
        fit: A fit, or any `Agents`.
        trials: A trials table.

    Returns:
        The rows of `trials`. What depends on the choice is missing on a missed trial, a prediction error is missing
        without feedback, and the probability is missing on a forced trial.
    """
    fit.model.require_predictive()
    engine, values = fit.engine(trials)
    data = engine.data
    log_policy, states = engine.forward(values, states=True)

    columns = {}
    for name, array in _own_regressors(engine, values, states).items():
        if ABOUT_THE_OUTCOME in name:
            array = np.where(data.reward_seen, array, np.nan)
        if array.ndim == 1:
            columns[name] = np.where(data.choice == MISSED, np.nan, array)
        else:
            columns |= {f"{name}_{arm}": row for arm, row in enumerate(array)}
    chosen = log_policy[np.arange(len(trials)), data.choice]
    columns["choice_probability"] = np.where(data.scored, np.exp(chosen), np.nan)
    place = data.place
    return pd.DataFrame({name: column[place] for name, column in columns.items()}, trials.index, copy=False)


def _own_regressors(engine: Engine, values: np.ndarray, states: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each is (trials,) or (arms, trials). The states are known, so every trial can be a lane of a single step."""
    model = engine.model
    step = Step(model, engine.data.arms)
    count = len(engine.unit)
    arrays: dict[str, np.ndarray] = {}
    has_plain_error = True
    for rows, by_lane in _parameters_by_trial(engine, values):
        trial = engine.records.at(rows).map(_as_lanes)
        state = {name: _as_lanes(array[rows]) for name, array in states.items()}
        p = model.parameters_at(step.named(_as_lanes(by_lane)), trial.levels)
        found = step.regressors(p, state, trial)
        has_plain_error = has_plain_error and "prediction_error" not in found
        has_plain_error = has_plain_error and _learns_towards_reward(step, p, state, trial, found)
        for name, tensor in found.items():
            if tuple(tensor.shape) not in (trial.choice.shape, (step.arms, *trial.choice.shape)):
                raise ValueError(f"The regressor {name!r} of {model.name} must be (lanes,) or (arms, lanes).")
            arrays.setdefault(name, np.empty((*tensor.shape[:-1], count)))[..., rows] = tensor
    if has_plain_error:
        arrays["prediction_error"] = engine.data.reward - arrays["chosen_value"]
    return arrays


def _parameters_by_trial(engine: Engine, values: np.ndarray) -> Iterator[tuple[np.ndarray | slice, np.ndarray]]:
    """Sets of trials, each with a row of parameters for every trial or, for a network, one row for all."""
    if engine.model.network:
        for unit in np.unique(engine.unit):
            yield np.flatnonzero(engine.unit == unit), values[[unit]]
        return
    for first in range(0, len(engine.unit), TRIALS_AT_ONCE):
        rows = slice(first, min(first + TRIALS_AT_ONCE, len(engine.unit)))
        yield rows, values[engine.unit[rows]]


def _learns_towards_reward(step: Step, p: Tensors, state: State, trial: Trial, found: Tensors) -> bool:
    """Whether a reward equal to the chosen value would have left that value as it was, on every trial.

    That is false for a model that scales or bends its rewards, whose prediction error only it can give.
    """
    if "chosen_value" not in found:
        return False
    expected = found["chosen_value"]
    after = step.learn(p, state, trial._replace(reward=expected))
    afterwards = step.regressors(p, after, trial)["chosen_value"]
    return bool(np.allclose(afterwards, expected, rtol=1e-9, atol=1e-12, equal_nan=True))


def _as_lanes(array: np.ndarray) -> tf.Tensor:
    return tf.constant(np.moveaxis(array, 0, -1))
