"""Adam, for many jobs at once. Gradients are in float32, as the published recipes' were."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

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


def descend(engine: Engine, theta: np.ndarray, recipe: Adam) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `theta` (units, D) and its loss (units,) at the start and after each step."""
    evaluate = _minibatches(engine, recipe, theta) if isinstance(recipe, Minibatches) else _full_batch(engine, recipe)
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


def descend_until_worse(
    training: Engine, validation: Engine, theta: np.ndarray, recipe: Adam
) -> tuple[np.ndarray, int]:
    """The checkpoint that predicts the `validation` trials best, and its step. Both engines have one unit."""
    batches = list(validation.batches(np.arange(1), np.float32))
    best_loss = np.inf
    best_step = 0
    best_theta = theta
    for step, (point, _) in enumerate(descend(training, theta, recipe)):
        if step % CHECK_EVERY == 0 or step == recipe.steps:
            loss = validation.gradient(validation.space.natural(point)[None], batches)[0].item()
            if loss < best_loss:
                best_loss = loss
                best_step = step
                best_theta = point
            elif step - best_step >= PATIENCE:
                break
    return best_theta, best_step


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
        warming = min(1, step / WARM_UP)
        cooling = np.cos(np.pi / 2 * step / (recipe.steps + 1)) ** 2
        size = recipe.step_size * (warming * cooling)
        return Step(scale * loss, gradient, size, 1 - size * recipe.decay)

    return evaluate
