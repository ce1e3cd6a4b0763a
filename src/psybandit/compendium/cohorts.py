"""Small simulated stand-ins for the published data, with the same columns. They describe nobody."""

import numpy as np
import pandas as pd
from scipy.special import expit

from .. import models, tasks
from ..engine.agents import Agents, with_parameters
from ..engine.simulation import simulate
from ..models.base import Model
from . import papers
from .datasets import GROUPS, ahn
from .datasets.points import schedule_columns

SEED = 0
PER_GROUP = 5  # people
PER_BLOCK = 50  # trials
RESTLESS_PEOPLE = 48
RESTLESS_TRIALS = 80
OTHER_PEOPLE = 24  # in the stand-in for each of the other labs' studies
DROP_OUTS = 4  # of them miss Witte et al.'s second session, or Suthaharan et al.'s questionnaires
SCATTER = 0.6  # the SD of their parameters, on the fitted scale
RETEST_CORRELATION = 0.6  # of those parameters, between sessions
SHORT_IOWA = 95  # cards

# The random walk of Daw et al. (2006), in hundreds of points.
WALK_DECAY = 0.9836
WALK_CENTRE = 0.5
WALK_STEP = 0.028
WALK_NOISE = 0.04
WALK_ARMS = 4


def dezfouli2019_people() -> pd.DataFrame:
    """Five people in each group, with higher depression and mania scores in the patients."""
    rng = np.random.default_rng(SEED)
    size = len(GROUPS) * PER_GROUP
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
    """Kalman agents on three restless arms."""
    return _restless_study(SEED)[0]


def yan2025_followup_people() -> pd.DataFrame:
    """Their scores, which have nothing to do with their choices."""
    return _restless_study(SEED)[1]


def yan2025_people() -> pd.DataFrame:
    """A second such cohort, with the paper's measures of each agent's choices."""
    trials, people = _restless_study(SEED + 1)
    chance = trials.groupby("subject")[["p_0", "p_1", "p_2"]].mean().mean(axis=1)
    measures = papers.yan_measures(trials).assign(above_chance=lambda table: table["reward"] - chance)
    return people.assign(gender=(people["sex"] == "Male") + 1).join(measures, on="subject")


def vrizzi2025() -> pd.DataFrame:
    """Agents that learn more from news that confirms their choice, and are somewhat alike in their two sessions."""
    task = tasks.stationary([[0.25, 0.75]] * 4, subjects=OTHER_PEOPLE, trials=80)
    pair = (task["trial"] - 1) // 20
    gains = pair < 2
    worse_outcome = np.where(gains, 0.0, -1.0)
    task = task.assign(
        session=(task["block"] + 1) // 2,
        cue=1 + pair + 4 * ((task["block"] - 1) % 2),
        condition=np.where(gains, "gain", "loss"),
        shows_forgone=pair % 2 == 1,
        win_above=worse_outcome,
        reward_low=worse_outcome,
        reward_high=worse_outcome + 1,
    )
    model = models.DeltaRule(rates="confirmation", counterfactual=True, reward_range=(-1, 1))
    return _play(model, task, arms=2, confirming_rate=0.4, disconfirming_rate=0.15, beta=4)


def vrizzi2025_people() -> pd.DataFrame:
    """Their scores, which have nothing to do with their choices."""
    return _retested_people(highest_anxiety=21, highest_depression=21)


def witte2025() -> pd.DataFrame:
    """Agents that perseverate, in two sessions of 100 trials. A few miss the second."""
    sessions = [
        drifting_points(OTHER_PEOPLE, trials=100, seed=SEED + session).assign(session=session, block=session)
        for session in (1, 2)
    ]
    task = pd.concat(sessions).sort_values(["subject", "block", "trial"], ignore_index=True)
    trials = _play(models.RW1(perseveration=True), task, WALK_ARMS, learning_rate=0.6, beta=10, perseveration=1)
    dropped_out = trials["subject"].isin(tasks.subject_names(OTHER_PEOPLE)[-DROP_OUTS:])
    return trials[~dropped_out | (trials["session"] == 1)].reset_index(drop=True)


def witte2025_people() -> pd.DataFrame:
    """Their scores, which have nothing to do with their choices."""
    people = _retested_people(highest_anxiety=63, highest_depression=27)
    people.loc[people.index[-DROP_OUTS:], ["anxiety_retest", "depression_retest"]] = np.nan
    return people


def ahn2014() -> pd.DataFrame:
    """ORL agents in the Iowa task. The groups do not differ."""
    groups = ahn2014_people().set_index("subject")["group"]
    return _play_iowa(tasks.iowa(subjects=OTHER_PEOPLE).join(groups, on="subject"))


def ahn2014_people() -> pd.DataFrame:
    """Eight people in each group."""
    group = pd.Categorical(np.resize(ahn.GROUPS, OTHER_PEOPLE), ahn.GROUPS)
    return pd.DataFrame({"subject": tasks.subject_names(OTHER_PEOPLE), "group": group, "simulated": True})


