"""The likelihood of a model that is a multinomial logistic regression, with an exact Hessian."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from scipy.special import log_softmax

from ..data.trials import Sequences
from ..engine.execution import Engine
from ..models.inputs import NOT_ON_OFFER


@runtime_checkable
class HasDesign(Protocol):
    """A model whose log odds of each arm against arm 0 are a row of its parameters times a design matrix."""

    def design(self, data: Sequences, trials: np.ndarray) -> np.ndarray:
        """The regressors (regressors, trials) of some `trials`: positions in `data` that cover whole stretches."""


class _Choices(NamedTuple):
    """One unit's scored trials."""

    design: np.ndarray  # (regressors, trials)
    chosen: np.ndarray  # one-hot, (arms, trials)
    offered: np.ndarray | None  # (arms, trials)

    def log_policy(self, theta: np.ndarray) -> np.ndarray:
        log_odds = theta.reshape(-1, len(self.design)) @ self.design
        logits = np.pad(log_odds, [(1, 0), (0, 0)])
        return log_softmax(logits if self.offered is None else np.where(self.offered, logits, NOT_ON_OFFER), axis=0)


class Regression:
    """The same objective as the engine's `Likelihood`, and much quicker."""

    def __init__(self, model: HasDesign, engine: Engine) -> None:
        data = engine.data
        scored = data.scored
        by_unit = np.argsort(engine.unit, kind="stable")
        ends = np.searchsorted(engine.unit[by_unit], range(1, engine.units))
        self.choices = []
        for trials in np.split(by_unit, ends):
            design = model.design(data, trials)
            if not scored[trials].all():
                design = design.compress(scored[trials], axis=1)
            kept = trials[scored[trials]]
            offered = None if data.offered is None else data.offered[kept].T
            self.choices.append(_Choices(design, np.eye(data.arms)[:, data.choice[kept]], offered))

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss = np.zeros(len(theta))
        gradient = np.zeros(theta.shape)
        for job, unit in enumerate(units):
            choices = self.choices[unit]
            log_policy = choices.log_policy(theta[job])
            loss[job] = -(choices.chosen * log_policy).sum()
            gradient[job] = ((np.exp(log_policy[1:]) - choices.chosen[1:]) @ choices.design.T).ravel()
        return loss, gradient

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        hessian = np.zeros((*theta.shape, theta.shape[1]))
        for job, unit in enumerate(units):
            x = self.choices[unit].design
            policy = np.exp(self.choices[unit].log_policy(theta[job]))
            arms = range(1, len(policy))
            hessian[job] = np.block([[(x * (policy[a] * ((a == b) - policy[b]))) @ x.T for b in arms] for a in arms])
        return hessian
