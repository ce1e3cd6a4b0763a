"""A model's parameters, and the map between their natural scale and the unconstrained one of the optimisers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit


@dataclass(frozen=True)
class Parameter:
    """A range, a shape, and a Gaussian prior (mean, SD) on the unconstrained scale.

    That scale is the logit of the position in a finite range, or the log of the distance from a single bound.
    """

    low: float = -math.inf
    high: float = math.inf
    shape: tuple[int, ...] = ()
    prior: tuple[float, float] = (0.0, 2.5)

    def __post_init__(self) -> None:
        if not (self.low < self.high and self.prior[1] > 0):
            raise ValueError(f"A parameter needs low < high and a positive prior SD, unlike {self}.")

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Space:
    """All of a model's parameters as one flat vector. `theta` is always on the unconstrained scale."""

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        if not parameters:
            raise ValueError("A model needs at least one entry in `parameters`.")
        self.parameters = dict(parameters)
        rows = [(p.low, p.high, *p.prior) for p in parameters.values()]
        sizes = [p.size for p in parameters.values()]
        self.low, self.high, self.prior_mean, self.prior_sd = np.repeat(rows, sizes, axis=0).T.astype(float)
        self.size = len(self.low)
        self._both = np.isfinite(self.low) & np.isfinite(self.high)
        self._one = np.isfinite(self.low) ^ np.isfinite(self.high)
        self._free = not (self._both | self._one).any()
        self._width = (self.high - self.low)[self._both]
        self._bound = np.where(np.isfinite(self.low), self.low, self.high)[self._one]
        self._side = np.where(np.isfinite(self.low), 1.0, -1.0)[self._one]

    @property
    def names(self) -> list[str]:
        """A name per entry, such as `beta` or `interaction[0,1]`."""
        return [
            f"{name}[{','.join(map(str, index))}]" if index else name
            for name, parameter in self.parameters.items()
            for index in np.ndindex(parameter.shape)
        ]

    def natural(self, theta: np.ndarray) -> np.ndarray:
        values = np.array(theta, float)
        if self._free:
            return values
        values[..., self._both] = self.low[self._both] + self._width * expit(values[..., self._both])
        values[..., self._one] = self._bound + self._side * np.exp(values[..., self._one])
        return values

    def slope(self, theta: np.ndarray) -> np.ndarray:
        """The derivative of `natural`."""
        slope = np.ones(theta.shape)
        if self._free:
            return slope
        slope[..., self._both] = self._width * expit(theta[..., self._both]) * expit(-theta[..., self._both])
        slope[..., self._one] = self._side * np.exp(theta[..., self._one])
        return slope

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        theta = np.array(values, float)
        theta[..., self._both] = logit((theta[..., self._both] - self.low[self._both]) / self._width)
        theta[..., self._one] = np.log(self._side * (theta[..., self._one] - self._bound))
        return theta

    def flatten(self, values: Mapping[str, ArrayLike], varying: Mapping[str, np.ndarray]) -> np.ndarray:
        """Natural-scale vectors (rows, D) from a value per name. A scalar fills a whole array.

        `varying` replaces some of the values with an entry for each row.
        """
        if set(values) != set(self.parameters):
            raise ValueError(f"The model's parameters are {list(self.parameters)}, not {list(values)}.")
        rows, parts = max(map(len, varying.values()), default=1), []
        for name, parameter in self.parameters.items():
            value = np.asarray(varying[name] if name in varying else [values[name]], float)
            if value.shape[1:] not in ((), parameter.shape):
                raise ValueError(f"{name} must have shape {parameter.shape}, not {value.shape[1:]}.")
            if len(outside := value[~((parameter.low <= value) & (value <= parameter.high))]):
                raise ValueError(f"{name} must lie in [{parameter.low}, {parameter.high}], unlike {outside[0]}.")
            parts.append(np.broadcast_to(value.reshape(len(value), -1), (rows, parameter.size)))
        return np.hstack(parts)