def bahrami2020() -> pd.DataFrame:
    """Kalman agents that perseverate and have a small exploration bonus, on one of three schedules."""
    task = drifting_points(OTHER_PEOPLE, trials=100, schedules=3)
    typical = dict(decay=0.9, centre=0.5, drift=0.06, beta=10, exploration_bonus=0.3, perseveration=1)
    return _play(models.DecayingKalman(perseveration=True), task, WALK_ARMS, **typical)


def steingroever2015() -> pd.DataFrame:
    """ORL agents in the Iowa task, half of whom stop after 95 cards."""
    trials = _play_iowa(tasks.iowa(subjects=OTHER_PEOPLE))
    study = trials["subject"].map(steingroever2015_people().set_index("subject")["study"])
    return trials[(study == "Long") | (trials["trial"] <= SHORT_IOWA)].reset_index(drop=True)


def steingroever2015_people() -> pd.DataFrame:
    """Twelve people in each of two studies."""
    return _people().assign(study=np.resize(["Short", "Long"], OTHER_PEOPLE))


def zorowitz2023() -> pd.DataFrame:
    """Agents that perseverate, on three arms of which the best changes every 15 trials."""
    task = tasks.reversals([0.8, 0.2, 0.2], subjects=OTHER_PEOPLE, trials=90, every=15)
    return _play(models.RW1(perseveration=True), task, arms=3, learning_rate=0.6, beta=5, perseveration=0.5)


def zorowitz2023_people() -> pd.DataFrame:
    """Their scores and attention checks, which have nothing to do with their choices. One in four fails a check."""
    people = _scored_people(SEED + 1, anxiety=21, depression=21, anhedonia=42)
    return people.assign(failed_checks=np.resize([0.0, 0.0, 0.0, 1.0], OTHER_PEOPLE))


def suthaharan2021() -> pd.DataFrame:
    """Agents that perseverate, on three arms that reverse once the best has been chosen 9 times in 10."""
    task = tasks.reversals([0.9, 0.5, 0.1], subjects=OTHER_PEOPLE, trials=100, criterion=(9, 10))
    return _play(models.RW1(perseveration=True), task, arms=3, learning_rate=0.5, beta=4, perseveration=1)


def suthaharan2021_people() -> pd.DataFrame:
    """Their scores, which have nothing to do with their choices. A few have none for anxiety or depression."""
    rng = np.random.default_rng([SEED, 7])
    people = _scored_people(SEED + 2, anxiety=63, depression=60, persecution=40)
    people["skipped_items"] = np.resize([0.0] * 7 + [1.0], OTHER_PEOPLE)
    people.loc[people.index[-DROP_OUTS:], ["anxiety", "depression", "skipped_items"]] = np.nan
    return people.assign(age=rng.integers(18, 60, OTHER_PEOPLE), gender=rng.integers(1, 3, OTHER_PEOPLE))


def drifting_points(people: int, *, trials: int, schedules: int | None = None, seed: int = SEED) -> pd.DataFrame:
    """The task of Daw et al. (2006): four arms whose means walk at random, paying hundreds of points.

    Args:
        people: How many play it.
        trials: The length of their one block.
        schedules: How many different walks they share, numbered in `schedule`. By default each has their own.
        seed: Of the walks and the noise.
    """
    rng = np.random.default_rng([seed, 3])
    schedules = schedules or people
    means = np.empty((schedules, trials, WALK_ARMS))
    means[:, 0] = rng.normal(WALK_CENTRE, WALK_STEP / np.sqrt(1 - WALK_DECAY**2), (schedules, WALK_ARMS))
    for trial in range(1, trials):
        means[:, trial] = rng.normal(WALK_CENTRE + WALK_DECAY * (means[:, trial - 1] - WALK_CENTRE), WALK_STEP)
    schedule = np.arange(people) % schedules
    payoffs = rng.normal(means, WALK_NOISE).clip(0.01, 1).round(2)[schedule].reshape(-1, WALK_ARMS)
    task = tasks.stationary([[0, 0]], subjects=people, trials=trials)[["subject", "block", "trial"]]
    return task.assign(schedule=1 + schedule.repeat(trials), **schedule_columns(payoffs, win_above=WALK_CENTRE))


