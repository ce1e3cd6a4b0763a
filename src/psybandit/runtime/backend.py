"""TensorFlow, imported with as little as the engine needs. All use of its private parts is here."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

# TensorFlow tries this import of Keras, which brings matplotlib and scikit-learn: seconds, and 0.1 GB in every worker.
# A None in its place makes it skip that. Keras still loads, as usual, when anyone asks for it.
_KERAS_MODULE = "keras.src.optimizers"

_keras_held_back = sys.modules.setdefault(_KERAS_MODULE, None) is None  # type: ignore[arg-type]
_was_collecting = gc.isenabled()
gc.disable()  # collecting during so large an import only slows it
try:
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python.xla import optimization_barrier
finally:
    if _keras_held_back:
        del sys.modules[_KERAS_MODULE]
    if _was_collecting:
        gc.enable()

# Once glibc has freed a block this large, it reuses smaller ones, so XLA's buffers are not paged in on every call.
np.empty(31_000_000, np.uint8)

_tracing = threading.Lock()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` once for each layout of its tensors and each value of its keywords.

    Its arguments are nests of tensors, in which None stands for a missing one. Calling the traced function directly
    skips `tf.function`'s dispatch, which costs a tenth of an LSTM step.
    """
    traced: dict[Any, Any] = {}

    def call(*arguments: Any, **options: bool) -> Any:
        leaves = tf.nest.flatten(arguments)
        tensors = [leaf for leaf in leaves if leaf is not None]
        key = (_layout(arguments), *options.items())
        with _tracing:
            if key not in traced:
                traced[key] = trace(arguments, options, tensors)
        concrete = traced[key]
        outputs = concrete.inference_fn.call_flat(*tensors, *concrete.captured_inputs)
        return tf.nest.pack_sequence_as(concrete.structured_outputs, outputs)

    def trace(arguments: Any, options: dict[str, bool], tensors: list[tf.Tensor]) -> Any:
        present = tf.nest.map_structure(lambda leaf: leaf is not None, arguments)

        def flat_function(*inputs: tf.Tensor) -> Any:
            remaining = iter(inputs)
            nested = tf.nest.map_structure(lambda is_there: next(remaining) if is_there else None, present)
            return function(*nested, **options)

        return tf.function(flat_function, jit_compile=True, autograph=False).get_concrete_function(*tensors)

    return call


def _layout(nest: Any) -> Any:
    """The names, types and shapes in a nest of tensors, in a form that can be a key."""
    if nest is None:
        return None
    if isinstance(nest, tuple):
        return tuple(map(_layout, nest))
    if isinstance(nest, dict):
        return tuple((name, _layout(part)) for name, part in sorted(nest.items()))
    return (nest.dtype, *nest.shape)


def graph_bytes(traced: Any) -> bytes:
    """A traced function's graph, the same each time that it is traced."""
    graph = traced.graph.as_graph_def()
    for node in graph.node:
        node.attr.pop("_gradient_op_type", None)  # a custom gradient's serial number
    return graph.SerializeToString(deterministic=True)


def barrier(x: tf.Tensor) -> tf.Tensor:
    """`x`, computed once and kept: XLA would otherwise redo it inside each operation that uses it."""
    return optimization_barrier(x)[0]


@tf.custom_gradient
def gradient_barrier(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """`x`, with a barrier on its gradient."""
    return x, barrier


__all__ = ["barrier", "compiled", "gradient_barrier", "graph_bytes", "tf"]
