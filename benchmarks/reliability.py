"""`split_half` against a simulated retest: the same simulated people do the task twice, and are fitted each time.

Usage: python benchmarks/reliability.py [PEOPLE]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import psybandit as pb

PEOPLE = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
MODEL = pb.models.RW1()
TASKS = {
    "restless, 100 trials": lambda seed: pb.tasks.restless(subjects=PEOPLE, trials=100, arms=2, seed=seed),
    "restless, 250 trials": lambda seed: pb.tasks.restless(subjects=PEOPLE, trials=250, arms=2, seed=seed),
    "stationary, 100 trials": lambda _: pb.tasks.stationary([(0.7, 0.3)], subjects=PEOPLE, trials=100),
    "stationary, 4 x 25": lambda _: pb.tasks.stationary([(0.7, 0.3), (0.3, 0.7)] * 2, subjects=PEOPLE, trials=25),
}

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    names = pb.tasks.subject_names(PEOPLE)
    agents = pb.with_parameters(
        MODEL,
        learning_rate=pd.Series(expit(rng.normal(-0.5, 0.8, PEOPLE)), names),
        beta=pd.Series(np.exp(rng.normal(1.3, 0.5, PEOPLE)), names),
    )
    rows = {}
    for name, task in TASKS.items():
        test, retest = (pb.simulate(agents, task(seed), seed=seed) for seed in (11, 12))
        first, second = (pb.fit(MODEL, trials, by="subject").theta for trials in (test, retest))
        reliability = pb.split_half(MODEL, test, joint=False).reliability
        rows[name] = reliability.drop(columns="r").assign(retest=first.corrwith(second))
    print(pd.concat(rows).round(2))