def example_study(
    people: int = 60, trials: int = 150, effect: float = 0.6, seed: int = 0, sessions: int = 1
) -> tuple[pd.DataFrame, ...]:
    """Trials and scores of Rescorla-Wagner agents that perseverate. `apathy`, `age` and the groups mean nothing.

    Args:
        people: How many agents there are.
        trials: How many each plays in all, on three restless arms.
        effect: The correlation of `anxiety` with the logit of the learning rate.
        seed: Of the task, the agents and their choices.
        sessions: How many sessions the trials are shared out among.
    """
    rng = np.random.default_rng([seed, 2])
    task = tasks.restless(subjects=people, trials=trials, seed=seed)
    if sessions > 1:
        session = 1 + (task["trial"] - 1) * sessions // trials
        task = task.assign(block=session, session=session)
    traits = ["rate", "beta", "perseveration", "anxiety", "apathy", "age"]
    z = pd.DataFrame(rng.normal(size=(len(traits), people)).T, tasks.subject_names(people), traits)
    agents = with_parameters(
        models.RW1(perseveration=True),
        arms=3,
        learning_rate=expit(z["rate"]),
        beta=np.exp(1.5 + 0.3 * z["beta"]),
        perseveration=1 + 0.4 * z["perseveration"],
    )
    anxiety = effect * z["rate"] + np.sqrt(1 - effect**2) * z["anxiety"]
    scores = pd.DataFrame({"anxiety": 10 + 3 * anxiety, "apathy": 20 + 5 * z["apathy"], "age": 40 + 7 * z["age"]})
    scores = scores.round().assign(group=rng.permutation(np.resize(["A", "B"], people)))
    return simulate(agents, task, seed=seed), scores.rename_axis("subject").reset_index()


def _restless_study(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Kalman agents, with symptom scores that have nothing to do with their choices."""
    rng = np.random.default_rng(seed)
    names = tasks.subject_names(RESTLESS_PEOPLE)
    log_ratio = pd.Series(rng.normal(-1, 1.5, len(names)), names)
    log_beta = pd.Series(rng.normal(1.2, 0.4, len(names)), names)
    agents = with_parameters(models.Kalman(all_arms=True), arms=3, log_ratio=log_ratio, beta=np.exp(log_beta))
    trials = simulate(agents, tasks.restless(subjects=len(names), trials=RESTLESS_TRIALS, seed=seed), seed=seed)
    ranges = {"anxiety": (0, 22), "apathy": (5, 42), "trait_anxiety": (20, 81), "age": (18, 60)}
    scores = {name: rng.integers(*bounds, len(names)) for name, bounds in ranges.items()}
    people = pd.DataFrame({"subject": names, **scores, "sex": rng.choice(["Female", "Male"], len(names))})
    return trials, people.assign(depression=rng.integers(28, size=len(names)), simulated=True)


def _play(model: Model, task: pd.DataFrame, arms: int, **typical: float) -> pd.DataFrame:
    """Agents scattered around the `typical` parameters play `task`. Each is a little different in each session."""
    rng = np.random.default_rng([SEED, 4])
    space = model.space(arms)
    subjects = pd.Index(task["subject"].unique(), name="subject")
    centre = space.unconstrained(np.array([typical[name] for name in space.names]))
    lasting = rng.normal(size=(len(subjects), space.size))
    sessions = []
    for number, (_, session) in enumerate(task.groupby("session" if "session" in task else "block")):
        passing = rng.normal(size=lasting.shape)
        z = np.sqrt(RETEST_CORRELATION) * lasting + np.sqrt(1 - RETEST_CORRELATION) * passing
        parameters = pd.DataFrame(space.natural(centre + SCATTER * z), subjects, space.names)
        sessions.append(simulate(Agents(model, parameters, "subject", arms), session, seed=SEED + number))
    return pd.concat(sessions).sort_index()


def _play_iowa(task: pd.DataFrame) -> pd.DataFrame:
    typical = dict(gain_rate=0.2, loss_rate=0.1, frequency_weight=1.5, persistence_weight=0.5, persistence_decay=0.5)
    return _play(models.ORL(), task.assign(win_above=0.0), arms=4, **typical)


def _people() -> pd.DataFrame:
    return pd.DataFrame({"subject": tasks.subject_names(OTHER_PEOPLE), "simulated": True})


def _scored_people(seed: int, **highest: int) -> pd.DataFrame:
    """People with a score on each scale in `highest`, from 0 to the value given. Most scores are low."""
    rng = np.random.default_rng([seed, 6])
    scores = {scale: rng.binomial(top, rng.beta(2, 4, OTHER_PEOPLE)).astype(float) for scale, top in highest.items()}
    return _people().assign(**scores)


def _retested_people(highest_anxiety: int, highest_depression: int) -> pd.DataFrame:
    """Scores from two sessions, which are alike, with `age` and a code for `sex`."""
    rng = np.random.default_rng([SEED, 5])
    people = pd.DataFrame({"subject": tasks.subject_names(OTHER_PEOPLE)})
    for score, highest in {"anxiety": highest_anxiety, "depression": highest_depression}.items():
        severity = rng.beta(2, 4, OTHER_PEOPLE)
        people[score] = rng.binomial(highest, severity).astype(float)
        people[f"{score}_retest"] = rng.binomial(highest, severity).astype(float)
    return people.assign(age=rng.integers(18, 60, OTHER_PEOPLE), sex=rng.integers(2, size=OTHER_PEOPLE), simulated=True)
