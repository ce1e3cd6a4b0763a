"""How often the reader asks about a design that it has read rightly, and how often it misses one that it has not.

    python benchmarks/questions.py [STUDIES_OF_EACH_KIND_AND_SIZE [FIRST_SEED]]

All studies are simulated. Besides its design, each has the columns that logs often have, such as response times,
keys and accuracy. No column's name gives anything away: they are `c0`, `c1` and so on.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

import psybandit as pb
from psybandit.errors import Question

SIZES = ((5, 60), (20, 120), (60, 200))  # people and trials


@dataclass(frozen=True)
class Task:
    arms: int = 2
    schedule: str = "reversals"  # or "fixed", or "drifting"
    points: bool = False
    blocks: int = 1
    cues: int = 1
    interleaved: bool = True
    shown: int | None = None  # arms on offer in a trial
    losses: bool = False
    sees_forgone: bool = False
    magnitudes: bool = False  # shown before the choice
    forced: float = 0.0  # the share of trials
    transfer: float = 0.0  # the share of trials, at the end, with no feedback
    learning: float = 1.0  # 0 for people whom outcomes do not move
    habit: float = 1.0


def play(task: Task, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """Delta-rule learners who differ in learning rate, inverse temperature and perseveration."""
    rate = rng.beta(2, 3, people)
    beta = task.learning * rng.gamma(4, 1.25, people)
    habit = task.habit * rng.normal(0.5, 0.5, people)
    everyone = np.arange(people)
    length = trials // task.blocks
    rows = []
    for trial in range(length * task.blocks):
        if trial % length == 0:
            value = np.full((people, task.cues, task.arms), 0.5)
            last = np.zeros_like(value)
            chance = rng.permuted(np.broadcast_to(np.linspace(0.8, 0.2, task.arms), value.shape), axis=2)
        if task.schedule == "reversals":
            chance = np.where(rng.random((people, task.cues, 1)) < 0.04, np.roll(chance, 1, axis=2), chance)
        elif task.schedule == "drifting":
            chance = (chance + rng.normal(0, 0.04, chance.shape)).clip(0.1, 0.9)
        cue = rng.integers(task.cues, size=people) if task.interleaved else np.full(people, trial * task.cues // trials)
        places = rng.permuted(np.tile(np.arange(task.arms), (people, 1)), axis=1)[:, : task.shown]
        offered = (places[:, :, None] == np.arange(task.arms)).any(axis=1)
        size = rng.integers(1, 100, (people, task.arms))

        worth = value[everyone, cue] * (size / 50 if task.magnitudes else 1)
        logits = np.where(offered, beta[:, None] * worth + habit[:, None] * last[everyone, cue], -np.inf)
        forced = rng.random(people) < task.forced
        choice = np.where(forced, places[:, 0], (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        sure = odds[everyone, choice] / odds.sum(axis=1)

        means = chance[everyone, cue]
        paid = (
            (means + rng.normal(0, 0.08, means.shape)).round(2)
            if task.points
            else 1.0 * (rng.random(means.shape) < means)
        )
        lost = task.losses & (rng.random(people) < 1 - means[everyone, choice - 1])
        feedback = trial < trials * (1 - task.transfer)
        expected = value[everyone, cue, choice]
        error = paid[everyone, choice] - lost + 0.5 * task.losses - expected
        value[everyone, cue, choice] += feedback * rate * error
        if task.sees_forgone:
            value[everyone, cue, 1 - choice] += rate * (paid[everyone, 1 - choice] - value[everyone, cue, 1 - choice])
        stayed = last[everyone, cue, choice]
        last[everyone, cue] = np.arange(task.arms) == choice[:, None]

        unit = 100 if task.points else 1
        row = dict(subject=everyone, block=trial // length, trial=trial % length, choice=choice)
        row |= dict(reward=(unit * paid[everyone, choice] * feedback).round(), other=paid[everyone, choice - 1])
        row |= dict(cue=cue, loss=-1.0 * lost, forced=1 * forced, phase=1 * feedback, sure=sure, stayed=stayed)
        row |= dict(best=means.argmax(axis=1), chance=means[:, 0], expected=expected, error=error)
        row |= dict(first=places[:, 0], second=places[:, 1], size_a=size[:, 0], size_b=size[:, 1])
        rows.append(pd.DataFrame(row))
    return pd.concat(rows).sort_values(["subject", "block", "trial"], ignore_index=True)


def usual_columns(log: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    """What a log holds besides the design. Much of it foretells the next choice, and none of it is a cause."""
    by_person = log.groupby("subject")
    slowness = 0.8 * (1 - log["sure"]) + 0.2 * (1 - log["stayed"]) + 0.5 * (log["trial"] == 0)
    response_time = np.exp(slowness + rng.normal(-0.8, 0.3, len(log))).round(3)
    return {
        "response time": response_time,
        "slow": 1 * (response_time > response_time.median()),
        "onset": (response_time + 3).groupby(log["subject"]).cumsum(),
        "accuracy": 1 * (log["choice"] == log["best"]),
        "error": 1 * (log["choice"] != log["best"]),
        "best arm": log["best"],
        "confidence": (1 + 4 * log["sure"] + rng.normal(0, 0.7, len(log))).round().clip(1, 5),
        "stayed": log["stayed"],
        "score": by_person["reward"].cumsum(),
        "last reward": by_person["reward"].shift(fill_value=0),
        "won": (log["reward"] > log["reward"].mean()).map({True: "smile", False: "frown"}),
        "colour": pd.Series(rng.choice(["red", "green", "blue"], len(log))),
        "jitter": pd.Series(rng.choice([500, 1000], len(log))),
        "chance": log["chance"],
        "model's value": log["expected"],
        "model's error": log["error"],
    }


# Each kind has a task, and the columns of `play` that its file has besides the usual ones.
READ_RIGHTLY = {
    "fixed blocks": (Task(schedule="fixed", blocks=4), ["other"]),
    "reversals": (Task(), ["first", "second", "other"]),
    "three arms": (Task(arms=3), []),
    "drifting chances": (Task(schedule="drifting"), []),
    "drifting points": (Task(arms=4, schedule="drifting", points=True), []),
    "magnitudes shown": (Task(magnitudes=True), ["size_a", "size_b"]),
    "cues, named": (Task(cues=3, schedule="fixed"), ["cue"]),
    "habit alone": (Task(learning=0, habit=3), ["first"]),
    "guessing": (Task(learning=0, habit=0), ["first"]),
}
# These have, as well, the option that the right question offers.
MISREAD = {
    "three cues": (Task(cues=3, schedule="fixed"), ["cue"], "cue"),
    "two cues that reverse": (Task(cues=2), ["cue"], "cue"),
    "cues in turn": (Task(cues=6, schedule="fixed", interleaved=False), ["cue"], "cue"),
    "sides": (Task(), ["first"], "offered"),
    "pairs and sides": (Task(cues=3, schedule="fixed"), ["first", "second"], "offered"),
    "two of four arms": (Task(arms=4, shown=2), ["first", "second"], "offered"),
    "losses apart": (Task(arms=4, schedule="fixed", losses=True), ["loss"], "reward"),
    "forgone outcomes": (Task(sees_forgone=True), ["other"], "forgone"),
    "total of wins": (Task(), [], "running_total"),
    "total of wins and losses": (Task(), [], "running_total"),
    "1 is a loss": (Task(), [], "reward"),
    "forced trials": (Task(forced=0.25), ["forced"], "forced"),
    "no feedback at the end": (Task(transfer=0.25), ["phase"], "no_feedback"),
}


def study(kind: str, people: int, trials: int, seed: int) -> tuple[pd.DataFrame, dict[str, str]]:
    """A file of this kind, and what each of its unnamed columns holds."""
    rng = np.random.default_rng(seed)
    task, design = (READ_RIGHTLY | MISREAD)[kind][:2]
    log = play(task, people, trials, rng)
    others = usual_columns(log, rng)
    if kind in ("sides", "pairs and sides"):
        log["choice"] = np.where(log["choice"] == log["first"], "f", "j")
        log[["first", "second"]] = log[["first", "second"]].add(2 * log["cue"], axis=0)
    elif kind.startswith("total"):
        steps = log["reward"] if kind == "total of wins" else 2 * log["reward"] - 1
        log["reward"] = steps.groupby(log["subject"]).cumsum()
        del others["score"]
    elif kind == "1 is a loss":
        log["reward"] = 1 - log["reward"]
    others |= {"key": pd.factorize(log["choice"])[0] + 37} | {name: log[name] for name in design}
    meanings = dict(zip((f"c{at}" for at in rng.permutation(len(others))), others, strict=True))
    table = log[["subject", "block", "trial", "choice", "reward"]]
    return table.assign(**{name: others[meaning] for name, meaning in sorted(meanings.items())}), meanings


def question_about(kind: str, people: int, trials: int, seed: int) -> tuple[Question | None, dict[str, str]]:
    table, meanings = study(kind, people, trials, seed)
    cue = [name for name, meaning in meanings.items() if meaning == "cue" and kind == "cues, named"]
    try:
        pb.read_trials(table, cue=cue)
    except Question as question:
        return question, meanings
    return None, meanings


def is_right(kind: str, people: int, trials: int, seed: int) -> bool:
    """Whether there is no question where none is due, or else one that offers the option with the right column."""
    question, meanings = question_about(kind, people, trials, seed)
    if kind in READ_RIGHTLY or question is None:
        return kind in READ_RIGHTLY and question is None
    _, design, option = MISREAD[kind]
    columns = [name for name, meaning in meanings.items() if meaning in design]
    offers = [str(answer[option]) + " " for answer in question.answers if option in answer]
    return any(all(f"{name}'" in offer or f"{name} " in offer for name in columns) for offer in offers)


def main(repeats: int = 20, first_seed: int = 1000) -> None:
    start = time.process_time()
    for title, kinds in (("Asked needlessly", READ_RIGHTLY), ("Not asked, or asked the wrong thing", MISREAD)):
        errors = {}
        for people, trials in SIZES:
            seeds = range(first_seed, first_seed + repeats)
            wrong = {kind: sum(not is_right(kind, people, trials, seed) for seed in seeds) for kind in kinds}
            errors[f"{people} x {trials}"] = wrong | {"all": sum(wrong.values())}
        print(f"{title}, of {repeats} studies each:\n{pd.DataFrame(errors)}\n", flush=True)
    print(f"{time.process_time() - start:.0f} CPU seconds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
