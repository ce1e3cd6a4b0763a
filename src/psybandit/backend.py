"""TensorFlow, imported with as little as the engine needs."""

import gc
import sys

import numpy as np

# TensorFlow tries this import of Keras, which brings matplotlib and scikit-learn: seconds, and 0.1 GB in every worker.
# A None in its place makes it skip that. Keras still loads, as usual, when anyone asks for it.
_EAGER = "keras.src.optimizers"

_collecting, _held_back = gc.isenabled(), sys.modules.setdefault(_EAGER, None) is None  # type: ignore[arg-type]
gc.disable()  # collecting during so large an import only slows it
try:
    import tensorflow as tf
finally:
    if _held_back:
        del sys.modules[_EAGER]
    if _collecting:
        gc.enable()

# Once glibc has freed a block this large, it reuses smaller ones, so XLA's buffers are not paged in on every call.
np.empty(31_000_000, np.uint8)

__all__ = ["tf"]
