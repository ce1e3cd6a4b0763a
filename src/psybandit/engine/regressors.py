"""A model's own quantities on every trial, to relate to brain or body signals."""

import numpy as np
import pandas as pd

from ..data.sequences import MISSED
from ..models.base import State
from ..runtime.backend import tf
from .agents import Agents
from .record import Trial
from .step import Step, Tensors

# One that is named like these says something about the outcome, so it is missing where there was none to see.
ABOUT_THE_OUTCOME = "prediction_error"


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

    # The states are known by now, so every trial can be a lane of a single step.
    step = Step(fit.model, fit.arms)
    trial = engine.records.map(lambda array: _as_lanes(array[:-1]))
    state = {name: _as_lanes(array) for name, array in states.items()}
    if fit.model.network and engine.units > 1:  # each set of weights would need a step of its own
        found: dict[str, tf.Tensor] = {}
    else:
        by_trial = values if fit.model.network else values[engine.unit]
        p = fit.model.parameters_at(step.named(_as_lanes(by_trial)), trial.levels)
        found = dict(step.regressors(p, state, trial))
        if "prediction_error" not in found and _learns_towards_reward(step, p, state, trial, found):
            found["prediction_error"] = trial.reward - found["chosen_value"]

    columns = {}
    for name, tensor in found.items():
        array = np.asarray(tensor)
        if array.shape not in ((len(trials),), (fit.arms, len(trials))):
            raise ValueError(f"The regressor {name!r} of {fit.model.name} must be (lanes,) or (arms, lanes).")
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
