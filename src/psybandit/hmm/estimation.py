"""Baum-Welch for the two tied parameters, and the authors' variant of it.

A *point* is the logits of `enter` and `leave`. A *run* is one person's ascent from one starting point.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..runtime.progress import progress
from .inference import TINY, Choices, smooth

CYCLES = 300
TOLERANCE = 1e-6  # nats gained by one iteration
EDGE = 1e-9  # probabilities stay this far from 0 and 1
JOINED = 0.01  # a run whose probabilities are this close to those of its person's best run is dropped
NO_BEND = 1e-30
LANES = 400  # in one pass: enough to outweigh the cost of each trial's NumPy calls
CELLS = 120_000, 4_000_000  # but trials x lanes stays within these, for the cache and for memory

# The authors' procedure.
PUBLISHED_ARMS = 3
PUBLISHED_ENTER = 0.75  # where it starts
PUBLISHED_LEAVE = 0.25
PUBLISHED_ITERATIONS = 200
PUBLISHED_LEAST_ENTRY = 0.005  # into one arm's exploit state
PUBLISHED_MOST_HOLD = 0.9
PUBLISHED_TOLERANCE = 1e-4  # on the change in the log-likelihood, relative to its size
PUBLISHED_LOSS = 0.001  # nats: an iteration that loses more does not end the fit


class Estimate(NamedTuple):
    """An entry per person."""

    enter: np.ndarray
    leave: np.ndarray
    converged: np.ndarray


def baum_welch(choices: Choices, origins: np.ndarray) -> Estimate:
    """Each person's best run from `origins`, which holds values of `enter` and `leave`, (restarts, 2)."""
    trials, people = choices.arm.shape
    restarts = len(origins)
    person = np.repeat(np.arange(people), restarts)
    point = np.tile(logit(origins), (people, 1))
    score = np.full(len(person), -np.inf)
    reach = np.ones(len(person))
    converged = np.zeros(len(person), bool)

    def best_runs() -> np.ndarray:
        return np.arange(people) * restarts + score.reshape(people, restarts).argmax(axis=1)

    active = np.arange(len(person))
    cells = np.clip(LANES * trials, *CELLS)
    for _ in progress(range(CYCLES), "Baum-Welch"):
        passes = min(len(active), 1 + len(active) * trials // cells)
        for runs in np.array_split(active, passes):
            cycle = _cycle(choices.lanes(person[runs]), point[runs], reach[runs])
            point[runs], score[runs], reach[runs], converged[runs] = cycle
        best = best_runs()[person[active]]
        distance = np.abs(expit(point[active]) - expit(point[best])).max(axis=1)
        joined = (active != best) & (distance < JOINED)
        active = active[~(converged[active] | joined)]
        if not len(active):
            break
    best = best_runs()
    return Estimate(expit(point[best, 0]), expit(point[best, 1]), converged[best])


def as_published(choices: Choices) -> Estimate:
    """One start, a loose stopping rule, and an update that is not maximum likelihood."""
    people = choices.arm.shape[1]
    enter = np.full(people, PUBLISHED_ENTER)
    leave = np.full(people, PUBLISHED_LEAVE)
    score = np.full(people, -np.inf)
    active = np.arange(people)
    for _ in range(PUBLISHED_ITERATIONS):
        new_score, enter[active], leave[active] = _published_update(choices.lanes(active), enter[active], leave[active])
        gain = new_score - score[active]
        size = np.abs(new_score + score[active]) / 2
        score[active] = new_score
        settled = (gain >= -PUBLISHED_LOSS) & (np.abs(gain) < PUBLISHED_TOLERANCE * size)
        active = active[~settled]
        if not len(active):
            break
    return Estimate(np.minimum(enter, 1), leave, ~np.isin(np.arange(people), active))


class _Cycle(NamedTuple):
    point: np.ndarray
    score: np.ndarray  # a log-likelihood that `point` has at least
    reach: np.ndarray  # the longest leap to try next, in steps
    converged: np.ndarray


def _cycle(choices: Choices, start: np.ndarray, reach: np.ndarray) -> _Cycle:
    """Two updates and a leap along their trend, which is kept only if it raised the likelihood.

    This is SQUAREM (Varadhan and Roland 2008). Plain updates crawl near a bound.
    """
    at_start, once = _update(choices, start)
    at_once, twice = _update(choices, once)
    step = once - start
    bend = twice - 2 * once + start
    size = np.clip(np.linalg.norm(step, axis=1) / (np.linalg.norm(bend, axis=1) + NO_BEND), 1, reach)
    at_leap, after_leap = _update(choices, start + 2 * size[:, None] * step + size[:, None] ** 2 * bend)
    helped = at_leap >= at_once
    score = np.maximum(at_leap, at_once)
    return _Cycle(
        point=np.where(helped[:, None], after_leap, twice),
        score=score,
        reach=np.where(helped, np.maximum(reach, 2 * size), np.maximum(size / 2, 1)),
        converged=score - at_start < 2 * TOLERANCE,
    )


def _update(choices: Choices, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood at `point` (lanes, 2), and the point after one Baum-Welch step."""
    posterior = smooth(choices, *np.clip(expit(point), EDGE, 1 - EDGE).T)
    # The expected numbers of transitions.
    from_exploit = np.einsum("tl,tl->l", posterior.exploit[:-1], choices.linked[1:])
    from_explore = choices.linked.sum(axis=0) - from_exploit
    holds = posterior.kept.sum(axis=0)
    entries = posterior.exploit.sum(axis=0) - holds

    enter = entries / (from_explore + TINY)
    leave = 1 - holds / (from_exploit + TINY)
    return posterior.log_likelihood, logit(np.clip(np.column_stack([enter, leave]), EDGE, 1 - EDGE))


def _published_update(choices: Choices, enter: np.ndarray, leave: np.ndarray) -> tuple[np.ndarray, ...]:
    """The log-likelihood, and the next `enter` and `leave`.

    They come from the two arms that are hardest to enter, with a floor, and the two that are easiest to hold,
    with a cap.
    """
    log_likelihood, exploit, kept = smooth(choices, enter, leave)
    on_arm = choices.arm == np.arange(PUBLISHED_ARMS)[:, None, None]
    from_exploit = exploit[:-1] * choices.linked[1:]
    from_explore = choices.linked.sum(axis=0) - from_exploit.sum(axis=0)
    entry_rates = (on_arm * (exploit - kept)).sum(axis=1) / (from_explore + TINY)  # (arms, lanes)
    hold_rates = (on_arm * kept).sum(axis=1) / ((on_arm[:, :-1] * from_exploit).sum(axis=1) + TINY)
    entry = np.maximum(np.sort(entry_rates, axis=0)[:2].mean(axis=0), PUBLISHED_LEAST_ENTRY)
    hold = np.minimum(np.sort(hold_rates, axis=0)[-2:].mean(axis=0), PUBLISHED_MOST_HOLD)
    return log_likelihood, PUBLISHED_ARMS * entry, 1 - hold
