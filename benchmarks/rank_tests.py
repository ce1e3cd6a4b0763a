"""How often the rank tests reject a true null at 5%, in simulated studies with skewed confounders.

Usage: python benchmarks/rank_tests.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd

import psybandit as pb

SIZES = (24, 60, 300)
EFFECTS = {  # of two lognormal covariates on both variables, and the covariates that are held fixed
    "none": (lambda a, b: 0 * a, ["a"]),
    "linear": (lambda a, b: a, ["a"]),
    "U-shaped": (lambda a, b: np.log(a) ** 2, ["a"]),
    "sum of two": (lambda a, b: a + b, ["a", "b"]),
}


def rejections(effect: str, people: int, rng: np.random.Generator) -> dict[str, bool]:
    """Given the covariates, the measure is independent of the score and of the group."""
    function, held = EFFECTS[effect]
    covariates = pd.DataFrame(rng.lognormal(size=(people, 2)), columns=["a", "b"])
    shared = function(covariates["a"], covariates["b"])
    measure = (shared + rng.normal(size=people)).to_frame("measure")
    score = (shared + rng.normal(size=people)).to_frame("score")
    group = pd.qcut(score["score"], 3, labels=False)
    return {
        "correlations": pb.stats.correlations(measure, score, covariates[held])["p"].item() < 0.05,
        "group_differences": pb.stats.group_differences(measure, group, covariates[held])["p"].item() < 0.05,
    }


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rng = np.random.default_rng(0)
    rates = {
        (effect, people): pd.DataFrame([rejections(effect, people, rng) for _ in range(studies)]).mean()
        for effect in EFFECTS
        for people in SIZES
    }
    print((100 * pd.DataFrame(rates).T).round(1).rename_axis(["effect", "people"]))
