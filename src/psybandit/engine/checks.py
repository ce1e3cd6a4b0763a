"""Finding the usual mistakes in a user's model, and naming their cause."""

import contextlib
import inspect
import itertools
import traceback
from collections.abc import Iterator

import numpy as np

from ..data.sequences import Sequences
from ..models.base import Model
from ..runtime.backend import tf
from .record import Trial, records
from .step import Step

LANES = 14
STEPS = 3


@contextlib.contextmanager
def explained_errors(model: Model) -> Iterator[None]:
    """Replace what TensorFlow says about a Python `if`, or a call of NumPy, while it traces a model."""
    try:
        yield
    except tf.errors.OperatorNotAllowedInGraphError as error:
        raise ValueError(
            f"{_culprit(model, error)} asks Python to decide something about a tensor, as `if`, `and`, `or`, `max` "
            "and `for` do. The function is traced once for all trials and people, so write tf.where(condition, a, b), "
            "&, |, tf.maximum or tf.unstack."
        ) from None
    except (NotImplementedError, TypeError, AttributeError) as error:
        if "symbolic" not in str(error).lower():
            raise
        raise ValueError(
            f"{_culprit(model, error)} treats a tensor as a NumPy array or a number ({error}). The function is "
            "traced once and compiled, so use TensorFlow's functions, such as tf.exp, tf.where and "
            "tf.reduce_sum(x, axis=0)."
        ) from None


def refuse_mixed_lanes(model: Model, data: Sequences) -> None:
    """Lanes hold different people, so nothing in one may depend on another.

    This runs a few trials, then runs them again with half of the lanes changed, and compares the other half.
    """
    rng = np.random.default_rng(0)
    step = Step(model, data.arms)
    table = records(data)
    rows = rng.integers(len(data.choice), size=(2, STEPS, LANES))
    if model.network:
        theta = np.tile(model.start(rng, data.arms), (2, 1, 1))
    else:
        theta = step.space.prior_mean + rng.normal(size=(2, LANES, step.space.size))
    original = _run(step, theta[0], table.at(rows[0]))
    for kept in (np.arange(LANES) < LANES // 2, np.arange(LANES) >= LANES // 2):
        changed_theta = theta[0] if model.network else np.where(kept[:, None], *theta)
        changed = _run(step, changed_theta, table.at(np.where(kept, *rows)))
        for (function, before), (_, after) in zip(original, changed, strict=True):
            if not np.allclose(before[..., kept], after[..., kept], rtol=1e-9, atol=1e-12, equal_nan=True):
                raise ValueError(
                    f"{model.name}.{function} mixes people together: one lane's result depends on the other lanes. "
                    "The usual cause is a sum, mean, maximum or softmax without axis=0. Arms are on axis 0, and the "
                    "last axis holds different people."
                )


def _run(step: Step, theta: np.ndarray, trials: Trial) -> list[tuple[str, np.ndarray]]:
    """Every array that the model's functions return on `trials` (steps, lanes, ...), with the function's name."""
    every_p = step.named(tf.constant(step.space.natural(theta).T))
    results: list[tuple[str, np.ndarray]] = []

    def note(function: str, tensors: object) -> None:
        results.extend((function, np.asarray(tensor)) for tensor in tf.nest.flatten(tensors))

    for t in range(STEPS):
        trial = trials.at(t).map(lambda array: tf.constant(array.T))
        p = step.model.parameters_at(every_p, trial.levels)
        if t == 0:
            state = step.initial(p, trial)
            note("initial_state", state)
        note("logits", step.log_policy(p, state, trial))
        state = step.learn(p, state, trial)
        note("update", state)
    note("next_block", step.next_block(p, state))
    return results


def _culprit(model: Model, error: Exception) -> str:
    """The function that the engine's step was calling when `error` arose, with its line."""
    frames = traceback.extract_tb(error.__traceback__)
    called = [frame for caller, frame in itertools.pairwise(frames) if caller.filename == inspect.getfile(Step)]
    if not called:
        return model.name
    line = f", at `{called[-1].line}`," if called[-1].line else ""
    return f"{model.name}.{called[-1].name}{line}"
