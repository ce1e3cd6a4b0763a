"""A network that is built to predict: one LSTM for each arm, with shared weights and a read-out that adapts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import Minibatches, Model, State, Values, optional_setting
from .inputs import Columns, last_choice, mask_logits, on_offer, refuse_outcome
from .lstm import step
from .parameters import Parameter
from .products import product

SIGNALS = 8  # what a copy is told about a trial, with the bias
UNSEEN_REWARD = 0.5  # stands for an outcome that was not shown


@dataclass(frozen=True, kw_only=True)
class ArmLSTM(Model):
    """Every arm runs a copy of one LSTM, which also sees the mean output of the others. So the arms' labels do not
    matter, and the weights serve for any number of them.

    With `carry`, the state lasts through all of a person's blocks, and is told where each starts. With `adapt`, a
    Kalman filter adds a personal offset to the read-out, from that person's earlier prediction errors.

    `columns` names what else a person sees before choosing, such as a magnitude for each arm. Scale each to about 1.
    """

    cells: int = 16
    iterations: int = 600
    carry: bool = True
    adapt: bool = True
    weight_decay: float = 0.1
    weight_noise: float = 0.03
    columns: tuple[str, ...] = optional_setting(())

    network = True

    @property
    def shared_by_cues(self) -> tuple[str, ...]:  # type: ignore[override]
        """What it has learnt about the person."""
        return ("offset", "variance") if self.adapt else ()

    @property
    def named_columns(self) -> Columns:
        for name in self.columns:
            refuse_outcome(name, self.name)
        return super().named_columns._replace(shown=(*super().named_columns.shown, *self.columns))

    @property
    def resets_at(self) -> str:
        return "subject" if self.carry else "block"

    @property
    def adam(self) -> Minibatches:
        return Minibatches(
            self.iterations,
            step_size=0.02,
            clip=2000.0,
            windows=16,
            length=512,
            decay=self.weight_decay,
            noise=self.weight_noise,
        )

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        count = len(self.columns)
        for_columns = {
            "column_gates": Parameter(shape=(count, 4 * self.cells, 1)),
            "column_readout": Parameter(shape=(count, self.cells, 1)),
            "column_weight": Parameter(shape=(count,)),
        }
        return {
            "gates": Parameter(shape=(4 * self.cells, SIGNALS + 2 * self.cells)),
            "readout": Parameter(shape=(self.cells, 1)),
            "new_block": Parameter(shape=(3, self.cells, 1)),
            "filter": Parameter(shape=(3, self.cells)),
            **(for_columns if count else {}),
        }

    def initial_state(self, p: Values, arms: int) -> State:
        blank = np.zeros((self.cells, arms, 1))
        state = {"cell": blank, "output": blank, "previous": np.zeros((arms, 1))}
        return state | ({"offset": blank[:, 0], "variance": 0.5 * tf.exp(p.filter[0])} if self.adapt else {})

    def next_block(self, p: Values, state: State) -> State:
        kept, shift, shown = tf.unstack(p.new_block)
        cell = (1 + kept) * state["cell"] + shift
        output = (0.5 + shown) * state["output"]
        return state | {"cell": cell, "output": output, "previous": 0 * state["previous"]}

    def logits(self, p: Values, state: State, **shown: tf.Tensor) -> tf.Tensor:
        weights = p.readout + state["offset"][:, None] if self.adapt else p.readout
        logits = tf.reduce_sum(weights * state["output"], axis=0)
        for k, name in enumerate(self.columns):  # what a column is worth can depend on what has been learnt
            logits += shown[name] * (p.column_weight[k] + tf.reduce_sum(p.column_readout[k] * state["output"], axis=0))
        return logits

    def update(
        self,
        p: Values,
        state: State,
        choice: tf.Tensor,
        reward: tf.Tensor,
        *,
        offered: tf.Tensor | None = None,
        forced: tf.Tensor | None = None,
        feedback: tf.Tensor | None = None,
        forgone: tf.Tensor | None = None,
        forgone_arm: tf.Tensor | None = None,
        **shown: tf.Tensor,
    ) -> State:
        policy = tf.nn.softmax(mask_logits(self.logits(p, state, **shown), offered), axis=0)
        if forced is not None:  # a forced choice is no surprise, and says nothing about the person
            policy = tf.where(forced > 0, choice, policy)
        if feedback is not None:
            reward = feedback * reward + (1 - feedback) * UNSEEN_REWARD
        won = 2 * choice * reward
        if forgone is not None:
            won += forgone_arm * (2 * forgone - 1)

        ones = tf.ones_like(choice)
        previous = on_offer(state["previous"], 0.0, offered)
        stayed = ones * tf.reduce_sum(choice * previous, axis=0)
        first_trial = ones - tf.reduce_sum(previous, axis=0)
        won_elsewhere = 2 * (1 - choice) * reward
        surprise = choice - policy
        signals = [2 * choice - 1, won, won_elsewhere, choice - previous, 1 - stayed, surprise, first_trial, ones]

        cell, output = self._step_every_arm(p, state, tf.stack(signals), offered, shown)
        new = {
            "cell": on_offer(cell, state["cell"], offered),
            "output": on_offer(output, state["output"], offered),
            "previous": last_choice(choice, state["previous"], offered),
        }
        return new | (self._adapted(p, state, choice, policy) if self.adapt else {})

    def _step_every_arm(
        self, p: Values, state: State, signals: tf.Tensor, offered: tf.Tensor | None, shown: Mapping[str, tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each arm's new cells and outputs, from its `signals`, its own output and the mean output of its rivals."""
        own = state["output"]
        rivals = own.shape[1] - 1 if offered is None else tf.maximum(tf.reduce_sum(offered, axis=0) - 1, 1)
        others = (tf.reduce_sum(on_offer(own, 0.0, offered), axis=1, keepdims=True) - own) / rivals
        inputs = tf.reshape(tf.concat([signals, own, others], axis=0), (SIGNALS + 2 * self.cells, -1))
        gates = product(p.gates, inputs)
        for k, name in enumerate(self.columns):
            gates += p.column_gates[k, :, 0] * tf.reshape(tf.broadcast_to(shown[name], own.shape[1:]), (1, -1))
        cell, output = step(gates, tf.reshape(state["cell"], (self.cells, -1)))
        return tf.reshape(cell, own.shape), tf.reshape(output, own.shape)

    def _adapted(self, p: Values, state: State, choice: tf.Tensor, policy: tf.Tensor) -> State:
        """One step of an extended Kalman filter with a diagonal covariance, on the softmax's likelihood."""
        output = state["output"]
        variance = state["variance"]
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
        drawn = np.r_[gates.ravel(), rng.normal(0, 0.3, self.cells)]
        return np.pad(drawn, (0, self.space(arms).size - len(drawn)))  # all other weights start at 0
