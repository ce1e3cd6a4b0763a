"""The result of a fit, with its reasons for caution."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..data.flags import flag_text
from ..data.sequences import Sequences
from ..engine.agents import Agents
from ..engine.execution import Engine
from ..runtime.store import Record
from .flatness import flat_parameters
from .search import laplace_evidence
from .standard_errors import curvature_errors, jackknife_errors


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Agents):
    """The result of `fit`. Every table has a row for each subject or group that was fitted.

    Attributes:
        parameters: On their natural scale.
        method: "map" or "ml".
        log_likelihood: Of the scored trials, at `parameters`.
        log_evidence: Laplace's approximation. It is missing without a prior or a positive-definite Hessian.
        converged: Whether the search reached an optimum.
        flags: Reasons for caution, as text. It is empty if there are none.
        theta: The parameters on the fitted scale.
        hessian: Of the loss at `theta`, (units, D, D). It is empty after Adam.
        losses: The loss after each step of Adam, or else at the end of each start.
        flat: True for parameters that can change, alone or together, and leave every prediction as it is.
        pooled: If people were pooled, their trials and each one's unit, which `standard_errors` needs.
    """

    method: str
    log_likelihood: pd.Series
    log_evidence: pd.Series
    converged: pd.Series
    flags: pd.Series
    theta: pd.DataFrame
    hessian: np.ndarray
    losses: pd.DataFrame
    flat: pd.DataFrame
    pooled: tuple[Sequences, np.ndarray] | None = field(default=None, kw_only=True)

    @functools.cached_property
    def standard_errors(self) -> pd.DataFrame:
        """Of `parameters`. Missing after Adam, for a `flat` parameter, and where there is no mode.

        For one person they come from the Hessian. Where people are pooled they come from a jackknife over people,
        which allows for the differences between them.
        """
        theta = self.theta.to_numpy()
        if not self.hessian.size:
            errors = np.full(theta.shape, np.nan)
        elif self.pooled:
            errors = jackknife_errors(self.model, *self.pooled, theta, self.hessian)
        else:
            errors = curvature_errors(self.hessian)
        natural = errors * np.abs(self.model.space(self.arms).slope(theta))
        return pd.DataFrame(natural, self.theta.index, self.theta.columns).mask(self.flat)

    def __repr__(self) -> str:
        return (
            f"<{self.method.upper()} fit of {self.model.name} by {self.by}: log-likelihood "
            f"{self.log_likelihood.sum():.1f}, {self.converged.sum()} of {len(self.converged)} converged>"
        )


def tidy_fit(
    engine: Engine, index: pd.Index, method: str, record: Record, voided: Mapping[str, np.ndarray] | None = None
) -> Fit:
    """Label a stored record, and flag it. A unit with nothing to fit gets no parameters, not the prior's.

    Args:
        engine: The model on the data that were fitted.
        index: The units' labels.
        method: "map" or "ml".
        record: What the search found.
        voided: Further reasons for units to have no parameters, each with its mask.
    """
    arms_used = _arms_used(engine)
    voided = {
        "no answered trials": arms_used == 0,
        "likelihood not finite": ~np.isfinite(record["loss"]),
        **(voided or {}),
    }
    fitted = ~np.any(list(voided.values()), axis=0)
    theta = record["theta"].astype(float)
    hessian = record["hessian"].astype(float)
    evidence = laplace_evidence(record["loss"], hessian) if method == "map" else np.nan
    names = engine.space.names
    flat = flat_parameters(engine, theta) & fitted[:, None]
    problems = {
        **voided,
        "never switches": arms_used == 1,
        "not converged": fitted & ~record["converged"],
        "Hessian not positive definite": fitted & (method == "map") & np.isnan(evidence),
        **_flat_problems(flat, np.array(names)),
    }
    theta[~fitted] = np.nan
    return Fit(
        model=engine.model,
        parameters=pd.DataFrame(engine.space.natural(theta), index, names),
        by=tuple(index.names) if isinstance(index, pd.MultiIndex) else index.name,
        arms=engine.data.arms,
        reward_range=reward_range(engine.data),
        method=method,
        log_likelihood=pd.Series(record["log_likelihood"], index, name="log_likelihood").where(fitted),
        log_evidence=pd.Series(evidence, index, name="log_evidence").where(fitted),
        converged=pd.Series(record["converged"] & fitted, index, name="converged"),
        flags=flag_text(problems, index),
        theta=pd.DataFrame(theta, index, names),
        hessian=hessian,
        losses=pd.DataFrame(record["losses"], index),
        flat=pd.DataFrame(flat, index, names),
        pooled=_pooled(engine) if hessian.size else None,
    )


def reward_range(data: Sequences) -> tuple[float, float] | None:
    """The lowest and highest reward, unless they lie within the usual 0 to 1 or do not differ."""
    rewards = data.reward[data.reward_seen]
    if not len(rewards) or np.ptp(rewards) == 0 or (rewards.min() >= 0 and rewards.max() <= 1):
        return None
    return float(rewards.min()), float(rewards.max())


def _arms_used(engine: Engine) -> np.ndarray:
    """How many arms each unit chose freely."""
    scored = engine.data.scored
    used = np.zeros((engine.units, engine.data.arms), bool)
    used[engine.unit[scored], engine.data.choice[scored]] = True
    return used.sum(axis=1)


def _flat_problems(flat: np.ndarray, names: np.ndarray) -> dict[str, np.ndarray]:
    """For each set of parameters that is flat in some unit, a description and a mask of those units."""
    patterns, pattern_of_unit = np.unique(flat, axis=0, return_inverse=True)
    return {
        f"flat in {', '.join(names[pattern])}": pattern_of_unit == number
        for number, pattern in enumerate(patterns)
        if pattern.any()
    }


def _pooled(engine: Engine) -> tuple[Sequences, np.ndarray] | None:
    data = engine.data
    if len(data.subjects) == engine.units:
        return None
    unit = np.zeros(len(data.subjects), int)
    unit[data.subject] = engine.unit
    return data, unit
