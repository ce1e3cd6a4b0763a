"""What HBI concludes about simulated studies in which some or all people flip coins.

Usage: python benchmarks/guessing.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd

import psybandit as pb

MODELS = {"RW1": pb.models.RW1(), "KF": pb.models.Kalman()}
PEOPLE = 30
TRIALS = 100
STUDIES = {"coin flips": (PEOPLE, 5), "a third guess": (PEOPLE // 3, 5), "weak learners": (0, 1)}  # guessers, beta


def study(guessers: int, beta: float, seed: int) -> dict[str, float]:
    betas = pd.Series(np.where(np.arange(PEOPLE) < guessers, 1e-9, beta), pb.tasks.subject_names(PEOPLE))
    agents = pb.with_parameters(MODELS["RW1"], learning_rate=0.4, beta=betas)
    trials = pb.simulate(agents, pb.tasks.restless(subjects=PEOPLE, trials=TRIALS, arms=2, seed=seed), seed=seed)
    table = pb.fit_hierarchical(MODELS, trials, iterations=20).models
    return {
        "guessing's frequency": table["frequency"]["guessing"],
        "best model's pxp": table["pxp"][list(MODELS)].max(),
    }


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    for name, settings in STUDIES.items():
        results = pd.DataFrame([study(*settings, seed) for seed in seeds])
        print(name, results.agg(["min", "median", "max"]).round(2), sep="\n", flush=True)
