"""Full-batch Adam, for many jobs at once. Gradients are in float32, as the published recipes' were."""

from collections.abc import Iterator

import numpy as np

from ..engine.execution import Engine
from ..models.base import Adam
from ..progress import progress

DECAY, SQUARED_DECAY, EPSILON = 0.9, 0.999, 1e-8


def descend(engine: Engine, theta: np.ndarray, recipe: Adam) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `theta` (units, D) and its loss (units,) at the start and after each step."""
    space = engine.space
    batches = list(engine.batches(np.arange(engine.units), np.float32))
    mean, square = np.zeros(theta.shape), np.zeros(theta.shape)
    for step in progress(range(1, recipe.steps + 2), f"{engine.model.name} training", recipe.steps + 1):
        (loss,), (gradient,) = engine.gradient(space.natural(theta)[None], batches)
        yield theta, loss
        gradient = gradient * space.slope(theta)
        gradient *= recipe.clip / np.maximum(np.linalg.norm(gradient, axis=1, keepdims=True), recipe.clip)
        mean += (1 - DECAY) * (gradient - mean)
        square += (1 - SQUARED_DECAY) * (gradient**2 - square)
        size = recipe.step_size * np.sqrt(1 - SQUARED_DECAY**step) / (1 - DECAY**step)
        theta = theta - size * mean / (np.sqrt(square) + EPSILON)
