"""Fit and compare models together, with group priors that are learnt from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.trials import Sequences, encode
from ..engine.execution import Engine
from ..engine.identity import describe
from ..models.base import Model
from ..runtime.parallel import worker_count
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from . import hbi
from .fits import Fit, fit, log_likelihoods, tidy_fit
from .objectives import Prior
from .selection import comparison, omnibus_risk

WORTH_A_PROCESS = 1e5  # trials x models


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit:
    """Group means are on the unconstrained scale. `mean / error` has a t distribution with `df` degrees of freedom."""

    models: pd.DataFrame  # by model: `frequency`, and the exceedance probabilities `xp` and `pxp`
    responsibility: pd.DataFrame  # each person's probability of using each model
    group: pd.DataFrame  # by model and parameter: `mean`, `error`, `df`, and the `natural` value of the mean
    fits: dict[str, Fit]  # each person's parameters under each model's group prior
    runs: pd.DataFrame  # for the full and the null run: `bound`, `iterations`, last `change`, `converged`
    omnibus_risk: float  # the probability of the null

    @property
    def converged(self) -> bool:
        return bool(self.runs["converged"].all())

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged; see .runs"
        return f"<HBI of {len(self.responsibility)} people, {state}>\n{self.models}"


def fit_hierarchical(
    models: Sequence[Model] | Mapping[str, Model],
    trials: pd.DataFrame,
    *,
    iterations: int = 51,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> HierarchicalFit:
    """Hierarchical Bayesian inference (Piray et al. 2019), with its null model. Name the models with a dict.

    People with no answered trial are left out. If no mode is found for a person and a model, the group's prior
    stands in during the iteration, and that person's parameters are returned as missing, with a flag.
    """
    named = dict(models) if isinstance(models, Mapping) else {model.name: model for model in models}
    if not named or len(named) < len(models) or iterations < 1:
        raise ValueError("HBI needs an iteration and a model. Give models of one class their own names, in a dict.")
    arms = encode(trials).arms
    trials = trials[trials["choice"].notna().groupby(trials["subject"].to_numpy()).transform("any").to_numpy()]
    members = [(model, encode(trials, model.resets_at, arms)) for model in named.values()]
    engines = _engines(members, worker_count(workers))
    processes = 1 if workers is None and len(trials) * len(named) < WORTH_A_PROCESS else min(2, worker_count(workers))

    def tasks() -> list[tuple[Any, ...]]:
        modes = []
        for engine in engines:
            first = fit(engine.model, trials, by="subject", seed=seed, store=store, workers=workers)
            curvature = np.linalg.slogdet(first.hessian / (2 * np.pi))[1] / 2
            loss = -first.log_evidence.to_numpy() - curvature
            found = hbi.Modes(first.theta.to_numpy(), loss, first.hessian, first.converged.to_numpy())
            modes.append(hbi.or_prior(engine, found, Prior.of(engine.space)))
        return [(members, modes, null, iterations, seed, worker_count(workers) // processes) for null in (False, True)]

    key = {
        "kind": "fit",
        "data": [data.fingerprint() for _, data in members],
        "model": {"name": "HBI", "members": [describe(model, arms) for model in named.values()]},
        "settings": {"iterations": iterations},
        "seed": seed,
    }
    work = Work(key, _run, tasks, processes)
    record = obtain(work, store)
    index, fits, groups = pd.Index(members[0][1].subjects, name="subject"), {}, {}
    for k, (name, engine) in enumerate(zip(named, engines, strict=True)):
        part = {field.removesuffix(f"_{k}"): array[0] for field, array in record.items() if field.endswith(f"_{k}")}
        if store:
            check_rescored(work, part["log_likelihood"], log_likelihoods(engine, part["theta"]))
        part["losses"] = part["loss"][:, None]
        fits[name] = tidy_fit(engine, index, "map", part, {"no mode found": ~part["converged"]})
        error = np.sqrt(part["rate"] / (part["weight"] * part["shape"]))
        columns = {"mean": part["mean"], "error": error, "df": 2 * part["shape"]}
        groups[name] = pd.DataFrame(columns | {"natural": engine.space.natural(part["mean"])}, engine.space.names)

    runs = pd.DataFrame({name: record[name] for name in ("bound", "iterations", "change")}, ["full", "null"])
    risk, counts = omnibus_risk(*record["bound"]), record["members"][0]
    return HierarchicalFit(
        models=comparison(list(named), counts, 1 + counts, risk),
        responsibility=pd.DataFrame(record["responsibility"][0].T, index, list(named)),
        group=pd.concat(groups, names=["model", "parameter"]),
        fits=fits,
        runs=runs.assign(converged=runs["change"] < hbi.TOLERANCE),
        omnibus_risk=risk,
    )


def _engines(members: Sequence[tuple[Model, Sequences]], threads: int) -> list[Engine]:
    return [Engine(model, data, np.arange(len(data.subjects)), threads=threads) for model, data in members]


def _run(
    members: Sequence[tuple[Model, Sequences]], modes: list[hbi.Modes], null: bool, limit: int, seed: int, threads: int
) -> Record:
    engines = _engines(members, threads)
    record = hbi.infer(engines, modes, null, limit, seed)
    scores = (log_likelihoods(engine, record[f"theta_{k}"][0]) for k, engine in enumerate(engines))
    return record | {f"log_likelihood_{k}": values[None] for k, values in enumerate(scores)}
