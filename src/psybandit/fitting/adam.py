"""Adam, for many jobs at once. Gradients are in float32, as the published recipes' were."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..engine.execution import Engine
from ..models.base import Adam, Minibatches
from ..runtime.progress import progress

DECAY, SQUARED_DECAY, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 50  # minibatches
CHECK_EVERY, PATIENCE = 20, 200  # steps


class Step(NamedTuple):
    loss: np.ndarray
    gradient: np.ndarray  # on the natural scale
    size: float
    kept: float = 1.0  # the share of each weight that does not decay


def descend(engine: Engine, theta: np.ndarray, recipe: Adam) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `theta` (units, D) and its loss (units,) at the start and after each step."""
    evaluate = _minibatches(engine, recipe, theta) if isinstance(recipe, Minibatches) else _full_batch(engine, recipe)
    mean, square = np.zeros(theta.shape), np.zeros(theta.shape)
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


def descend_until_worse(training: Engine, inner: Engine, theta: np.ndarray, recipe: Adam) -> tuple[np.ndarray, int]:
    """The checkpoint that predicts the `inner` trials best, and its step. Both engines have one unit."""
    batches, best = list(inner.batches(np.arange(1), np.float32)), (np.inf, 0, theta)
    for step, (point, _) in enumerate(descend(training, theta, recipe)):
        if step % CHECK_EVERY == 0 or step == recipe.steps:
            if (loss := inner.gradient(inner.space.natural(point)[None], batches)[0].item()) < best[0]:
                best = loss, step, point
            elif step - best[1] >= PATIENCE:
                break
    return best[2], best[1]


def _full_batch(engine: Engine, recipe: Adam) -> Callable[[np.ndarray, int], Step]:
    batches = list(engine.batches(np.arange(engine.units), np.float32))

    def evaluate(theta: np.ndarray, _: int) -> Step:
        (loss,), (gradient,) = engine.gradient(engine.space.natural(theta)[None], batches)
        return Step(loss, gradient, recipe.step_size)

    return evaluate


def _minibatches(engine: Engine, recipe: Minibatches, origin: np.ndarray) -> Callable[[np.ndarray, int], Step]:
    """The `origin` seeds the draws. A minibatch's loss is scaled up to the number of trials in the data."""
    rng = np.random.default_rng(zlib.crc32(origin.astype("<f4").tobytes()))
    windows = engine.windows(rng, recipe.windows, recipe.length)
    scale = len(engine.unit) / (recipe.windows * recipe.length)

    def evaluate(theta: np.ndarray, step: int) -> Step:
        noisy = engine.space.natural(rng.normal(theta, recipe.noise))
        (loss,), (gradient,) = engine.gradient(noisy[None], [next(windows)])
        size = recipe.step_size * (min(1, step / WARM_UP) * np.cos(np.pi / 2 * step / (recipe.steps + 1)) ** 2)
        return Step(scale * loss, gradient, size, 1 - size * recipe.decay)

    return evaluate
