"""Fit a model to each subject, each group or everyone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.flags import flag_text
from ..data.trials import MISSED, Sequences, encode, subject_labels
from ..engine.agents import Agents
from ..engine.execution import Engine
from ..engine.identity import describe
from ..models.base import Model
from ..runtime.parallel import worker_count
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from .flatness import flat_parameters
from .objectives import Prior
from .search import adam_start, laplace_evidence, newton_starts, search, start_count, useful_workers

UNITS_PER_TASK = 1000  # a task is what an interrupted fit resumes from


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Agents):
    """Every table has a row for each subject or group that was fitted."""

    method: str
    log_likelihood: pd.Series
    log_evidence: pd.Series  # Laplace's approximation; NaN without a prior or a positive-definite Hessian
    converged: pd.Series
    flags: pd.Series  # reasons for caution, as text; empty if there are none
    theta: pd.DataFrame  # the parameters on the unconstrained scale
    hessian: np.ndarray  # of the loss at `theta`, (units, D, D); empty after Adam
    losses: pd.DataFrame  # the loss after each step of Adam, or else at the end of each start
    flat: pd.DataFrame  # True for parameters that can change, alone or together, and leave every prediction as it is

    @property
    def standard_errors(self) -> pd.DataFrame:
        """Of `parameters`, from the Hessian. Missing after Adam, for a `flat` parameter, and where there is no mode."""
        theta, errors = self.theta.to_numpy(), np.full(self.theta.shape, np.nan)
        if self.hessian.size:
            curvature, axes = np.linalg.eigh(np.nan_to_num(self.hessian))
            variance = (axes**2 / np.where(curvature > 0, curvature, np.nan)[:, None]).sum(axis=2)
            errors = np.sqrt(variance) * np.abs(self.model.space(self.arms).slope(theta))
        return pd.DataFrame(errors, self.theta.index, self.theta.columns).mask(self.flat)

    def __repr__(self) -> str:
        return (
            f"<{self.method.upper()} fit of {self.model.name} by {self.by}: log-likelihood "
            f"{self.log_likelihood.sum():.1f}, {self.converged.sum()} of {len(self.converged)} converged>"
        )


def fit(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | None,
    method: str | None = None,
    starts: int | None = None,
    arms: int | None = None,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> Fit:
    """Fit one parameter set for each value of `by`: "subject", "group", or None for everyone together.

    `method` is "map", with the model's priors and Laplace evidence, or "ml". The default is "map" by subject and
    "ml" otherwise. Give `arms` only if nobody ever chose the highest one.
    """
    options: dict[str, Any] = dict(method=method, starts=starts, arms=arms, store=store, workers=workers)
    return fit_seeds(model, trials, by=by, seeds=[seed], **options)[0]


def fit_seeds(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | None,
    seeds: Iterable[int],
    method: str | None = None,
    starts: int | None = None,
    arms: int | None = None,
    store: Store | None = None,
    workers: int | None = None,
) -> list[Fit]:
    """`fit` once for each seed, in parallel: how much does a result owe to where it started?"""
    method, seeds = method or ("map" if by == "subject" else "ml"), list(seeds)
    if method not in ("map", "ml"):
        raise ValueError(f'method must be "map" or "ml", not {method!r}.')
    if method == "map" and model.network:
        raise ValueError(f'{model.name} has too many weights for a Laplace approximation. Use method="ml".')
    data = encode(trials, model.resets_at, arms)
    unit, labels = pd.factorize(subject_labels(trials, by), sort=True)
    index = pd.Index(np.asarray(labels), name=by)
    prior = Prior.of(model.space(data.arms)) if method == "map" else None
    by_adam = model.adam is not None and prior is None
    starts = start_count(model, data.arms, starts, by_adam)
    batch = 1 if model.network or (by_adam and by != "subject") else UNITS_PER_TASK
    # Processes scale better than threads, which serve where Newton's method has too few tasks to share out.
    shared_out = by_adam or len(seeds) * len(index) > 2 * batch * worker_count(workers)
    processes = useful_workers(model, data, starts, len(seeds), workers) if shared_out else 1
    threads = 1 if processes > 1 else worker_count(workers)

    def task(seed: int, first: int) -> tuple[Any, ...]:
        names, members = index[first : first + batch], (first <= unit) & (unit < first + batch)
        if by_adam:
            origins = np.array([[adam_start(model, data.arms, seed, str(name))] for name in names])
        else:
            origins = np.tile(newton_starts(model, data.arms, starts, seed), (len(names), 1, 1))
        return model, data.of(members), unit[members] - first, origins, prior, threads

    key = {
        "kind": "fit",
        "data": data.fingerprint(),
        "model": describe(model, data.arms),
        "settings": {"unit": unit, "labels": list(map(str, index)), "method": method, "starts": starts},
        "seed": seeds,
    }
    work = Work(key, _fit_units, lambda: [task(s, u) for s in seeds for u in range(0, len(index), batch)], processes)
    record = obtain(work, store)
    engine, fits = Engine(model, data, unit), []
    for at in range(0, len(record["theta"]), len(index)):
        part = {name: array[at : at + len(index)] for name, array in record.items()}
        if store:
            check_rescored(work, part["log_likelihood"], log_likelihoods(engine, part["theta"]))
        fits.append(tidy_fit(engine, index, method, part))
    return fits


def log_likelihoods(engine: Engine, theta: np.ndarray) -> np.ndarray:
    """Each unit's log-likelihood, in float64."""
    total = np.zeros(engine.units)
    for job, (chosen,) in engine.chosen(engine.space.natural(theta)[None]):
        np.add.at(total, job, chosen.sum(axis=0))
    return total


