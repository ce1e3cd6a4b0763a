"""Fit and compare models together, with group priors that are learnt from the data."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.trials import Sequences, encode, refuse_unused_first_arm
from ..engine.encoding import encode_for
from ..engine.execution import Engine
from ..engine.identity import describe
from ..models.base import Model
from ..runtime.parallel import worker_count
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from . import hbi
from .fits import fit, log_likelihoods
from .guessing import guessing_evidence
from .objectives import Prior
from .results import Fit, tidy_fit
from .search import newton_starts
from .selection import GUESSING, Selection, against_guessing, comparison, omnibus_risk

WORTH_A_PROCESS = 1e5  # trials x models
RUNS = ["full", "null"]  # in the order of a record's rows


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit:
    """The result of `fit_hierarchical`.

    Attributes:
        models: For each candidate, its `frequency` among the people, the exceedance probability `xp` that it is the
            most frequent, and the protected one `pxp`, which allows that the models may be equally frequent.
        responsibility: Each person's probability of using each candidate.
        group: By model and parameter, the group's `mean` on the fitted scale and its `natural` value.
            `mean / error` has a t distribution with `df` degrees of freedom.
        fits: Each person's parameters under each model's group prior.
        runs: For the full and the null run, the `bound`, `iterations`, last `change` and whether it `converged`.
        omnibus_risk: The probability of the null, that the models are equally frequent.
        left_out: The models that give nobody a finite likelihood. Their rows of `models` are missing values.
    """

    models: pd.DataFrame
    responsibility: pd.DataFrame
    group: pd.DataFrame
    fits: dict[str, Fit]
    runs: pd.DataFrame
    omnibus_risk: float
    left_out: tuple[str, ...] = ()

    @property
    def converged(self) -> bool:
        return bool(self.runs["converged"].all())

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged; see .runs"
        return f"<HBI of {len(self.responsibility)} people, {state}>\n{self.models}"


class _Member(NamedTuple):
    """A model with its trials, which unlike an engine can be sent to another process."""

    model: Model
    data: Sequences

    def engine(self, threads: int) -> Engine:
        return Engine(self.model, self.data, np.arange(len(self.data.subjects)), threads=threads)


def fit_hierarchical(
    models: Sequence[Model] | Mapping[str, Model],
    trials: pd.DataFrame,
    *,
    guessing: bool = True,
    iterations: int = 51,
    arms: int | None = None,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> HierarchicalFit:
    """Hierarchical Bayesian inference (HBI; Piray et al. 2019): who uses which model, and with what parameters?

    People with no free choice are left out. If no mode is found for a person and a model, the group's prior
    stands in during the iteration, and that person's parameters are returned as missing, with a flag.

    Args:
        models: The models. A dict gives them names.
        trials: A trials table.
        guessing: Whether to add the candidate "guessing". It is weighed against the models once they are fitted, so
            it changes `models` and `responsibility` but no parameter. False gives Piray et al.'s method alone, in
            which some model comes first even on coin flips.
        iterations: The most that each run may take.
        arms: The number of arms, if nobody chose some of them.
        seed: Seeds the starting points.
        store: Where to keep the result.
        workers: The number of cores to use. It changes no result.
    """
    named = dict(models) if isinstance(models, Mapping) else {model.name: model for model in models}
    if not named or len(named) < len(models) or iterations < 1:
        raise ValueError("HBI needs an iteration and a model. Give models of one class their own names, in a dict.")
    if guessing and GUESSING in named:
        raise ValueError(f"To name a model of your own {GUESSING!r}, pass guessing=False.")
    everyone = encode(trials, arms=arms)
    if arms is None:
        refuse_unused_first_arm(everyone, trials)
    played = everyone.answered > 0
    if not played.any():
        raise ValueError("The table has no free choice to fit.")
    trials = trials[played[everyone.subject][everyone.place]]
    members = {name: _Member(model, encode_for(model, trials, everyone.arms)) for name, model in named.items()}
    engines = _usable({name: member.engine(worker_count(workers)) for name, member in members.items()}, seed)

    work = _work(list(engines.values()), trials, iterations, seed, store, workers)
    record = obtain(work, store)
    if np.isnan(record["bound"]).any():  # stored by a version in which one person's NaN spread to everyone
        work = dataclasses.replace(work, key=work.key | {"without_nan": True})
        record = obtain(work, store)
    parts = {name: _part(record, k) for k, name in enumerate(engines)}
    if store:
        for name, part in parts.items():
            check_rescored(work, part["log_likelihood"], log_likelihoods(engines[name], part["theta"]))

    people = pd.Index(everyone.subjects[played], name="subject")
    selection = Selection(record["responsibility"][0].T, omnibus_risk(*record["bound"]))
    if guessing:
        evidence = np.column_stack([_charged_evidence(engines[name], part) for name, part in parts.items()])
        by_guessing = guessing_evidence(everyone)[played]
        table, responsibility = against_guessing(list(engines), evidence, selection, by_guessing)
    else:
        counts = record["members"][0]
        table = comparison(list(engines), counts, 1 + counts, selection.risk)
        responsibility = selection.responsibility

    candidates = [*named, GUESSING] if guessing else list(named)
    groups = {name: _group_table(engines[name], part) for name, part in parts.items()}
    runs = pd.DataFrame({name: record[name] for name in ("bound", "iterations", "change")}, RUNS)
    return HierarchicalFit(
        models=table.reindex(candidates),
        responsibility=pd.DataFrame(responsibility, people, list(table.index)).reindex(columns=candidates),
        group=pd.concat(groups, names=["model", "parameter"]),
        fits={name: _person_fits(engines[name], people, part) for name, part in parts.items()},
        runs=runs.assign(converged=runs["change"] < hbi.TOLERANCE),
        omnibus_risk=selection.risk,
        left_out=tuple(name for name in named if name not in engines),
    )


def _usable(engines: Mapping[str, Engine], seed: int) -> dict[str, Engine]:
    """Leave out, with a warning, any model that gives nobody a finite likelihood at any of a few starting points."""
    usable = {}
    for name, engine in engines.items():
        points = newton_starts(engine.model, engine.data.arms, hbi.RESTARTS, seed)
        if any(np.isfinite(log_likelihoods(engine, np.tile(point, (engine.units, 1)))).any() for point in points):
            usable[name] = engine
    problem = (
        f"{', '.join(name for name in engines if name not in usable)}: the likelihood is not finite for anybody. "
        "Look for a division by 0, or the log or root of a negative number."
    )
    if not usable:
        raise ValueError(problem)
    if len(usable) < len(engines):
        warnings.warn(f"HBI leaves out {problem}", stacklevel=3)
    return usable


def _work(
    engines: Sequence[Engine],
    trials: pd.DataFrame,
    iterations: int,
    seed: int,
    store: Store | None,
    workers: int | None,
) -> Work:
    """The full run and the null run, side by side if that is worth a second process."""
    members = [_Member(engine.model, engine.data) for engine in engines]
    small = workers is None and len(trials) * len(engines) < WORTH_A_PROCESS
    processes = 1 if small else min(len(RUNS), worker_count(workers))
    threads = worker_count(workers) // processes

    def separate_fit(engine: Engine) -> hbi.Modes:
        alone = fit(engine.model, trials, by="subject", arms=engine.data.arms, seed=seed, store=store, workers=workers)
        with np.errstate(invalid="ignore"):  # for a person with no finite likelihood
            curvature = np.linalg.slogdet(alone.hessian / (2 * np.pi))[1] / 2
        loss = -alone.log_evidence.to_numpy() - curvature
        found = hbi.Modes(alone.theta.to_numpy(), loss, alone.hessian, alone.converged.to_numpy())
        return hbi.or_prior(engine, found, Prior.of(engine.space))

    def tasks() -> list[tuple[Any, ...]]:
        modes = [separate_fit(engine) for engine in engines]
        return [(members, modes, run == "null", iterations, seed, threads) for run in RUNS]

    key = {
        "kind": "fit",
        "data": [data.fingerprint() for _, data in members],
        "model": {"name": "HBI", "members": [describe(model, data.arms, data) for model, data in members]},
        "settings": {"iterations": iterations},
        "seed": seed,
    }
    return Work(key, _run, tasks, processes)


def _run(
    members: Sequence[_Member], modes: list[hbi.Modes], null: bool, iterations: int, seed: int, threads: int
) -> Record:
    engines = [member.engine(threads) for member in members]
    record = hbi.infer(engines, modes, null, iterations, seed)
    for k, engine in enumerate(engines):
        record[f"log_likelihood_{k}"] = log_likelihoods(engine, record[f"theta_{k}"][0])[None]
    return record


def _part(record: Record, k: int) -> Record:
    """What the full run found for model number `k`."""
    suffix = f"_{k}"
    part = {name.removesuffix(suffix): array[0] for name, array in record.items() if name.endswith(suffix)}
    return part | {"members": record["members"][0, k]}


def _charged_evidence(engine: Engine, part: Record) -> np.ndarray:
    """Each person's log evidence, less a member's share of the price of the model's group prior.

    On coin flips that prior shrinks until the model imitates guessing, so only its price tells the two apart.
    """
    group = hbi.Group._make(part[name] for name in hbi.Group._fields)
    modes = hbi.Modes._make(part[name] for name in hbi.Modes._fields)
    price = hbi.divergence(group, engine.space.prior_mean)
    return hbi.person_evidence(group, modes) - price / max(part["members"].item(), 1)


def _group_table(engine: Engine, part: Record) -> pd.DataFrame:
    columns = {
        "mean": part["mean"],
        "error": np.sqrt(part["rate"] / (part["weight"] * part["shape"])),
        "df": 2 * part["shape"],
        "natural": engine.space.natural(part["mean"]),
    }
    return pd.DataFrame(columns, engine.space.names)


def _person_fits(engine: Engine, people: pd.Index, part: Record) -> Fit:
    record = part | {"losses": part["loss"][:, None]}
    return tidy_fit(engine, people, "map", record, {"no mode found": ~part["converged"]})
