"""The compiled loops over time. Parameters are (D, lanes), or (D, 1) if shared; data are (capacity, lanes)."""

import itertools
import threading
from collections.abc import Callable
from typing import Any

from ..models.base import Model, State, Values
from ..runtime.backend import tf
from .packing import WIDTH

Tensors = dict[str, tf.Tensor]
RESTART, CUE = 1, 2
each = tf.nest.map_structure
_tracing = threading.Lock()


class Kernels:
    """Everything that follows from one model's three functions, for a number of arms."""

    def __init__(self, model: Model, arms: int) -> None:
        self.model, self.arms, self.space = model, arms, model.space(arms)
        self.gradient = _compiled(self._gradient)
        self.loss = _compiled(self._loss)
        self.forward = _compiled(self._forward)
        self.simulate = _compiled(self._simulate)

    def named(self, values: tf.Tensor) -> Tensors:
        parameters = self.space.parameters
        parts = tf.split(values, [parameter.size for parameter in parameters.values()])
        return {
            name: tf.reshape(part, (*parameter.shape, values.shape[1]))
            for (name, parameter), part in zip(parameters.items(), parts, strict=True)
        }

    def initial(self, p: Tensors, lanes: int) -> State:
        dtype, state = next(iter(p.values())).dtype, {}
        for name, value in self.model.initial_state(Values(**p), self.arms).items():
            value = tf.cast(value, dtype) if tf.is_tensor(value) else tf.constant(value, dtype)
            if value.shape[-1:] not in ([], [1], [lanes]):
                raise ValueError(
                    f"The initial {name!r} of {self.model.name} has shape {value.shape}. "
                    "Its last axis is the lane, so write for example np.zeros((arms, 1))."
                )
            state[name] = tf.broadcast_to(value, (*value.shape[:-1], lanes))
        return state

    def log_policy(self, p: Tensors, state: State, choice: tf.Tensor | None = None) -> tf.Tensor:
        """The log probability of every arm or, more cheaply, of just the `choice`. That of a miss is 0."""
        logits = self.model.logits(Values(**p), state)
        shifted = logits - tf.stop_gradient(tf.reduce_max(logits, axis=0))
        weights = tf.exp(shifted)
        total = tf.reduce_sum(weights, axis=0)
        if choice is not None:
            chosen = tf.one_hot(choice, self.arms, axis=0, dtype=logits.dtype)
            shifted, weights = (tf.reduce_sum(chosen * x, axis=0) for x in (shifted, weights))
        floor = self.model.floor
        result = tf.math.log(weights / total + floor) if floor else shifted - tf.math.log(total)
        return result if choice is None else result * tf.cast(choice >= 0, result.dtype)

    def scored(self, before: State, after: State) -> State:
        """The state by which a trial is scored."""
        return after if self.model.looks_ahead else before

    def begin(self, p: Tensors, start: tf.Tensor, initial: State, state: State) -> State:
        """The state before a trial. `start` is a flag, or else RESTART, CUE or 0 in data that have cues."""
        if start.dtype == tf.bool:
            return _where(start, initial, state)
        cued = _where(start == CUE, self.model.next_block(Values(**p), dict(state)), state)
        return _where(start == RESTART, initial, cued)

    def learn(self, p: Tensors, state: State, choice: tf.Tensor, reward: tf.Tensor, misses: bool = True) -> State:
        """The state after a trial. A miss leaves it as it was; data with no `misses` save the check."""
        chosen = tf.one_hot(tf.maximum(choice, 0), self.arms, axis=0, dtype=reward.dtype)
        new = self.model.update(Values(**p), dict(state), chosen, reward)
        if set(new) != set(state):
            raise ValueError(f"{self.model.name}.update must return {sorted(state)}, not {sorted(new)}.")
        return {name: tf.where(choice >= 0, new[name], state[name]) if misses else new[name] for name in state}

    def _gradient(
        self,
        values: tf.Tensor,
        steps: tf.Tensor,
        start: tf.Tensor,
        choice: tf.Tensor,
        reward: tf.Tensor,
        misses: bool,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each lane's negative log-likelihood, and its gradient.

        The forward pass keeps only the states. The backward pass redoes one trial at a time under a tape,
        which is much faster than a tape that keeps every intermediate of the whole loop.
        """
        capacity, lanes = choice.shape
        with tf.GradientTape() as outer:
            outer.watch(values)
            p = self.named(values)
            initial = self.initial(p, lanes)
            if self.model.network and self.model.copies > 1 and lanes == WIDTH:
                p = each(lambda x: tf.repeat(x, self.model.copies, axis=-1), p)

        def advance(t: tf.Tensor, state: State) -> tuple[State, State]:
            return self.learn(p, self.begin(p, start[t], initial, state), choice[t], reward[t], misses), state

        states = _scan(advance, initial, steps, capacity)

        def retreat(t: tf.Tensor, d_state: State, totals: Any) -> tuple[Any, ...]:
            carried = each(lambda stored: tf.gather(stored, t), states)
            with tf.GradientTape() as tape:
                tape.watch((p, initial, carried))
                state = self.begin(p, start[t], initial, carried)
                after = self.learn(p, state, choice[t], reward[t], misses)
                loss = -self.log_policy(p, self.scored(state, after), choice[t])
            d_p, d_initial, d_carried = tape.gradient(
                (loss, after),
                (p, initial, carried),
                (tf.ones_like(loss), d_state),
                unconnected_gradients="zero",
            )
            return t - 1, each(tf.convert_to_tensor, d_carried), each(tf.add, totals, (loss, d_p, d_initial))

        zeros = each(tf.zeros_like, (initial, (reward[0], p, initial)))
        _, _, (loss, d_p, d_initial) = tf.while_loop(lambda t, *_: t >= 0, retreat, (steps - 1, *zeros))
        return loss, outer.gradient((p, initial), values, (d_p, d_initial))

    def _loss(
        self, values: tf.Tensor, steps: tf.Tensor, start: tf.Tensor, choice: tf.Tensor, reward: tf.Tensor
    ) -> tf.Tensor:
        """Each lane's negative log-likelihood alone, with no backward pass."""
        p = self.named(values)
        initial = self.initial(p, choice.shape[1])

        def advance(t: tf.Tensor, state: State, loss: tf.Tensor) -> tuple[Any, ...]:
            state = self.begin(p, start[t], initial, state)
            after = self.learn(p, state, choice[t], reward[t])
            return t + 1, after, loss - self.log_policy(p, self.scored(state, after), choice[t])

        return tf.while_loop(lambda t, *_: t < steps, advance, (0, initial, tf.zeros_like(reward[0])))[2]

    def _forward(
        self,
        values: tf.Tensor,
        steps: tf.Tensor,
        start: tf.Tensor,
        choice: tf.Tensor,
        reward: tf.Tensor,
        states: bool,
    ) -> tuple[tf.Tensor, State]:
        """The log probability of every arm before each trial and, if asked, the state that it came from."""
        p = self.named(values)
        initial = self.initial(p, choice.shape[1])

        def advance(t: tf.Tensor, state: State) -> tuple[State, Any]:
            state = self.begin(p, start[t], initial, state)
            after = self.learn(p, state, choice[t], reward[t])
            return after, (self.log_policy(p, self.scored(state, after)), state if states else {})

        return _scan(advance, initial, steps, choice.shape[0])

    def _simulate(
        self,
        values: tf.Tensor,
        steps: tf.Tensor,
        start: tf.Tensor,
        forced: tf.Tensor,
        noise: tf.Tensor,
        payoff: tf.Tensor,
    ) -> tf.Tensor:
        """Choices. `noise` and `payoff` are (capacity, arms, lanes); Gumbel noise samples from the policy."""
        p = self.named(values)
        initial = self.initial(p, forced.shape[1])

        def advance(t: tf.Tensor, state: State) -> tuple[State, tf.Tensor]:
            state = self.begin(p, start[t], initial, state)
            free = tf.argmax(self.log_policy(p, state) + noise[t], axis=0, output_type=tf.int32)
            choice = tf.where(forced[t] >= 0, forced[t], free)
            reward = tf.reduce_sum(tf.one_hot(choice, self.arms, axis=0, dtype=values.dtype) * payoff[t], axis=0)
            return self.learn(p, state, choice, reward), choice

        return _scan(advance, initial, steps, forced.shape[0])


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` once for each shape of its tensors and value of its keywords.

    Calling the traced function directly skips `tf.function`'s dispatch, which costs a tenth of an LSTM step.
    """
    traced: dict[Any, Any] = {}

    def call(*tensors: tf.Tensor, **options: bool) -> Any:
        key = (*((tensor.dtype, *tensor.shape) for tensor in tensors), *options.items())
        with _tracing:
            if key not in traced:
                bound = tf.function(lambda *inputs: function(*inputs, **options), jit_compile=True, autograph=False)
                traced[key] = bound.get_concrete_function(*tensors)
        concrete = traced[key]
        outputs = concrete.inference_fn.call_flat(*tensors, *concrete.captured_inputs)
        return tf.nest.pack_sequence_as(concrete.structured_outputs, outputs)

    return call


def _where(lanes: tf.Tensor, new: State, state: State) -> State:
    return each(lambda fresh, old: tf.where(lanes, fresh, old), new, state)


def _scan(advance: Callable[..., tuple[State, Any]], state: State, steps: tf.Tensor, capacity: int) -> Any:
    """Stack what `advance` emits at each step. `steps` can vary without recompiling; `capacity` cannot."""
    example = advance(tf.constant(0), state)[1]
    sizes = itertools.count(capacity)  # XLA would make arrays of one size by copying the first, which is slower
    arrays = each(lambda x: tf.TensorArray(x.dtype, next(sizes), element_shape=x.shape), example)

    def body(t: tf.Tensor, state: State, arrays: Any) -> tuple[Any, ...]:
        state, emitted = advance(t, state)
        return t + 1, state, each(lambda array, x: array.write(t, x), arrays, emitted)

    arrays = tf.while_loop(lambda t, *_: t < steps, body, (0, state, arrays))[2]
    return each(lambda array: array.stack(), arrays)
