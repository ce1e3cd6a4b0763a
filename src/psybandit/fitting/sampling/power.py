"""How many people and trials a study needs: the chance that the score test finds an effect of a given size.

Fitting every simulated study would take hours. So a pool of people plays the task once, and each gets their score
under the true population. A study is then a sample of the pool, with groups or symptom scores drawn afresh from
their distribution given people's true parameters. Several pools show how much the answer owes to any one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from ...data.fingerprint import fingerprint
from ...data.trials import time_order
from ...engine.agents import Agents
from ...engine.encoding import encode_for
from ...engine.identity import describe
from ...engine.simulation import simulate
from ...models.base import Model
from ...models.parameters import Space
from ...runtime.parallel import worker_count
from ...runtime.store import Record, Store, Work, obtain
from ...tasks import subject_names
from ...tasks.payoffs import count_arms
from .integrals import scores
from .likelihood import Likelihood
from .population import Hierarchy, Population
from .posterior import Posterior
from .sample import VERSION
from .scores import PersonScores, effects_of
from .search import importance_sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POOLS = 8
LEAST_POOL = 256
SPARE = 1.25  # a pool is this much larger than the largest study, so that both groups can be filled
FEWEST_PEOPLE = 10
SIDE_BY_SIDE = 2  # copies of a pool in one call of the engine
WORTH_A_PROCESS = 3e6  # simulated trials
CONVENTIONAL_POWER = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """Simulated power.

    Attributes:
        table: A row for each number of `people` and of `trials`: the `power`, and from `low` to `high` the 95%
            interval of its simulation error.
        question: The effect and the test, in words.
    """

    table: pd.DataFrame
    question: str

    def plot(self) -> "Figure":
        """Power against the number of people, with a line and a band for each number of trials."""
        import matplotlib.pyplot as plt

        figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
        for trials, rows in self.table.groupby("trials"):
            (line,) = axes.plot(rows["people"], rows["power"], marker="o", label=f"{trials:,}")
            axes.fill_between(rows["people"], rows["low"], rows["high"], color=line.get_color(), alpha=0.2, lw=0)
        axes.axhline(CONVENTIONAL_POWER, color="grey", linestyle=":", linewidth=1)
        axes.set(xscale="log", ylim=(0, 1.02), xlabel="People in all", ylabel="Chance of finding it (simulated)")
        people = self.table["people"].unique()
        axes.set_xticks(people, [f"{count:,}" for count in people])
        axes.minorticks_off()
        axes.set_title(self.question, fontsize="medium", wrap=True)
        axes.legend(title="Trials a person")
        return figure

    def __repr__(self) -> str:
        return f"<Simulated power. {self.question}>\n{self.table.round(3).to_string(index=False)}"


@dataclass(frozen=True)
class Scenario:
    """People are `mean + shift * x` and Gaussian noise. `x` is a standard normal score, or -1 or 1 for two groups."""

    mean: np.ndarray
    covariance: np.ndarray  # of the noise
    shift: np.ndarray
    tested: int  # the parameter's position
    groups: bool
    alpha: float

    @property
    def total(self) -> np.ndarray:
        return self.covariance + np.outer(self.shift, self.shift)

    def people(self, count: int, rng: np.random.Generator) -> np.ndarray:
        x = np.resize([-1.0, 1.0], count) if self.groups else rng.standard_normal(count)
        return np.outer(x, self.shift) + rng.multivariate_normal(self.mean, self.covariance, count, method="cholesky")

    def study(self, theta: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """`count` of the people `theta`, and an `x` for each that is drawn given their parameters."""
        order = rng.permutation(len(theta))
        deviations = theta[order] - self.mean
        if not self.groups:
            slope = np.linalg.solve(self.total, self.shift)
            return order[:count], rng.normal(deviations[:count] @ slope, np.sqrt(1 - slope @ self.shift))
        second = rng.random(len(theta)) < expit(2 * deviations @ np.linalg.solve(self.covariance, self.shift))
        taken = np.r_[np.flatnonzero(second)[: count // 2], np.flatnonzero(~second)[: count - count // 2]]
        return order[taken], second[taken].astype(float)


def power(
    model: Model,
    task: pd.DataFrame,
    *,
    population: Agents | Mapping[str, tuple[float, float]],
    parameter: str,
    effect: float,
    design: str = "groups",
    people: Sequence[int] = (25, 50, 100, 200),
    trials: Sequence[int] | None = None,
    alpha: float = 0.05,
    studies: int = 1000,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> Power:
    """The chance that `score_test` finds an effect on one parameter, if the model is right and nobody guesses.

    Args:
        model: Any model but a network.
        task: From `pb.tasks`. Simulated people take its subjects' schedules in turn.
        population: A posterior of this model. Or for each parameter, its typical value and its SD between people on the
            fitted scale, as in {"beta": (5, 0.5), ...}. Or a fit by subject, whose noise overstates that SD.
        parameter: The one that has the effect, and is tested.
        effect: For groups, the difference in SDs between people (Cohen's d). For a score, its correlation. Both concern
            people's true values on the fitted scale, so they exceed what noisy estimates would show.
        design: "groups" for two of equal size, or "score" for a normally distributed symptom score.
        people: The sizes of study to try, counting both groups.
        trials: The numbers of trials to try, which are each person's first. The default is the whole task.
        alpha: The two-sided level of the test. Divide it by the number of tests that you plan.
        studies: How many are simulated for each size.
        seed: One seed gives one result.
        store: Where to keep the result, and to look for it.
        workers: The most processes to use.
    """
    if model.network:
        raise ValueError(f"{model.name} is a network, and has too many weights for each person to have their own.")
    arms = count_arms(task)
    scenario = _scenario(model.space(arms), population, parameter, effect, design, alpha)
    task = task.iloc[time_order(task)].astype({"subject": str}).reset_index(drop=True)
    longest = int(task.groupby("subject").size().max())
    sizes = sorted({int(count) for count in np.atleast_1d(people)})
    lengths = sorted({int(count) for count in np.atleast_1d(longest if trials is None else trials)})
    if not sizes or sizes[0] < FEWEST_PEOPLE or studies < POOLS:
        raise ValueError(f"Power needs at least {FEWEST_PEOPLE} people in a study, and at least {POOLS} studies.")
    if not lengths or lengths[0] < 1 or lengths[-1] > longest:
        raise ValueError(f"The numbers of trials must be from 1 to the task's {longest}, unlike {lengths}.")
    each = math.ceil(studies / POOLS)
    pool = max(LEAST_POOL, math.ceil(SPARE * sizes[-1]))
    pays = population.reward_range if isinstance(population, Agents) else None

    def tasks() -> list[tuple]:
        shortened = {length: task.groupby("subject").head(length) for length in lengths}
        return [
            (model, shortened[length], pays, scenario, pool, sizes, each, (seed, length, number))
            for length in lengths
            for number in range(POOLS)
        ]

    example = _played(model, task, pays, scenario.mean[None], seed)
    settings = {name: np.round(np.asarray(value, float), 6) + 0.0 for name, value in vars(scenario).items()}
    key = {
        "kind": "power",
        "data": fingerprint(task),
        "model": describe(model, arms, encode_for(model, example, arms)),
        "settings": settings | {"people": sizes, "trials": lengths, "studies": each, "pays": pays, "version": VERSION},
        "seed": seed,
    }
    quick = workers is None and POOLS * pool * sum(lengths) < WORTH_A_PROCESS
    found = obtain(Work(key, _one_pool, tasks, 1 if quick else worker_count(workers)), store)["found"]
    shares = found.reshape(len(lengths), POOLS, len(sizes)) / each
    table = pd.MultiIndex.from_product([lengths, sizes], names=["trials", "people"]).to_frame(index=False)
    table = table[["people", "trials"]].assign(**_with_interval(np.hstack(list(shares)), each))
    size = f"Two groups differ by {effect:g} SD in" if scenario.groups else f"A score correlates {effect:g} with"
    return Power(table, f"{size} {parameter}; tested at p < {alpha:.2g}")


def _scenario(
    space: Space,
    population: Agents | Mapping[str, tuple[float, float]],
    parameter: str,
    effect: float,
    design: str,
    alpha: float,
) -> Scenario:
    if parameter not in space.names:
        raise ValueError(f"The model has no parameter {parameter!r}. It has {space.names}.")
    if design not in ("groups", "score"):
        raise ValueError(f'design must be "groups" or "score", not {design!r}.')
    if not (0 < alpha < 1 and abs(effect) < (np.inf if design == "groups" else 1)):
        raise ValueError("alpha must lie between 0 and 1, and the effect be finite, and between -1 and 1 for a score.")
    mean, covariance = _moments(space, population)
    if not (np.isfinite(mean).all() and np.isfinite(covariance).all() and np.linalg.eigvalsh(covariance).min() > 0):
        raise ValueError("In `population`, every parameter needs values inside its range, and a positive SD.")
    tested = space.names.index(parameter)
    in_sds = effect / 2 if design == "groups" else effect / np.sqrt(1 - effect**2)
    shift = in_sds * np.sqrt(covariance[tested, tested]) * np.eye(space.size)[tested]
    return Scenario(mean, covariance, shift, tested, design == "groups", alpha)


def _moments(space: Space, population: Agents | Mapping[str, tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance on the fitted scale."""
    if not isinstance(population, Agents):
        if any(np.shape(pair) != (2,) for pair in population.values()):
            raise ValueError('`population` needs a typical value and an SD for each parameter, as in "beta": (5, 0.5).')
        typical = space.flatten({name: value for name, (value, _) in population.items()}, {})[0]
        sd = np.concatenate([np.full(each.size, population[name][1]) for name, each in space.parameters.items()])
        return space.unconstrained(typical), np.diag(np.maximum(sd, 0) ** 2.0)
    if list(population.parameters) != space.names:
        raise ValueError(f"`population` has the parameters {list(population.parameters)}, and the model {space.names}.")
    if isinstance(population, Posterior):
        hierarchy = population.design.hierarchy
        average = hierarchy.average(np.concatenate(population.record["population"]).astype(float))
        to_theta = hierarchy.to_theta
        return to_theta @ average.mean[0].mean(axis=1), to_theta @ average.covariance[0] @ to_theta.T
    theta = pd.DataFrame(space.unconstrained(population.parameters.dropna().to_numpy()))
    return theta.mean().to_numpy(), theta.cov().to_numpy()


def _played(
    model: Model, task: pd.DataFrame, pays: tuple[float, float] | None, theta: np.ndarray, seed: int
) -> pd.DataFrame:
    """The trials of the people `theta`, who take the task's subjects in turn."""
    schedules = list(task.groupby("subject").indices.values())
    rows = [schedules[person % len(schedules)] for person in range(len(theta))]
    names = pd.Index(subject_names(len(theta)), name="subject")
    task = task.iloc[np.concatenate(rows)].assign(subject=names.repeat([len(own) for own in rows]))
    arms = count_arms(task)
    space = model.space(arms)
    agents = Agents(model, pd.DataFrame(space.natural(theta), names, space.names), "subject", arms, reward_range=pays)
    return simulate(agents, task.reset_index(drop=True), seed=seed)


def _one_pool(
    model: Model,
    task: pd.DataFrame,
    pays: tuple[float, float] | None,
    scenario: Scenario,
    pool: int,
    sizes: list[int],
    studies: int,
    seed: tuple[int, ...],
) -> Record:
    """For each size, how many of the studies find the effect."""
    rng = np.random.default_rng(seed)
    theta = scenario.people(pool, rng)
    data = encode_for(model, _played(model, task, pays, theta, int(rng.integers(2**32))), count_arms(task))
    size = len(scenario.mean)
    intercepts = np.repeat(np.eye(size)[..., None], pool, axis=2)
    hierarchy = Hierarchy(np.zeros((size, pool)), intercepts, np.eye(size), np.ones(size), 1.0, None)
    truth = Population(hierarchy, scenario.mean[None], np.linalg.cholesky(scenario.total)[None], np.zeros(1))
    particles = importance_sample(Likelihood(model, data, truth, SIDE_BY_SIDE), truth, rng)
    everyone = PersonScores(**scores(particles, truth), loadings=intercepts.T)

    def is_found(count: int) -> bool:
        members, x = scenario.study(theta, count, rng)
        result = effects_of(everyone.of(members), x[:, None], np.empty((len(x), 0)))
        return bool(result) and result["p"][scenario.tested] < scenario.alpha

    return {"found": np.array([[sum(is_found(count) for _ in range(studies)) for count in sizes]])}


def _with_interval(shares: np.ndarray, each: int) -> dict[str, np.ndarray]:
    """From each pool's `shares` of `each` studies. Wilson's interval counts fewer studies if the pools disagree."""
    from statsmodels.stats.proportion import proportion_confint

    share = shares.mean(axis=0)
    expected = np.maximum(share * (1 - share) / each, np.finfo(float).tiny)
    studies = POOLS * each / np.maximum(1, shares.var(axis=0, ddof=1) / expected)
    low, high = proportion_confint(share * studies, studies, method="wilson")
    return {"power": share, "low": low, "high": high}
