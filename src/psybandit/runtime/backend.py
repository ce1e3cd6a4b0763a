"""TensorFlow, imported with as little as the engine needs, and the two hints that it gives XLA."""

import gc
import sys
from collections.abc import Callable

import numpy as np

# TensorFlow tries this import of Keras, which brings matplotlib and scikit-learn: seconds, and 0.1 GB in every worker.
# A None in its place makes it skip that. Keras still loads, as usual, when anyone asks for it.
_EAGER = "keras.src.optimizers"

_collecting, _held_back = gc.isenabled(), sys.modules.setdefault(_EAGER, None) is None  # type: ignore[arg-type]
gc.disable()  # collecting during so large an import only slows it
try:
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python.xla import optimization_barrier
finally:
    if _held_back:
        del sys.modules[_EAGER]
    if _collecting:
        gc.enable()

# Once glibc has freed a block this large, it reuses smaller ones, so XLA's buffers are not paged in on every call.
np.empty(31_000_000, np.uint8)


def barrier(x: tf.Tensor) -> tf.Tensor:
    """`x`, computed once and kept: XLA would otherwise redo it inside each operation that uses it."""
    return optimization_barrier(x)[0]


@tf.custom_gradient
def gradient_barrier(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """`x`, with a barrier on its gradient."""
    return x, barrier


__all__ = ["barrier", "gradient_barrier", "tf"]
