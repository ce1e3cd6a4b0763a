"""Simulation-based calibration of `pb.sample` (Talts et al. 2018).

    python benchmarks/calibration.py RESULTS.csv [--studies 100] [--cases ...]

Each study is drawn from the prior, by SciPy and not by the sampler's code. If the sampler is right, the share of draws
below the true value is uniform. Studies are appended to the file, so a run can be stopped and resumed.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import psybandit as pb

PEOPLE = 16
TRIALS = 20  # in a session
ITERATIONS = 200
DF = 4
EFFECT = 0.5
WATCHED = 4  # people whose own parameters are ranked


@dataclass(frozen=True)
class Folded(pb.Model):
    """The log odds of arm 1 are x, or on `folded` trials x^2 - 2, which gives a person a mode of each sign."""

    parameters = {"x": pb.Parameter()}

    def initial_state(self, p, arms):
        return {"arm": np.arange(arms, dtype=float)[:, None]}

    def logits(self, p, state, *, folded):
        return state["arm"] * (folded * (p.x * p.x - 2) + (1 - folded) * p.x)

    def update(self, p, state, choice, reward):
        return state


@dataclass(frozen=True)
class Case:
    model: pb.Model
    mean: dict[str, tuple[float, float]]
    spread: dict[str, float]
    sessions: int = 1


CASES = {
    "never switching": Case(
        pb.models.RW1(perseveration=True),
        {"learning_rate": (0, 1), "beta": (1.5, 0.5), "perseveration": (2, 1)},
        {"learning_rate": 1, "beta": 0.5, "perseveration": 1.5},
    ),
    "two modes": Case(Folded(), {"x": (0, 0.5)}, {"x": 1.5}),
    "two sessions": Case(
        pb.models.RW1(), {"learning_rate": (0, 1), "beta": (1.5, 0.5)}, {"learning_rate": 1, "beta": 0.5}, sessions=2
    ),
}


def covariance_from_prior(scales: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    auxiliary = stats.invgamma.rvs(0.5, scale=scales**-2.0, size=len(scales), random_state=rng)
    return np.atleast_2d(stats.invwishart.rvs(DF + len(scales) - 1, np.diag(2 * DF / auxiliary), random_state=rng))


def one_study(name: str, study: int) -> pd.DataFrame:
    """With one session, a standardised `score` differs between people. With two, it is the session, as -1 or 1."""
    case = CASES[name]
    rng = np.random.default_rng([list(CASES).index(name), study])
    size = len(case.mean)
    mean = np.array([rng.normal(*prior) for prior in case.mean.values()])
    effect = rng.normal(0, EFFECT, size)
    covariance = covariance_from_prior(np.repeat(list(case.spread.values()), case.sessions), rng)
    own = rng.multivariate_normal(np.zeros(len(covariance)), covariance, PEOPLE).reshape(PEOPLE, size, case.sessions)
    share = rng.beta(1, 9)
    guesses = rng.random(PEOPLE) < share

    sessions, thetas = [], []
    for session in range(case.sessions):
        task = pb.tasks.restless(subjects=PEOPLE, trials=TRIALS, arms=2, seed=rng.integers(2**32))
        person, subjects = pd.factorize(task["subject"], sort=True)
        if case.sessions == 1:
            score = stats.zscore(np.arange(PEOPLE) % 4)
            theta = mean + np.outer(score, effect) + own[..., 0]
        else:
            score = np.full(PEOPLE, 2 * session - 1)
            theta = mean + own[..., 0] + score[:, None] * (effect + own[..., 1])
        values = pd.DataFrame(case.model.space(2).natural(theta), subjects, list(case.mean))
        task = task.assign(block=session, score=score[person], folded=1.0 * (person < PEOPLE // 2))
        played = pb.simulate(pb.Agents(case.model, values, "subject", 2), task, seed=rng.integers(2**32))
        at_random = rng.integers(2, size=len(task))
        paid = rng.random(len(task)) < np.where(at_random, task["p_1"], task["p_0"])
        played.loc[guesses[person], ["choice", "reward"]] = np.column_stack([at_random, paid])[guesses[person]]
        sessions.append(played)
        thetas.append(theta)
    trials = pd.concat(sessions, ignore_index=True)

    priors = pb.Priors(mean=case.mean, effect=EFFECT, spread=case.spread, df=DF)
    options = dict(limit=ITERATIONS, until="population", keep_people=True, arms=2, seed=study)
    posterior = pb.sample(case.model, trials, effects="score", priors=priors, **options)
    sd = np.sqrt(covariance.diagonal())
    truth = {
        "effects": np.column_stack([mean, effect]).ravel(),
        "spread": sd,
        "correlations": (covariance / np.outer(sd, sd))[np.triu_indices(len(sd), 1)],
        "guessers": np.array([share]),
        "theta": np.stack(thetas, axis=2).reshape(PEOPLE, -1)[:WATCHED],
    }
    draws = posterior.to_arviz().posterior.to_dataset().isel(subject=slice(WATCHED))
    rows = [
        {"kind": kind, "entry": entry, "rank": rank}
        for kind in draws
        for entry, rank in enumerate((draws[kind].to_numpy() < truth[kind]).mean(axis=(0, 1)).ravel())
    ]
    never = posterior.flags.str.contains("never switches").mean()
    return pd.DataFrame(rows).assign(case=name, study=study, never_switch=never)


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Coverage over all quantities, and the least of their Kolmogorov-Smirnov p-values, times their number."""
    rows = {}
    for name, own in results.groupby("case"):
        p = own.groupby(["kind", "entry"])["rank"].agg(lambda ranks: stats.kstest(ranks, "uniform").pvalue)
        rows[name] = {
            "studies": own["study"].nunique(),
            "quantities": len(p),
            "in 50%": 100 * own["rank"].between(0.25, 0.75).mean(),
            "in 95%": 100 * own["rank"].between(0.025, 0.975).mean(),
            "corrected p": min(1, len(p) * p.min()),
            "never switch, %": 100 * own["never_switch"].mean(),
        }
    return pd.DataFrame(rows).T.round(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", pb.ConvergenceWarning)
    path = options.results
    done = set(pd.read_csv(path).set_index(["case", "study"]).index) if path.exists() else set()
    for name in options.cases:
        for study in range(options.studies):
            if (name, study) not in done:
                one_study(name, study).to_csv(path, mode="a", header=not path.exists(), index=False)
    print(summary(pd.read_csv(path)).to_string())


if __name__ == "__main__":
    main()
