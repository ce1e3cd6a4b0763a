"""Small simulated stand-ins for the published data, with the same columns. They describe nobody."""

import numpy as np
import pandas as pd
from scipy.special import expit

from .. import models, tasks
from ..engine.agents import with_parameters
from ..engine.simulation import simulate
from . import papers
from .datasets import GROUPS

PER_GROUP, PER_BLOCK = 5, 50  # people and trials
RESTLESS_PEOPLE, RESTLESS_TRIALS = 48, 80
SEED = 0


def dezfouli2019_people() -> pd.DataFrame:
    rng, size = np.random.default_rng(SEED), len(GROUPS) * PER_GROUP
    group = pd.Categorical(np.repeat(GROUPS, PER_GROUP), GROUPS)
    return pd.DataFrame(
        {
            "subject": tasks.subject_names(size),
            "group": group,
            "hdrs": rng.poisson(np.array([3, 14, 9])[group.codes]),
            "ymrs": rng.poisson(np.array([2, 3, 5])[group.codes]),
            "scanner": (np.arange(size) % 2 == 0) & (group != "Depression"),
            "simulated": True,
        }
    )


def dezfouli2019() -> pd.DataFrame:
    """GQL agents that tend to switch after a reward, and perseverate less from one group to the next."""
    people = dezfouli2019_people().set_index("subject")
    noise = np.random.default_rng(SEED).normal(0, 0.3, len(people))
    stickiness = 2.6 - 0.5 * people["group"].cat.codes + noise
    agents = with_parameters(
        models.GQL(1),
        learning_rate=0.5,
        history_rate=0.5,
        value_weight=2,
        history_weight=stickiness,
        interaction=-3,
    )
    task = tasks.dezfouli2019(subjects=len(people), trials=PER_BLOCK).join(people["group"], on="subject")
    return simulate(agents, task.assign(half=(task["block"] > 6) + 1), seed=SEED)


def yan2025_followup() -> pd.DataFrame:
    return _restless_study(SEED)[0]


def yan2025_followup_people() -> pd.DataFrame:
    return _restless_study(SEED)[1]


def yan2025_people() -> pd.DataFrame:
    trials, people = _restless_study(SEED + 1)
    chance = trials.groupby("subject")[["p_0", "p_1", "p_2"]].mean().mean(axis=1)
    measures = papers.yan_measures(trials).assign(above_chance=lambda table: table["reward"] - chance)
    return people.assign(gender=(people["sex"] == "Male") + 1).join(measures, on="subject")


def example_study(
    people: int = 60, trials: int = 150, effect: float = 0.6, seed: int = 0, sessions: int = 1
) -> tuple[pd.DataFrame, ...]:
    """Trials and scores of Rescorla-Wagner agents that perseverate. `trials` are shared out among the `sessions`.

    `anxiety` correlates `effect` with the logit of the learning rate. `apathy`, `age` and the groups mean nothing.
    """
    rng, task = np.random.default_rng([seed, 2]), tasks.restless(subjects=people, trials=trials, seed=seed)
    if sessions > 1:
        session = 1 + (task["trial"] - 1) * sessions // trials
        task = task.assign(block=session, session=session)
    rate, beta, sticky, *noise = (pd.Series(z, tasks.subject_names(people)) for z in rng.normal(size=(6, people)))
    values = {"learning_rate": expit(rate), "beta": np.exp(1.5 + 0.3 * beta), "perseveration": 1 + 0.4 * sticky}
    agents = with_parameters(models.RW1(perseveration=True), arms=3, **values)
    anxiety = effect * rate + np.sqrt(1 - effect**2) * noise[0]
    scores = pd.DataFrame({"anxiety": 10 + 3 * anxiety, "apathy": 20 + 5 * noise[1], "age": 40 + 7 * noise[2]}).round()
    scores["group"] = rng.permutation(np.resize(["A", "B"], people))
    return simulate(agents, task, seed=seed), scores.rename_axis("subject").reset_index()


def _restless_study(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Kalman agents, with symptom scores that have nothing to do with their choices."""
    rng, names = np.random.default_rng(seed), tasks.subject_names(RESTLESS_PEOPLE)
    log_ratio, log_beta = (pd.Series(rng.normal(*shape, len(names)), names) for shape in [(-1, 1.5), (1.2, 0.4)])
    agents = with_parameters(models.Kalman(all_arms=True), arms=3, log_ratio=log_ratio, beta=np.exp(log_beta))
    trials = simulate(agents, tasks.restless(subjects=len(names), trials=RESTLESS_TRIALS, seed=seed), seed=seed)
    ranges = {"anxiety": (0, 22), "apathy": (5, 42), "trait_anxiety": (20, 81), "age": (18, 60)}
    scores = {name: rng.integers(*bounds, len(names)) for name, bounds in ranges.items()}
    return trials, pd.DataFrame(
        {"subject": names, **scores, "sex": rng.choice(["Female", "Male"], len(names)), "simulated": True}
    )
