"""Recovery: simulate agents with a known model and parameters, and fit them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..engine.agents import Agents
from ..engine.simulation import simulate
from ..models.base import Model
from ..tasks.payoffs import count_arms
from .fits import fit


def recover(
    model: Model, task: pd.DataFrame, *, truth: Agents | None = None, repeats: int = 1, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """Let each subject of a task play it with known parameters, and fit every play.

    Args:
        model: The model that plays and is fitted.
        task: From `pb.tasks`.
        truth: The subjects' parameters, as a fit or any `Agents`. By default they are drawn from the model's prior.
        repeats: How many times each subject plays.
        seed: Of the parameters, the plays and the fits.
        **options: For `fit`.

    Returns:
        A row per subject, repeat and parameter: `true` and `fitted`, the same as `true_theta` and `fitted_theta` on
        the fitted scale, and whether the fit `converged`.
    """
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}.")
    task = task.astype({"subject": str})
    arms = count_arms(task)
    space = model.space(arms)
    subjects = sorted(task["subject"].unique())
    if truth is None:
        theta = np.random.default_rng([seed, 1]).normal(space.prior_mean, space.prior_sd, (len(subjects), space.size))
        values = space.natural(theta)
    else:
        values = truth.parameters[space.names].to_numpy(float)[truth.units(task)]

    players = pd.Index([f"{repeat} {subject}" for repeat in range(repeats) for subject in subjects], name="subject")
    true = np.tile(values, (repeats, 1))
    reward_range = truth.reward_range if truth else None
    agents = Agents(model, pd.DataFrame(true, players, space.names), "subject", arms, reward_range=reward_range)
    repeated = pd.concat([_numbered(task, repeat) for repeat in range(repeats)], ignore_index=True)
    fitted = fit(model, simulate(agents, repeated, seed=seed), by="subject", arms=arms, seed=seed, **options)

    columns = {
        "true": true,
        "fitted": fitted.parameters.loc[players].to_numpy(),
        "true_theta": space.unconstrained(true),
        "fitted_theta": fitted.theta.loc[players].to_numpy(),
        "converged": np.repeat(fitted.converged[players].to_numpy(), space.size),
    }
    rows = pd.MultiIndex.from_product([range(repeats), subjects, space.names], names=["repeat", "subject", "parameter"])
    table = pd.DataFrame({name: array.ravel() for name, array in columns.items()}, rows)
    return table.reset_index().assign(simulated=True)


def recover_models(agents: Mapping[str, Agents], task: pd.DataFrame, *, seed: int = 0, **options: Any) -> pd.DataFrame:
    """Let several models play a task, and fit every one of them to every play.

    Args:
        agents: By name, each model with its parameters, as a fit or any `Agents`.
        task: From `pb.tasks`.
        seed: Of the plays and the fits.
        **options: For `fit`.

    Returns:
        Log evidences, with a row per `simulated` model and `subject`, and a column per `fitted` model.
    """
    task = task.astype({"subject": str})
    plays = pd.concat(
        _numbered(simulate(each, task, seed=seed * len(agents) + number), number)
        for number, each in enumerate(agents.values())
    )
    options |= {"by": "subject", "arms": count_arms(task), "seed": seed}
    evidence = pd.DataFrame({name: fit(each.model, plays, **options).log_evidence for name, each in agents.items()})
    subjects = sorted(task["subject"].unique())
    players = [f"{number} {subject}" for number in range(len(agents)) for subject in subjects]
    rows = pd.MultiIndex.from_product([list(agents), subjects], names=["simulated", "subject"])
    return evidence.loc[players].set_axis(rows).rename_axis(columns="fitted")


def _numbered(table: pd.DataFrame, number: int) -> pd.DataFrame:
    """A copy whose subjects differ from those of copies with other numbers."""
    return table.assign(subject=f"{number} " + table["subject"])
