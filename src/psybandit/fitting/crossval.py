"""Cross-validation by subject. Nothing that a fold starts from, or trains on, has seen its held-out subjects."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..data.trials import Sequences, encode, subject_labels
from ..engine.execution import Engine, subject_scores
from ..engine.identity import describe
from ..models.base import Model
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from .adam import descend, descend_until_worse
from .search import adam_start, best_optima, search, start_count, useful_workers

INNER = 5  # one training subject in this many chooses where to stop
SCOUTS = 2  # searches per group, whose optima start the folds


def cross_validate(
    model: Model,
    trials: pd.DataFrame,
    *,
    folds: int | None = None,
    by: str | None = "group",
    starts: int | None = None,
    stop_early: bool = False,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Score each subject under a maximum-likelihood fit to other subjects.

    Folds are made within each value of `by`; a table with no `group` column, or `by=None`, is one group. By
    default each fold holds out one subject. The result has a row per subject: `subject`, `group`, `fold`,
    `trials`, `nlp` (nats a trial), `accuracy` (a proportion) and whether the fold's fit `converged`.

    With `stop_early`, a fifth of each fold's training subjects are set aside to choose the `iteration` at which
    a network stops.
    """
    if stop_early and model.adam is None:
        raise ValueError(f"{model.name} is fitted to its optimum, so it cannot stop early.")
    scores = _validate(model, trials, folds, by, starts, seed, store, workers, None, stop_early)
    return scores.drop(columns=["training_nlp"] if stop_early else ["iteration", "training_nlp"])


def sweep(
    model: Model,
    trials: pd.DataFrame,
    *,
    every: int = 100,
    folds: int | None = None,
    by: str | None = "group",
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """`cross_validate` at the start of training and after `every` steps, with `iteration` and `training_nlp`."""
    if model.adam is None or every < 1 or model.adam.steps % every:
        raise ValueError("A sweep needs a model that trains in steps, and `every` must divide its `iterations`.")
    return _validate(model, trials, folds, by, None, seed, store, workers, every).drop(columns="converged")


def assign_folds(group: np.ndarray, folds: int | None, seed: int) -> np.ndarray:
    """A fold number for each subject. No fold spans two groups."""
    if folds is not None and folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds}.")
    fold, used = np.zeros(len(group), int), 0
    for label in np.unique(group):
        members = group == label
        size = int(members.sum())
        if size < 2:
            raise ValueError(f"Cross-validation needs two subjects or more, and group {str(label)!r} has one.")
        within = np.arange(size) if folds is None else np.random.default_rng(seed).permutation(size) % folds
        fold[members] = used + within
        used += int(within.max()) + 1
    return fold


def _validate(
    model: Model,
    trials: pd.DataFrame,
    folds: int | None,
    by: str | None,
    starts: int | None,
    seed: int,
    store: Store | None,
    workers: int | None,
    every: int | None,
    stop_early: bool = False,
) -> pd.DataFrame:
    model.require_predictive()
    data = encode(trials, model.resets_at)
    labels = subject_labels(trials, None if by == "group" and by not in trials else by)
    group = labels.to_numpy(str)
    fold = assign_folds(group, folds, seed)
    count = fold.max() + 1
    group_of = group[np.unique(fold, return_index=True)[1]]
    starts = start_count(model, data.arms, starts, model.adam is not None)
    workers = useful_workers(model, data, starts, count / len(set(group)), workers)
    key = {
        "kind": "sweep" if every else "folds",
        "data": data.fingerprint(),
        "model": describe(model, data.arms),
        "settings": {"group": group, "fold": fold, "every": every, "starts": starts},
        "seed": seed,
    } | ({"stop_early": True} if stop_early else {})

    def origins() -> list[np.ndarray]:
        if model.adam:
            return [adam_start(model, data.arms, seed, f"fold {k}")[None] for k in range(count)]
        # A search from many starts in every fold would cost far more and find the same optima. So each group's
        # folds are dealt into two hands, and a hand starts from the optima found on the subjects outside it.
        hand = np.unique(group_of, return_inverse=True)[1] * SCOUTS + np.arange(count) % SCOUTS
        outside = [(group == group_of[hand == h][0]) & (hand[fold] != h) for h in range(hand.max() + 1)]
        scouting = [(model, data.of(subjects), math.ceil(starts / SCOUTS), seed) for subjects in outside]
        found = obtain(Work(key | {"kind": "starts"}, best_optima, lambda: scouting, workers), store)
        return list(found["theta"][hand])

    def tasks() -> list[tuple[Any, ...]]:
        members = {label: data.of(group == label) for label in set(group)}
        return [
            (model, members[label], fold[group == label] == k, origin, every, stop_early)
            for k, (label, origin) in enumerate(zip(group_of, origins(), strict=True))
        ]

    work = Work(key, _run_fold, tasks, workers)
    record = obtain(work, store)
    place = np.argsort(np.argsort(fold, kind="stable"))  # records list the subjects fold by fold
    log_likelihood, correct = record["log_likelihood"][place], record["correct"][place]
    if store:
        engine = Engine(model, data, fold)
        rescored = subject_scores(data, engine.forward(engine.space.natural(record["theta"]))[0])[0]
        check_rescored(work, log_likelihood[:, -1], rescored)

    subject, checkpoint = np.indices(log_likelihood.shape).reshape(2, -1)
    answered = pd.Series(data.answered[subject])
    return pd.DataFrame(
        {
            "subject": data.subjects[subject],
            "group": labels.array[subject],
            "fold": fold[subject],
            "iteration": record["iteration"][fold][subject] if stop_early else checkpoint * (every or 0),
            "trials": answered.astype(int),
            "nlp": -log_likelihood.ravel() / answered,
            "accuracy": correct.ravel() / answered,
            "training_nlp": record["training_nlp"][fold].ravel(),
            "converged": record["converged"][fold][subject],
        }
    )


def _run_fold(
    model: Model, data: Sequences, held_out: np.ndarray, origin: np.ndarray, every: int | None, stop_early: bool
) -> Record:
    """Fit one fold from `origin` (starts, D), and score its held-out subjects at each checkpoint."""

    def pooled(subjects: np.ndarray) -> Engine:
        return Engine(model, data.of(subjects), np.zeros(subjects.sum(), int))

    inner = stop_early & ~held_out & (np.cumsum(~held_out) % INNER == 1)
    if not (~held_out & ~inner).any():
        raise ValueError("Stopping early needs at least two training subjects in every fold.")
    training, test, extra = pooled(~held_out & ~inner), pooled(held_out), {}
    if stop_early and model.adam:
        theta, iteration = descend_until_worse(training, pooled(inner), origin, model.adam)
        path, converged = [(theta, np.array([np.nan]))], np.array([iteration < model.adam.steps])
        extra = {"iteration": np.array([iteration])}
    elif every and model.adam:
        steps = enumerate(descend(training, origin, model.adam))
        path, converged = [point for step, point in steps if step % every == 0], np.array([False])
    else:
        found = search(training, origin[None], prior=None)
        path, converged = [(found.theta, found.loss)], found.converged
    thetas = [theta.astype(np.float32 if model.network else np.float64) for theta, _ in path]
    scores = np.array([subject_scores(test.data, test.forward(test.space.natural(t))[0]) for t in thetas])
    return extra | {
        "theta": thetas[-1],
        "converged": converged,
        "training_nlp": np.array([loss for _, loss in path]).T / training.data.answered.sum(),
        "log_likelihood": scores[:, 0].T,
        "correct": scores[:, 1].T,
    }
