"""When two models are the same model: the key of their stored fits and of their compiled code."""

import hashlib
from collections import OrderedDict
from typing import Any

import numpy as np

from ..models.base import Model, State, Values
from ..runtime.backend import tf
from .kernels import Kernels

KEPT_KERNELS = 32
_kernels: OrderedDict[str, Kernels] = OrderedDict()


def describe(model: Model, arms: int) -> dict[str, Any]:
    """A built-in model is its name, version and settings, so its stored fits outlive a refactoring.

    A user's model is also the graph of its three functions. That changes with its code, and with any helper or
    global value that the code uses.
    """
    description = {"name": model.name, "version": model.version}
    if type(model).__module__.startswith("psybandit.models."):
        return description | {"settings": vars(model)}
    kernels = Kernels(model, arms)
    lanes = kernels.space.size + arms + 1  # unlike any other axis, so that a misplaced one is noticed

    def one_trial() -> tuple[tf.Tensor, State]:
        p = kernels.named(tf.zeros((kernels.space.size, 1 if model.network else lanes), tf.float64))
        state = kernels.initial(p, lanes)
        if model.resets_at == "subject":
            state = model.next_block(Values(**p), state)
        if (policy := kernels.log_policy(p, state)).shape != (arms, lanes):
            raise ValueError(f"{model.name}.logits must have a row for each of the {arms} arms, and lanes last.")
        return policy, kernels.learn(p, state, tf.zeros(lanes, tf.int32), tf.zeros(lanes, tf.float64))

    traced = tf.function(one_trial, autograph=False).get_concrete_function()
    tensors = [*traced.variables, *(tensor for tensor in traced.captured_inputs if tensor.dtype != tf.resource)]
    values = [np.asarray(array).tolist() for array in (*tensors, model.start(np.random.default_rng(0), arms))]
    rest = (kernels.space.parameters, values, model.resets_at, model.adam, model.network, model.looks_ahead)
    code = traced.graph.as_graph_def().SerializeToString(deterministic=True) + repr(rest).encode()
    return description | {"code": hashlib.sha256(code).hexdigest()}


def kernels_for(model: Model, arms: int) -> Kernels:
    """The compiled loops of a model, shared by every fit, fold and start in this process."""
    key = repr((describe(model, arms), arms))
    _kernels[key] = _kernels.pop(key) if key in _kernels else Kernels(model, arms)
    if len(_kernels) > KEPT_KERNELS:
        _kernels.popitem(last=False)
    return _kernels[key]
