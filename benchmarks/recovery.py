"""Do the standard models recover their parameters? Prints the table of docs/standard-models.md.

Simulated people are drawn from a plausible range of each parameter, which is narrower than the prior of the fit and
is not told to it. Name some models to run only those: python benchmarks/recovery.py ORL Daw
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import psybandit as pb

PEOPLE = 100
RATE = (0.05, 0.7)
BETA = (2, 10)
BASE = {"learning_rate": RATE, "beta": BETA}


def reversals(people):
    """Two arms that pay with chances 0.8 and 0.2, and swap every 30 of 300 trials."""
    task = pb.tasks.stationary([[0.8, 0.2]], subjects=people, trials=300)
    first = np.where((task["trial"] - 1) // 30 % 2 == 0, 0.8, 0.2)
    return task.assign(p_0=first, p_1=1 - first)


def restless(people):
    """Three arms whose chances of paying drift, for 300 trials."""
    return pb.tasks.restless(subjects=people, trials=300)


def pairs(people):
    """Sixteen pairs of 20 trials. Half gain and half lose, and half of each show the forgone outcome."""
    task = pb.tasks.stationary([[0.25, 0.75]] * 16, subjects=people, trials=20)
    low = -(task["block"] % 2)
    return task.assign(reward_low=low, reward_high=low + 1, shows_forgone=task["block"] > 8)


def go_nogo(people):
    """Go or no-go, to gain or to avoid a loss: 60 trials of each, with chances 0.8 and 0.2."""
    task = pb.tasks.stationary([[0.2, 0.8], [0.2, 0.8], [0.8, 0.2], [0.8, 0.2]], subjects=people, trials=60)
    low = -(task["block"] % 2)
    return task.assign(reward_low=low, reward_high=low + 1)


def points(people):
    """Four arms whose means drift, for 300 trials, as in Daw et al. (2006)."""
    return pb.cohorts.drifting_points(people, trials=300)


def long_points(people):
    """The same for 1,500 trials."""
    return pb.cohorts.drifting_points(people, trials=1500)


def short_games(people):
    """Thirty games of 10 trials, each with two new arms that pay points."""
    task = pb.tasks.stationary([[0.5, 0.5]] * 30, subjects=people, trials=10).drop(columns=["p_0", "p_1", "better"])
    rng = np.random.default_rng(0)
    means = rng.normal(0.5, 0.15, (people * 30, 2)).repeat(10, axis=0)
    paid = rng.normal(means, 0.04).clip(0, 1)
    return task.assign(reward_if_0=paid[:, 0], reward_if_1=paid[:, 1])


def iowa(people):
    """The Iowa task, with its 100 cards."""
    return pb.tasks.iowa(subjects=people)


def long_iowa(people):
    """The same with 1,000 cards."""
    return pb.tasks.iowa(subjects=people, trials=1000)


class Case(NamedTuple):
    task: Callable[[int], pd.DataFrame]
    ranges: dict
    model: pb.Model | None = None  # by default, the catalogue's


def signed(**options):
    return pb.models.DeltaRule(reward_range=(-1, 1), **options)


CASES = {
    "Forgetful": Case(restless, BASE | {"forgetting": (0.02, 0.5)}),
    "Kernel": Case(restless, BASE | {"kernel_rate": RATE, "kernel_weight": (0.5, 3)}),
    "Lapse": Case(restless, {"learning_rate": RATE, "beta": (5, 15), "lapse": (0.01, 0.3)}),
    "Start": Case(pairs, BASE | {"start_value": (-0.8, 0.8)}, signed(fitted_start=True)),
    "Fictitious": Case(reversals, BASE),
    "PearceHall": Case(reversals, {"learning_rate": (0.2, 0.9), "beta": BETA, "associability_rate": RATE}),
    "Counterfactual": Case(
        pairs,
        {"chosen_rate": RATE, "unchosen_rate": RATE, "beta": BETA},
        signed(counterfactual=True, rates="choice"),
    ),
    "Confirmation": Case(
        pairs,
        {"confirming_rate": RATE, "disconfirming_rate": RATE, "beta": BETA},
        signed(counterfactual=True, rates="confirmation"),
    ),
    "Relative": Case(pairs, BASE | {"context_rate": RATE}, signed(counterfactual=True, relative=True)),
    "Sensitivity": Case(pairs, {"learning_rate": RATE, "gain_sensitivity": BETA, "loss_sensitivity": BETA}),
    "Daw": Case(
        points,
        {
            "decay": (0.8, 0.99),
            "centre": (0.3, 0.7),
            "drift": (0.02, 0.1),
            "beta": (5, 20),
            "exploration_bonus": (-1, 1.5),
        },
    ),
    "Gershman": Case(
        short_games,
        {"value_weight": (0, 3), "directed": (0, 3), "random": (0, 2)},
        pb.models.HybridExplorer(drift=0),
    ),
    "GoNoGo": Case(
        go_nogo,
        {
            "learning_rate": (0.05, 0.5),
            "sensitivity": BETA,
            "go_bias": (-0.5, 1.5),
            "pavlovian_bias": (0, 0.8),
            "lapse": (0.01, 0.2),
        },
    ),
    "PVLDelta": Case(
        iowa,
        {"learning_rate": (0.05, 0.5), "curvature": (0.2, 1), "loss_aversion": (0.3, 3), "consistency": (0.5, 2)},
    ),
    "ORL": Case(
        iowa,
        {
            "gain_rate": (0.05, 0.5),
            "loss_rate": (0.02, 0.3),
            "frequency_weight": (-1, 3),
            "persistence_weight": (-2, 3),
            "persistence_decay": (0.1, 1.5),
        },
    ),
}

# Does a parameter that recovers badly do better with more trials?
CASES["Daw, longer"] = Case(long_points, CASES["Daw"].ranges, pb.models.DecayingKalman())
CASES["ORL, longer"] = Case(long_iowa, CASES["ORL"].ranges, pb.models.ORL())


def recovery(name, people=PEOPLE):
    """For each parameter, the rank correlation of true and fitted values, and the median error."""
    case = CASES[name]
    model = case.model or pb.models.by_name(name)
    task = case.task(people)
    rng = np.random.default_rng(0)
    subjects = task["subject"].unique()
    true = pd.DataFrame({key: rng.uniform(*bounds, people) for key, bounds in case.ranges.items()}, subjects)
    arms = len(task.filter(regex=r"^(p|reward_if)_\d+$").columns)
    agents = pb.with_parameters(model, arms=arms, **dict(true.items()))
    fitted = pb.fit(model, pb.simulate(agents, task), by="subject", arms=arms).parameters
    summary = {"rho": true.corrwith(fitted, method="spearman"), "bias": (fitted - true).median()}
    return pd.DataFrame(summary, list(case.ranges))


if __name__ == "__main__":
    print("| Model | Task | Rank correlation (median of fitted minus true) |\n|---|---|---|")
    for name in sys.argv[1:] or CASES:
        cells = [f"`{row.Index}` {row.rho:.2f} ({row.bias:+z.2f})" for row in recovery(name).itertuples()]
        print(f"| {name} | {CASES[name].task.__name__.replace('_', ' ')} | {', '.join(cells)} |", flush=True)
