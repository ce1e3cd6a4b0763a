"""Settings that several notebooks must share, so that they all speak of the same fits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import models, tasks
from ..analysis import behaviour
from ..engine.agents import Agents
from ..engine.prediction import trace
from ..engine.simulation import simulate
from ..fitting.fits import fit
from ..hmm import fit_hmm
from ..models.base import Model
from ..runtime.store import Store

DEZFOULI_MODELS = ("RNN", "LIN", "GQL", "QLP", "QL")
DEZFOULI_NETWORKS = {"Healthy": (10, 1100), "Depression": (10, 1200), "Bipolar": (20, 400)}  # cells, iterations


def dezfouli_model(name: str, group: str, *, quick: bool = False) -> Model:
    """One of the paper's five models, or "GQL10". `quick` cuts training short, for the small simulated cohort."""
    cells, iterations = DEZFOULI_NETWORKS.get(group, DEZFOULI_NETWORKS["Healthy"])
    return {
        "RNN": models.LSTM(5, 60) if quick else models.LSTM(cells, iterations),
        "LIN": dezfouli_baselines(quick=quick)["LIN"],
        "GQL": models.GQL(2),
        "GQL10": models.GQL(10, as_published=True, iterations=60 if quick else 1000),
        "QLP": models.QLP(),
        "QL": models.QL(),
    }[name]


def dezfouli_baselines(*, quick: bool = False) -> dict[str, Model]:
    """The four baselines as the paper cross-validates them, and then LIN and GQL corrected."""
    steps, lags = (60, 2) if quick else (1000, 18)
    return {
        "LIN": models.LIN(lags, as_published=True),
        "GQL": models.GQL(2, as_published=True, iterations=steps),
        "QLP": models.QLP(),
        "QL": models.QL(),
        "LIN corrected": models.LIN(lags),
        "GQL corrected": models.GQL(2),
    }


def dezfouli_fits(
    trials: pd.DataFrame,
    names: Iterable[str] = DEZFOULI_MODELS,
    *,
    quick: bool = False,
    seed: int = 0,
    store: Store | None = None,
) -> dict[tuple[str, str], Agents]:
    """The maximum-likelihood fit of each named model to each whole group, keyed by (name, group)."""
    groups = dict(list(trials.groupby("group")))
    fits: dict[tuple[str, str], Agents] = {}
    for name in names:
        chosen = {group: dezfouli_model(name, group, quick=quick) for group in groups}
        if name == "RNN":  # its settings differ by group
            fits |= {(name, g): fit(chosen[g], groups[g], by=None, seed=seed, store=store) for g in groups}
        else:
            together = fit(next(iter(chosen.values())), trials, by="group", seed=seed, store=store)
            fits |= {(name, group): together.only(group) for group in groups}
    return fits


def dezfouli_task(trials: pd.DataFrame, *, as_published: bool = False) -> pd.DataFrame:
    """`as_published` gives the paper's participants, who have a `half`, one schedule in place of their own rates."""
    return tasks.replay(trials, tasks.DEZFOULI_RATES if as_published and "half" in trials else None)


def dezfouli_simulations(
    fits: dict[tuple[str, str], Agents], trials: pd.DataFrame, *, as_published: bool = False, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """Simulated trials by model name: each fit plays the `dezfouli_task` of every subject in its group."""
    by_group = dict(list(dezfouli_task(trials, as_published=as_published).groupby("group")))
    return {
        name: pd.concat(
            simulate(fits[name, group], task, seed=seed * len(by_group) + number)
            for number, (group, task) in enumerate(by_group.items())
        )
        for name in dict.fromkeys(name for name, _ in fits)
    }


def yan_models() -> dict[str, Model]:
    """The four models of Yan et al., as published."""
    kinds = {"RW1": models.RW1, "RW2": models.RW2, "KF": models.Kalman, "VKF": models.VolatileKalman}
    return {name: kind(as_published=True) for name, kind in kinds.items()}


def yan_measures(trials: pd.DataFrame, *, seed: int = 0, store: Store | None = None) -> pd.DataFrame:
    """The columns of `datasets.yan2025_people` that come from trials, by the authors' methods, a row per subject."""
    kalman = fit(yan_models()["KF"], trials, by="subject", seed=seed, store=store)
    noises = kalman.parameters[["volatility", "stochasticity"]]
    subject = trials["subject"].astype(str).to_numpy()
    predicted = trace(kalman, trials)["variance[0]"] + noises["volatility"][subject].to_numpy()
    gain = predicted / (predicted + noises["stochasticity"][subject].to_numpy())
    parts = [
        behaviour.indices(trials),
        fit_hmm(trials, as_published=kalman.arms == 3, store=store).parameters,
        noises.assign(log_ratio=np.log(noises["volatility"] / noises["stochasticity"])),
        gain.groupby(subject).mean().rename("learning_rate"),
        behaviour.sequence_counts(trials),
    ]
    return pd.concat(parts, axis=1).rename_axis("subject")
