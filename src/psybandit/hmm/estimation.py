"""Baum-Welch for the two tied parameters, and the authors' variant of it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..runtime.progress import progress
from .inference import TINY, Choices, smooth

CYCLES = 300
TOLERANCE = 1e-6  # nats gained by one iteration
EDGE = 1e-9  # probabilities stay this far from 0 and 1
LANES = 400  # in one pass: enough to outweigh the cost of each trial's NumPy calls
CELLS = 120_000, 4_000_000  # but trials x lanes stays within these, for the cache and for memory


class Estimate(NamedTuple):
    enter: np.ndarray
    leave: np.ndarray
    converged: np.ndarray


def baum_welch(choices: Choices, origins: np.ndarray) -> Estimate:
    """The best of the runs from `origins` (restarts, 2). A run is dropped once it joins its person's best.

    Plain updates crawl near a bound. So each cycle makes two, leaps along their trend, and keeps the leap only if
    it raised the likelihood (SQUAREM; Varadhan and Roland 2008).
    """
    people, restarts = choices.arm.shape[1], len(origins)
    person = np.repeat(np.arange(people), restarts)
    point, score = np.tile(logit(origins), (people, 1)), np.full(len(person), -np.inf)
    active, converged, reach = np.arange(len(person)), np.zeros(len(person), bool), np.ones(len(person))
    cells = np.clip(LANES * len(choices.arm), *CELLS)
    for _ in progress(range(CYCLES), "Baum-Welch"):
        for lanes in np.array_split(active, min(len(active), 1 + len(active) * len(choices.arm) // cells)):
            some, start = choices.lanes(person[lanes]), point[lanes]
            before, once = _update(some, start)
            after, twice = _update(some, once)
            step, bend = once - start, twice - 2 * once + start
            size = np.clip(np.linalg.norm(step, axis=1) / (np.linalg.norm(bend, axis=1) + 1e-30), 1, reach[lanes])
            leapt, onward = _update(some, start + 2 * size[:, None] * step + size[:, None] ** 2 * bend)
            kept = leapt >= after
            point[lanes], score[lanes] = np.where(kept[:, None], onward, twice), np.maximum(leapt, after)
            reach[lanes] = np.where(kept, np.maximum(reach[lanes], 2 * size), np.maximum(size / 2, 1))
            converged[lanes] = score[lanes] - before < 2 * TOLERANCE
        best = (person * restarts + score.reshape(people, restarts).argmax(axis=1)[person])[active]
        joined = (active != best) & (np.abs(expit(point[active]) - expit(point[best])).max(axis=1) < 0.01)
        if not len(active := active[~(converged[active] | joined)]):
            break
    best = np.arange(people) * restarts + score.reshape(people, restarts).argmax(axis=1)
    return Estimate(expit(point[best, 0]), expit(point[best, 1]), converged[best])


def as_published(choices: Choices) -> Estimate:
    """One start, a loose stopping rule, and an update that is not maximum likelihood.

    The update takes the mean of the two arms that are hardest to enter, with a floor, and of the two that are
    easiest to hold, with a cap.
    """
    people = choices.arm.shape[1]
    enter, leave, score = np.full(people, 0.75), np.full(people, 0.25), np.full(people, -np.inf)
    active = np.arange(people)
    for _ in range(200):
        some = choices.lanes(active)
        new, exploit, kept = smooth(some, enter[active], leave[active])
        on_arm, earlier = some.arm == np.arange(3)[:, None, None], exploit[:-1] * some.linked[1:]
        entries = (on_arm * (exploit - kept)).sum(axis=1) / (some.linked.sum(axis=0) - earlier.sum(axis=0) + TINY)
        holds = (on_arm * kept).sum(axis=1) / ((on_arm[:, :-1] * earlier).sum(axis=1) + TINY)
        enter[active] = 3 * np.maximum(np.sort(entries, axis=0)[:2].mean(axis=0), 0.005)
        leave[active] = 1 - np.minimum(np.sort(holds, axis=0)[1:].mean(axis=0), 0.9)
        gain, size = new - score[active], np.abs(new + score[active]) / 2
        score[active] = new
        if not len(active := active[~((gain >= -0.001) & (np.abs(gain) < 1e-4 * size))]):
            break
    return Estimate(np.minimum(enter, 1), leave, ~np.isin(np.arange(people), active))


def _update(choices: Choices, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One Baum-Welch step from the logits of `enter` and `leave`, (lanes, 2), and the log-likelihood before it."""
    posterior = smooth(choices, *np.clip(expit(point), EDGE, 1 - EDGE).T)
    from_exploit = np.einsum("tl,tl->l", posterior.exploit[:-1], choices.linked[1:])
    from_explore, kept = choices.linked.sum(axis=0) - from_exploit, posterior.kept.sum(axis=0)
    enter, leave = (posterior.exploit.sum(axis=0) - kept) / (from_explore + TINY), 1 - kept / (from_exploit + TINY)
    return posterior.log_likelihood, logit(np.clip(np.column_stack([enter, leave]), EDGE, 1 - EDGE))
