"""Made-up inputs for the tests."""

import numpy as np
import pandas as pd

import psybandit as pb


def random_trials(seed=0, subjects=4, blocks=3, longest=40, arms=2, misses=0.0):
    """Sticky random choices in blocks of unequal length, in two groups."""
    rng = np.random.default_rng(seed)
    parts = []
    for subject in range(subjects):
        for block in range(1, blocks + 1):
            size = rng.integers(1, longest + 1)
            choice = pd.Series(rng.integers(arms, size=size), dtype=float)
            choice = choice.where((rng.random(size) < 0.5) | (np.arange(size) == 0)).ffill()
            columns = {
                "subject": f"{subject:03}",
                "group": "ab"[subject % 2],
                "block": block,
                "trial": np.arange(1, size + 1),
                "choice": choice.mask(rng.random(size) < misses),
                "reward": (rng.random(size) < 0.4).astype(float),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def one_block(choices, rewards=0, subject="a"):
    trial = range(1, len(choices) + 1)
    return pd.DataFrame({"subject": subject, "block": 1, "trial": trial, "choice": choices, "reward": rewards})


def random_agents(model, arms=2, seed=0):
    space = model.space(arms)
    values = space.natural(np.random.default_rng(seed).normal(0, 0.3, (1, space.size)))
    return pb.Agents(model, pd.DataFrame(values, ["all"], space.names), None, arms)


def named(agents):
    """The single parameter set of `agents`, as an array per name."""
    row, parameters = agents.parameters.iloc[0], agents.model.parameters_for(agents.arms)
    stem = row.index.str.replace(r"\[.*", "", regex=True)
    return {name: row[stem == name].to_numpy().reshape(parameter.shape) for name, parameter in parameters.items()}


def learners(subjects=6, trials=60, seed=0):
    """Simulated QLP agents."""
    agents = pb.with_parameters(pb.models.QLP(), learning_rate=0.3, beta=3, perseveration=0.5)
    task = pb.tasks.stationary([(0.8, 0.2), (0.3, 0.7)], subjects=subjects, trials=trials)
    return pb.simulate(agents, task, seed=seed)
