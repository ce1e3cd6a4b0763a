"""Every public function that computes, at four sizes. Settings are fixed, so that only the input's size changes.

The middle size is the published 747 x 300. The others are simulated. Each size has a process of its own.
"""

import timing  # isort: skip

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

SIZES = {"20 x 100": (20, 100), "published": None, "10 x people": (7470, 300), "10 x trials": (747, 3000)}


def study(size):
    import psybandit as pb

    return pb.cohorts.example_study(*SIZES[size], seed=7)[0] if SIZES[size] else pb.datasets.yan2025_followup()


def calls(trials, file):
    import psybandit as pb

    trials = trials[["subject", "block", "trial", "choice", "reward"]]
    trials.to_csv(file, index=False)
    model, network, one = pb.models.RW1(perseveration=True), pb.models.LSTM(5, 10), {"workers": 1}
    fit, task = pb.fit(model, trials, by="subject", starts=1), pb.tasks.replay(trials)
    people = pb.behaviour.indices(trials).join(fit.theta).dropna()
    folds = pd.Series(np.arange(len(fit.theta)) % 2, fit.theta.index)
    steps, measures, scores = pb.behaviour.annotate(trials), people.iloc[:, :4], people.iloc[:, 4:]
    stays = steps.groupby(["subject", "reward"], as_index=False)["stay"].mean()
    return {
        "read_trials": lambda: pb.read_trials(file),
        "read_study": lambda: pb.read_study(file, scores),
        "log_likelihood": lambda: pb.log_likelihood(model, trials, learning_rate=0.3, beta=3, perseveration=1),
        "score": lambda: pb.score(fit, trials),
        "predict": lambda: pb.predict(fit, trials),
        "trace": lambda: pb.trace(fit, trials),
        "regressors": lambda: pb.regressors(fit, trials),
        "with_parameters": lambda: pb.with_parameters(model, arms=3, **fit.parameters),
        "simulate": lambda: pb.simulate(fit, task),
        "probe": lambda: pb.probe(fit, "0001122???", [2]),
        "tasks.replay": lambda: pb.tasks.replay(trials),
        "fit, 1 start": lambda: pb.fit(model, trials, by="subject", starts=1, **one),
        "fit_seeds, LSTM, 10 steps": lambda: pb.fit_seeds(network, trials, by=None, seeds=[0], **one),
        "cross_validate, 2 folds": lambda: pb.cross_validate(model, trials, folds=2, starts=1, **one),
        "sweep, 2 folds": lambda: pb.sweep(network, trials, every=10, folds=2, **one),
        "population": lambda: pb.population(fit, folds.index),
        "score_adaptive, 100 draws": lambda: pb.score_adaptive(fit, trials, folds, draws=100, **one),
        "fit_hierarchical, 2 rounds": lambda: pb.fit_hierarchical([pb.models.RW1()], trials, iterations=2, **one),
        "split_half": lambda: pb.split_half(pb.models.RW1(), trials, **one),
        "recover": lambda: pb.recover(model, task, truth=fit, starts=1, **one),
        "recover_models": lambda: pb.recover_models({"RWP": fit}, task, starts=1, **one),
        "fit_hmm, 3 restarts": lambda: pb.fit_hmm(trials, restarts=3),
        "behaviour.indices": lambda: pb.behaviour.indices(trials),
        "behaviour.runs": lambda: pb.behaviour.runs(trials),
        "behaviour.sequence_counts": lambda: pb.behaviour.sequence_counts(trials),
        "stats.correlations": lambda: pb.stats.with_fdr(pb.stats.correlations(measures, scores)),
        "stats.group_differences": lambda: pb.stats.group_differences(measures, folds),
        "stats.within_person": lambda: pb.stats.within_person({"1": measures, "2": measures**2}),
        "stats.classify": lambda: pb.stats.classify(measures, folds),
        "stats.mediation": lambda: pb.stats.mediation(people, "beta", "learning_rate", "switch"),
        "stats.mixed_model": lambda: pb.stats.mixed_model("stay ~ reward", stays),
        "stats.select_models": lambda: pb.stats.select_models(10 * scores),
        "manifold.embed, PCA": lambda: pb.manifold.embed(people, "pca"),
    }


def one_size(size):
    """Each function is called twice. Only the first call imports and compiles."""
    timing.one_core()
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            name: (timing.seconds(call)[0], *timing.seconds_and_memory(call, 0.1)[:2])
            for name, call in calls(study(size), Path(folder, "trials.csv")).items()
        }
    print(pd.DataFrame(rows, ["first", "seconds", "peak"]).T.to_csv())


if __name__ == "__main__" and len(sys.argv) > 1:
    one_size(sys.argv[1])
elif __name__ == "__main__":
    outputs = {size: subprocess.check_output([sys.executable, __file__, size]) for size in SIZES}
    table = pd.concat({size: pd.read_csv(io.BytesIO(text), index_col=0) for size, text in outputs.items()}, axis=1)
    seconds = table.xs("seconds", axis=1, level=1)
    print("\nSeconds on one core, and the worse growth for ten times the data")
    print(seconds.assign(growth=seconds.iloc[:, 2:].max(axis=1) / seconds["published"]).round(2).to_string())
    print(
        "First calls take longer by:",
        (table["published", "first"] - seconds["published"]).nlargest(3).round(1).to_dict(),
    )
    print("Peak memory, GB:", table.xs("peak", axis=1, level=1).max().round(2).to_dict())
