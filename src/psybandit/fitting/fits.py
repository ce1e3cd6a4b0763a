"""Fit a model to each subject, each group or everyone."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.trials import Sequences, refuse_unused_first_arm
from ..engine.encoding import encode_for
from ..engine.execution import Engine
from ..engine.identity import describe
from ..engine.units import label_units
from ..models.base import Model
from ..runtime.parallel import worker_count
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from .objectives import Prior
from .results import Fit, tidy_fit
from .search import adam_start, newton_starts, search, start_count, useful_workers

UNITS_PER_TASK = 1000  # a task is what an interrupted fit resumes from
LARGEST_FLOAT32 = 1e38


def fit(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | Sequence[str] | None,
    method: str | None = None,
    starts: int | None = None,
    arms: int | None = None,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> Fit:
    """Fit one set of parameters for each value of `by`.

    Args:
        model: Any model.
        trials: A trials table.
        by: "subject", a column such as "group", or None for everyone together. The columns in a list may change
            within a person, as in ["subject", "condition"].
        method: "map" uses the model's priors and gives Laplace's evidence, and "ml" maximises the likelihood. The
            default is "map" if people are fitted one by one, and "ml" if they are pooled.
        starts: How many points to search from. The default grows with the number of parameters.
        arms: The number of arms. It is needed only if some were never chosen.
        seed: Of the starting points.
        store: Where to look for the fit, and to keep it.
        workers: How many processes or threads to use. It changes no result.
    """
    options: dict[str, Any] = dict(method=method, starts=starts, arms=arms, store=store, workers=workers)
    return fit_seeds(model, trials, by=by, seeds=[seed], **options)[0]


def fit_seeds(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | Sequence[str] | None,
    seeds: Iterable[int],
    method: str | None = None,
    starts: int | None = None,
    arms: int | None = None,
    store: Store | None = None,
    workers: int | None = None,
) -> list[Fit]:
    """`fit` once for each of the `seeds`, in parallel: how much does a result owe to where it started?

    The other arguments are those of `fit`.
    """
    seeds = list(seeds)
    by = by if by is None or isinstance(by, str) else tuple(by)
    by_person = by == "subject" or (isinstance(by, tuple) and "subject" in by)
    method = _checked_method(model, method or ("map" if by_person else "ml"))
    data = encode_for(model, trials, arms)
    if arms is None:
        refuse_unused_first_arm(data, trials)
    data, labels = label_units(data, trials, by)
    unit, distinct = labels.factorize(sort=True)  # categories keep their own order
    index = distinct.set_names(by) if isinstance(by, tuple) else pd.Index(np.asarray(distinct), name=by)

    prior = Prior.of(model.space(data.arms)) if method == "map" else None
    by_adam = model.adam is not None and prior is None
    starts = start_count(model, data.arms, starts, by_adam)
    units_per_task = 1 if model.network or (by_adam and not by_person) else UNITS_PER_TASK
    # Processes scale better than threads, which serve where Newton's method has too few tasks to share out.
    enough_tasks = by_adam or len(seeds) * len(index) > 2 * units_per_task * worker_count(workers)
    processes = useful_workers(model, data, starts, len(seeds), workers) if enough_tasks else 1
    threads = 1 if processes > 1 else worker_count(workers)

    def task(seed: int, first: int) -> tuple[Any, ...]:
        names = index[first : first + units_per_task]
        members = (first <= unit) & (unit < first + units_per_task)
        if by_adam:
            origins = np.array([[adam_start(model, data.arms, seed, str(name))] for name in names])
        else:
            origins = np.tile(newton_starts(model, data.arms, starts, seed), (len(names), 1, 1))
        return model, data.of(members), unit[members] - first, origins, prior, threads

    def tasks() -> list[tuple[Any, ...]]:
        return [task(seed, first) for seed in seeds for first in range(0, len(index), units_per_task)]

    key = {
        "kind": "fit",
        "data": data.fingerprint(),
        "model": describe(model, data.arms, data),
        "settings": {"unit": unit, "labels": list(map(str, index)), "method": method, "starts": starts},
        "seed": seeds,
    }
    work = Work(key, _fit_units, tasks, processes)
    record = obtain(work, store)

    engine = Engine(model, data, unit)
    fits = []
    for first in range(0, len(record["theta"]), len(index)):
        one_seed = {name: array[first : first + len(index)] for name, array in record.items()}
        if store:
            check_rescored(work, one_seed["log_likelihood"], log_likelihoods(engine, one_seed["theta"]))
        fits.append(tidy_fit(engine, index, method, one_seed))
    return fits


def log_likelihoods(engine: Engine, theta: np.ndarray) -> np.ndarray:
    """Each unit's log-likelihood, in float64."""
    total = np.zeros(engine.units)
    for job, (chosen,) in engine.chosen(engine.space.natural(theta)[None]):
        np.add.at(total, job, chosen.sum(axis=0))
    return total


def _checked_method(model: Model, method: str) -> str:
    if method not in ("map", "ml"):
        raise ValueError(f'method must be "map" or "ml", not {method!r}.')
    if method == "map" and model.network:
        raise ValueError(f'{model.name} has too many weights for a Laplace approximation. Use method="ml".')
    return method


def _fit_units(
    model: Model, data: Sequences, unit: np.ndarray, origins: np.ndarray, prior: Prior | None, threads: int
) -> Record:
    engine = Engine(model, data, unit, threads=threads)
    found = search(engine, origins, prior)
    # Differences of gradients have no more digits than a float32.
    hessian = found.hessian.clip(-LARGEST_FLOAT32, LARGEST_FLOAT32).astype(np.float32)
    return found._asdict() | {"hessian": hessian, "log_likelihood": log_likelihoods(engine, found.theta)}
