"""A model choosing for itself (on-policy), being told its choices (off-policy), or some of each."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..tasks import reward_rates
from .agents import Agents
from .prediction import predict

KEYS = {"R": 0, "L": 1, "?": None}


def simulate(fit: Agents, task: pd.DataFrame, *, seed: int = 0, greedy: bool = False) -> pd.DataFrame:
    """Play a task from `psybandit.tasks`, and return it as a trials table with a column `simulated`.

    Every block starts afresh, unless the model resets only at a new subject. Trials with an arm in the optional
    column `forced` take that arm. With `greedy`, the others take the most probable arm, or the lowest that ties.
    """
    fit.model.require_predictive()
    rates = reward_rates(task)
    fit.model.check_rewards(np.array([0, 1]))
    if rates.shape[1] != fit.arms:
        raise ValueError(f"The task has {rates.shape[1]} arms and the model has {fit.arms}.")
    resets_at = "subject" if fit.model.resets_at == "subject" else "block"
    engine, values = fit.engine(task.assign(choice=task.get("forced", np.nan), reward=0.0), resets_at)
    rng, row = np.random.default_rng(seed), engine.data.row
    if "sd" in task:
        payoff = rng.normal(rates[row], task["sd"].to_numpy(float)[row, None]).clip(0, 1)
    else:
        payoff = (rng.random(rates.shape) < rates[row]).astype(float)
    choice = engine.simulate(values, np.zeros(rates.shape) if greedy else rng.gumbel(size=rates.shape), payoff)
    if (choice < 0).any():
        raise ValueError("The model gave no probabilities on some trials. Are its parameters all finite?")
    back = engine.data.place
    reward = payoff[np.arange(len(choice)), choice]
    return task.assign(choice=choice[back].astype(int), reward=reward[back], simulated=True)


def probe(
    fit: Agents, choices: str | Sequence[int | None], rewarded: Collection[int] = (), pays: tuple[float, float] = (0, 1)
) -> pd.DataFrame:
    """Feed one made-up block to each of the fit's parameter sets, and record the policy before every trial.

    `choices` are arms, or text such as "RRRL??": R is arm 0, L is arm 1, a digit is that arm, and ? (or None)
    lets the model take its most probable arm. `rewarded` lists the trials, from 1, that pay the second
    amount in `pays`; the others pay the first.
    """
    if isinstance(choices, str):
        keys = "".join(choices.upper().replace(",", " ").split())
        if unknown := sorted(set(keys) - set(KEYS) - set("0123456789")):
            raise ValueError(f"Choices are R, L, a digit or ?, not {unknown}.")
        choices = [KEYS[key] if key in KEYS else int(key) for key in keys]
    trial = np.arange(1, len(choices) + 1)
    if outside := sorted(set(rewarded) - set(trial.tolist())):
        raise ValueError(f"Rewarded trials must be from 1 to {len(trial)}, unlike {outside}.")
    block = pd.DataFrame({"block": 1, "trial": trial, "forced": np.array(choices, float)})
    units = pd.DataFrame({"subject": fit.parameters.index, fit.by or "subject": fit.parameters.index})
    task = units.merge(block, how="cross")
    task["reward"] = np.tile(np.where(np.isin(trial, list(rewarded)), pays[1], pays[0]).astype(float), len(units))
    if task["forced"].isna().any():
        certain = {f"p_{arm}": task["reward"] for arm in range(fit.arms)}
        task["choice"] = simulate(fit, task.assign(**certain, sd=0.0), greedy=True)["choice"]
    else:
        task["choice"] = task["forced"]
    played = task.join(predict(fit, task).add_prefix("policy_"))
    return played.assign(choice=task["choice"].astype(int), forced=task["forced"].notna())