def tidy_fit(
    engine: Engine, index: pd.Index, method: str, record: Record, voided: Mapping[str, np.ndarray] | None = None
) -> Fit:
    """Label a record, and flag it. A unit with nothing to fit gets no parameters, not the prior's.

    `voided` gives further reasons for units to have none.
    """
    answered = engine.data.choice != MISSED
    used = np.zeros((engine.units, engine.data.arms), bool)
    used[engine.unit[answered], engine.data.choice[answered]] = True
    voided = {
        "no answered trials": used.sum(axis=1) == 0,
        "likelihood not finite": ~np.isfinite(record["loss"]),
        **(voided or {}),
    }
    fitted = ~np.any(list(voided.values()), axis=0)
    hessian = record["hessian"].astype(float)
    evidence = laplace_evidence(record["loss"], hessian) if method == "map" else np.nan
    flat = flat_parameters(engine, record["theta"].astype(float)) & fitted[:, None]
    names, (patterns, pattern) = np.array(engine.space.names), np.unique(flat, axis=0, return_inverse=True)
    problems = {
        **voided,
        "never switches": used.sum(axis=1) == 1,
        "not converged": fitted & ~record["converged"],
        "Hessian not positive definite": fitted & (method == "map") & np.isnan(evidence),
        **{f"flat in {', '.join(names[row])}": pattern == k for k, row in enumerate(patterns) if row.any()},
    }
    theta = np.where(fitted[:, None], record["theta"].astype(float), np.nan)
    return Fit(
        model=engine.model,
        parameters=pd.DataFrame(engine.space.natural(theta), index, engine.space.names),
        by=index.name,
        arms=engine.data.arms,
        method=method,
        log_likelihood=pd.Series(record["log_likelihood"], index, name="log_likelihood").where(fitted),
        log_evidence=pd.Series(evidence, index, name="log_evidence").where(fitted),
        converged=pd.Series(record["converged"] & fitted, index, name="converged"),
        flags=flag_text(problems, index),
        theta=pd.DataFrame(theta, index, engine.space.names),
        hessian=hessian,
        losses=pd.DataFrame(record["losses"], index),
        flat=pd.DataFrame(flat, index, names),
    )


def _fit_units(
    model: Model, data: Sequences, unit: np.ndarray, origins: np.ndarray, prior: Prior | None, threads: int
) -> Record:
    engine = Engine(model, data, unit, threads=threads)
    found = search(engine, origins, prior)
    hessian = found.hessian.clip(-1e38, 1e38).astype(np.float32)  # differences of gradients have no more digits
    return found._asdict() | {"hessian": hessian, "log_likelihood": log_likelihoods(engine, found.theta)}
