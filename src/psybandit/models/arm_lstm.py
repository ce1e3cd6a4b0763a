"""A network that is built to predict: one LSTM for each arm, with shared weights and a read-out that adapts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import Minibatches, Model, State, Values
from .lstm import step
from .parameters import Parameter
from .products import product

SIGNALS = 8  # what a copy is told about a trial, with the bias


@dataclass(frozen=True, kw_only=True)
class ArmLSTM(Model):
    """Every arm runs a copy of one LSTM, which also sees the mean output of the others. So the arms' labels do not
    matter, and the weights serve for any number of them.

    With `carry`, the state lasts through all of a person's blocks, and is told where each starts. With `adapt`, a
    Kalman filter adds a personal offset to the read-out, from that person's earlier prediction errors.
    """

    cells: int = 16
    iterations: int = 600
    carry: bool = True
    adapt: bool = True
    weight_decay: float = 0.1
    weight_noise: float = 0.03

    network = True

    @property
    def resets_at(self) -> str:
        return "subject" if self.carry else "block"

    @property
    def adam(self) -> Minibatches:
        return Minibatches(self.iterations, 0.02, 2000.0, 16, 512, self.weight_decay, self.weight_noise)

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        return {
            "gates": Parameter(shape=(4 * self.cells, SIGNALS + 2 * self.cells)),
            "readout": Parameter(shape=(self.cells, 1)),
            "new_block": Parameter(shape=(3, self.cells, 1)),
            "filter": Parameter(shape=(3, self.cells)),
        }

    def initial_state(self, p: Values, arms: int) -> State:
        blank = np.zeros((self.cells, arms, 1))
        state = {"cell": blank, "output": blank, "previous": np.zeros((arms, 1))}
        return state | ({"offset": blank[:, 0], "variance": 0.5 * tf.exp(p.filter[0])} if self.adapt else {})

    def next_block(self, p: Values, state: State) -> State:
        kept, shift, shown = tf.unstack(p.new_block)
        cell, output = (1 + kept) * state["cell"] + shift, (0.5 + shown) * state["output"]
        return state | {"cell": cell, "output": output, "previous": 0 * state["previous"]}

    def logits(self, p: Values, state: State) -> tf.Tensor:
        weights = p.readout + state["offset"][:, None] if self.adapt else p.readout
        return tf.reduce_sum(weights * state["output"], axis=0)

    def update(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> State:
        own, previous, one = state["output"], state["previous"], tf.ones_like(choice)
        policy = tf.nn.softmax(self.logits(p, state), axis=0)
        others = (tf.reduce_sum(own, axis=1, keepdims=True) - own) / (choice.shape[0] - 1)
        stayed, first = one * tf.reduce_sum(choice * previous, axis=0), one - tf.reduce_sum(previous, axis=0)
        won, won_elsewhere = 2 * choice * reward, 2 * (1 - choice) * reward
        signals = [2 * choice - 1, won, won_elsewhere, choice - previous, 1 - stayed, choice - policy, first, one]
        inputs = tf.reshape(tf.concat([tf.stack(signals), own, others], axis=0), (SIGNALS + 2 * self.cells, -1))
        cell, output = step(product(p.gates, inputs), tf.reshape(state["cell"], (self.cells, -1)))
        new = {"cell": tf.reshape(cell, own.shape), "output": tf.reshape(output, own.shape), "previous": choice}
        return new | (self._adapted(p, state, choice, policy) if self.adapt else {})

    def _adapted(self, p: Values, state: State, choice: tf.Tensor, policy: tf.Tensor) -> State:
        """One step of an extended Kalman filter with a diagonal covariance, on the softmax's likelihood."""
        output, variance = state["output"], state["variance"]
        expected = tf.reduce_sum(policy * output, axis=1)
        slope = tf.reduce_sum(choice * output, axis=1) - expected
        information = variance * (tf.reduce_sum(policy * output * output, axis=1) - expected * expected)
        gain = variance / (1 + tf.reduce_sum(information, axis=0))
        return {
            "offset": tf.sigmoid(6 + p.filter[2]) * state["offset"] + gain * slope,
            "variance": variance - gain * information + 1e-3 * tf.exp(p.filter[1]),
        }

    def start(self, rng: np.random.Generator, arms: int) -> np.ndarray:
        """Glorot-uniform gates. The cells' memories start at lengths from about 2 trials to 150."""
        gates = rng.uniform(-1, 1, (4, self.cells, SIGNALS + 2 * self.cells)) * np.sqrt(6 / (6 * self.cells + SIGNALS))
        memory = np.linspace(0, 5, self.cells)
        gates[:, :, SIGNALS - 1] = [-memory / 2, 0 * memory, memory - 1, 0 * memory]
        return np.r_[gates.ravel(), rng.normal(0, 0.3, self.cells), np.zeros(6 * self.cells)]
