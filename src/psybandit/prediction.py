"""What a model makes of given choices and rewards: likelihoods, predictions and latent states."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .agents import Agents, with_parameters
from .engine.execution import subject_scores
from .models.base import Model
from .trials import encode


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
    engine, values = fit.engine(trials)
    policy = np.exp(engine.forward(values)[0])
    return pd.DataFrame(policy[np.argsort(engine.data.row)], trials.index).rename_axis(columns="arm")


def trace(fit: Agents, trials: pd.DataFrame) -> pd.DataFrame:
    """The model's state before each trial: the rows of `trials`, and columns such as `value[0]`."""
    engine, values = fit.engine(trials)
    rows = np.argsort(engine.data.row)
    columns = {
        f"{name}[{','.join(map(str, index))}]" if index else name: state[(rows, *index)]
        for name, state in engine.forward(values, states=True)[1].items()
        for index in np.ndindex(state.shape[1:])
    }
    return pd.DataFrame(columns, trials.index)
