"""What a model makes of given choices and rewards: likelihoods, predictions and latent states."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.trials import encode
from ..models.base import Model
from .agents import Agents, with_parameters
from .execution import subject_scores


def log_likelihood(
    model: Model, trials: pd.DataFrame, *, arms: int | None = None, **parameters: ArrayLike | pd.Series
) -> pd.Series:
    """Each subject's log-likelihood, at parameters given on their natural scale."""
    given = with_parameters(model, arms=arms or encode(trials).arms, **parameters)
    return score(given, trials)["log_likelihood"]


def score(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """By subject: answered `trials`, `log_likelihood`, `nlp` (nats a trial) and `accuracy`."""
    engine, values = fit.engine(trials)
    data = engine.data
    total, correct = subject_scores(data, engine.forward(values)[0])
    answered = pd.Series(data.answered.astype(int), pd.Index(data.subjects, name="subject"))
    columns = {
        "trials": answered,
        "log_likelihood": total,
        "nlp": -total / answered,
        "accuracy": correct / answered,
    }
    return pd.DataFrame(columns)


def predict(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """The probability of each arm before each trial: the rows of `trials`, and a column per arm."""
    fit.model.require_predictive()
    policy = np.exp(_by_row(fit, trials, states=False)[0])
    return pd.DataFrame(policy, trials.index, copy=False).rename_axis(columns="arm")


def regressors(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """For imaging: `value_0` and so on before each trial, the `chosen_value`, the `prediction_error` (the reward
    minus that), and the `choice_probability`. The last three are missing on a missed trial.

    The values are the model's state `value`. A model that has none gets only the probability.
    """
    fit.model.require_predictive()
    log_policy, states = _by_row(fit, trials, states=True)
    choice, columns = trials["choice"].to_numpy(float, na_value=np.nan), {}
    picked = fit.arms * np.arange(len(choice)) + np.nan_to_num(choice).astype(int)

    def of_choice(by_arm: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(choice), np.nan, by_arm.take(picked))

    if "value" in states and states["value"].shape == log_policy.shape:
        chosen = of_choice(states["value"])
        columns = {f"value_{arm}": values for arm, values in enumerate(states["value"].T)}
        columns |= {"chosen_value": chosen, "prediction_error": trials["reward"].to_numpy(float) - chosen}
    return pd.DataFrame(columns | {"choice_probability": np.exp(of_choice(log_policy))}, trials.index, copy=False)


def trace(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """The model's state before each trial: the rows of `trials`, and columns such as `value[0]`."""
    columns = {
        f"{name}[{','.join(map(str, index))}]" if index else name: state[(..., *index)]
        for name, state in _by_row(fit, trials, states=True)[1].items()
        for index in np.ndindex(state.shape[1:])
    }
    return pd.DataFrame(columns, trials.index, copy=False)


def _by_row(fit: Agents, trials: pd.DataFrame, states: bool) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """`Engine.forward`, in the order of the table."""
    engine, values = fit.engine(trials)
    return engine.forward(values, states, engine.data.row)
