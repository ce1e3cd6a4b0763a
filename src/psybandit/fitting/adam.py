"""Adam, for many jobs at once. Gradients are in float32, as the published recipes' were."""

import zlib
from collections.abc import Iterator

import numpy as np

from ..engine.execution import Engine
from ..models.base import Adam, Minibatches
from ..progress import progress

DECAY, SQUARED_DECAY, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 50  # minibatches
CHECK_EVERY, PATIENCE = 20, 200  # steps


def descend(engine: Engine, theta: np.ndarray, recipe: Adam) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `theta` (units, D) and its loss (units,) at the start and after each step.

    A minibatch's loss is scaled up to the number of trials in the data.
    """
    space, rng = engine.space, np.random.default_rng(zlib.crc32(theta.astype("<f4").tobytes()))
    if isinstance(recipe, Minibatches):
        windows = engine.windows(rng, recipe.windows, recipe.length)
        scale = len(engine.unit) / (recipe.windows * recipe.length)
    else:
        batches = list(engine.batches(np.arange(engine.units), np.float32))
    mean, square = np.zeros(theta.shape), np.zeros(theta.shape)
    for step in progress(range(1, recipe.steps + 2), f"{engine.model.name} training", recipe.steps + 1):
        size = recipe.step_size
        if isinstance(recipe, Minibatches):
            (loss,), (gradient,) = engine.gradient(
                space.natural(rng.normal(theta, recipe.noise))[None], [next(windows)]
            )
            yield theta, scale * loss
            size *= min(1, step / WARM_UP) * np.cos(np.pi / 2 * step / (recipe.steps + 1)) ** 2
            theta = theta * (1 - size * recipe.decay)
        else:
            (loss,), (gradient,) = engine.gradient(space.natural(theta)[None], batches)
            yield theta, loss
        gradient = gradient * space.slope(theta)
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
