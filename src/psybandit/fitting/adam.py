"""Adam, for many jobs at once. Gradients are in float32, as the published recipes' were."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.sequences import Sequences
from ..engine.execution import Engine
from ..models.base import Adam, Minibatches
from ..runtime.progress import progress

DECAY = 0.9  # of the running mean of the gradient
SQUARED_DECAY = 0.999  # and of its square
EPSILON = 1e-8
WARM_UP = 50  # minibatches
CHECK_EVERY = 20  # steps between looks at the validation loss
PATIENCE = 200  # steps without a better one, after which training stops


class Step(NamedTuple):
    """What one update needs."""

    loss: np.ndarray
    gradient: np.ndarray  # on the natural scale
    size: float
    kept: float = 1.0  # the share of each weight that does not decay


Evaluate = Callable[[np.ndarray, int], Step]  # at `theta`, for the step of this number


def descend(engine: Engine, theta: np.ndarray, recipe: Adam) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `theta` (units, D) and its loss (units,) at the start and after each step."""
    evaluate = _minibatches(engine, recipe, theta) if isinstance(recipe, Minibatches) else _full_batch(engine, recipe)
    return _descend(engine, evaluate, theta, recipe)


def descend_in_turn(engines: Sequence[Engine], theta: np.ndarray, recipe: Minibatches) -> np.ndarray:
    """The end of training one network on several studies, whose designs may differ. Each engine has one unit.

    Each minibatch is from one study, drawn in proportion to the square root of its number of trials.
    """
    studies = [_minibatches(engine, recipe, theta) for engine in engines]
    weight = np.sqrt([len(engine.unit) for engine in engines])
    turns = _seeded_by(theta).choice(len(engines), recipe.steps + 1, p=weight / weight.sum())

    def evaluate(theta: np.ndarray, step: int) -> Step:
        return studies[turns[step - 1]](theta, step)

    for point, _ in _descend(engines[0], evaluate, theta, recipe):
        theta = point
    return theta


def descend_until_worse(
    training: Engine, validation: Engine, theta: np.ndarray, recipe: Adam
) -> tuple[np.ndarray, int]:
    """The checkpoint that predicts the `validation` trials best, and its step. Both engines have one unit."""
    best_loss = np.inf
    best_step = 0
    best_theta = theta
    for step, (point, _) in enumerate(descend(training, theta, recipe)):
        if step % CHECK_EVERY == 0 or step == recipe.steps:
            loss = -sum(chosen.sum() for _, chosen in validation.chosen(validation.space.natural(point)[None]))
            if loss < best_loss:
                best_loss = loss
                best_step = step
                best_theta = point
            elif step - best_step >= PATIENCE:
                break
    return best_theta, best_step


def _descend(
    engine: Engine, evaluate: Evaluate, theta: np.ndarray, recipe: Adam
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    mean = np.zeros(theta.shape)
    square = np.zeros(theta.shape)
    for step in progress(range(1, recipe.steps + 2), f"{engine.model.name} training", recipe.steps + 1):
        loss, gradient, size, kept = evaluate(theta, step)
        yield theta, loss
        theta = theta * kept
        gradient = gradient * engine.space.slope(theta)
        gradient *= recipe.clip / np.maximum(np.linalg.norm(gradient, axis=1, keepdims=True), recipe.clip)
        mean += (1 - DECAY) * (gradient - mean)
        square += (1 - SQUARED_DECAY) * (gradient**2 - square)
        size = size * np.sqrt(1 - SQUARED_DECAY**step) / (1 - DECAY**step)
        theta = theta - size * mean / (np.sqrt(square) + EPSILON)


def _full_batch(engine: Engine, recipe: Adam) -> Evaluate:
    batches = list(engine.batches(np.arange(engine.units), np.float32))

    def evaluate(theta: np.ndarray, _: int) -> Step:
        (loss,), (gradient,) = engine.gradient(engine.space.natural(theta)[None], batches)
        return Step(loss, gradient, recipe.step_size)

    return evaluate


def _minibatches(engine: Engine, recipe: Minibatches, origin: np.ndarray) -> Evaluate:
    """The `origin` seeds the draws. A minibatch's loss is scaled up to the number of trials in the data."""
    rng = _seeded_by(origin)
    length = _useful_length(engine.data, recipe)
    windows = engine.windows(rng, recipe.windows, length, capacity=recipe.length)
    scale = len(engine.unit) / (recipe.windows * length)

    def evaluate(theta: np.ndarray, step: int) -> Step:
        noisy = engine.space.natural(rng.normal(theta, recipe.noise))
        (loss,), (gradient,) = engine.gradient(noisy[None], [next(windows)])
        warming = min(1, step / WARM_UP)
        cooling = np.cos(np.pi / 2 * step / (recipe.steps + 1)) ** 2
        size = recipe.step_size * (warming * cooling)
        return Step(scale * loss, gradient, size, 1 - size * recipe.decay)

    return evaluate


def _useful_length(data: Sequences, recipe: Minibatches) -> int:
    """Shorter windows for a study that is smaller than a minibatch, so long as they hold its longest sequence."""
    longest = np.diff(np.flatnonzero(data.start), append=len(data.start)).max()
    needed = max(longest, len(data.start) / recipe.windows)
    return min(recipe.length, 2 ** math.ceil(math.log2(needed)))


def _seeded_by(origin: np.ndarray) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(origin.astype("<f4").tobytes()))
