"""Recovery: simulate agents with a known model and parameters, and fit them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..engine.agents import Agents
from ..engine.simulation import simulate
from ..models.base import Model
from ..tasks import reward_rates
from .fits import fit


def recover(
    model: Model, task: pd.DataFrame, *, truth: Agents | None = None, repeats: int = 1, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """Each subject of `task` plays it `repeats` times, and each play is fitted. `options` go to `fit`.

    `truth` gives the subjects' parameters, by default drawn from the model's prior. The result has a row per
    subject, repeat and parameter: `true` and `fitted`, the same as `true_theta` and `fitted_theta` on the
    unconstrained scale, and whether the fit `converged`.
    """
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}.")
    task, arms = task.astype({"subject": str}), reward_rates(task).shape[1]
    space, subjects = model.space(arms), pd.Index(sorted(task["subject"].unique()), name="subject")
    if truth is None:
        theta = np.random.default_rng([seed, 1]).normal(space.prior_mean, space.prior_sd, (len(subjects), space.size))
        values = space.natural(theta)
    else:
        values = truth.parameters[space.names].to_numpy(float)[truth.units(task)]

    plays = pd.MultiIndex.from_product([range(repeats), subjects], names=["repeat", "subject"])
    names = pd.Index([f"{repeat} {subject}" for repeat, subject in plays], name="subject")
    true = np.tile(values, (repeats, 1))
    agents = Agents(model, pd.DataFrame(true, names, space.names), "subject", arms)
    repeated = pd.concat([task.assign(subject=f"{r} " + task["subject"]) for r in range(repeats)], ignore_index=True)
    fitted = fit(model, simulate(agents, repeated, seed=seed), by="subject", arms=arms, seed=seed, **options)

    columns = {
        "true": true,
        "fitted": fitted.parameters.loc[names].to_numpy(),
        "true_theta": space.unconstrained(true),
        "fitted_theta": fitted.theta.loc[names].to_numpy(),
        "converged": np.repeat(fitted.converged[names].to_numpy(), space.size),
    }
    rows = pd.MultiIndex.from_product([range(repeats), subjects, space.names], names=[*plays.names, "parameter"])
    return (
        pd.DataFrame({name: array.ravel() for name, array in columns.items()}, rows)
        .reset_index()
        .assign(simulated=True)
    )


def recover_models(agents: Mapping[str, Agents], task: pd.DataFrame, *, seed: int = 0, **options: Any) -> pd.DataFrame:
    """Each of the `agents` plays `task`, and every one of their models is fitted to every play.

    The result holds log evidences: a row per `simulated` model and `subject`, and a column per `fitted` model.
    """
    task, arms = task.astype({"subject": str}), reward_rates(task).shape[1]
    plays = pd.concat(
        simulate(each, task, seed=seed * len(agents) + k).assign(subject=f"{k} " + task["subject"])
        for k, each in enumerate(agents.values())
    )
    subjects = sorted(task["subject"].unique())
    evidence = pd.DataFrame(
        {
            name: fit(each.model, plays, by="subject", arms=arms, seed=seed, **options).log_evidence
            for name, each in agents.items()
        }
    ).loc[[f"{k} {subject}" for k in range(len(agents)) for subject in subjects]]
    rows = pd.MultiIndex.from_product([list(agents), subjects], names=["simulated", "subject"])
    return evidence.set_axis(rows).rename_axis(columns="fitted")
