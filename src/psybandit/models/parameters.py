"""A model's parameters, and the map between their natural scale and the fitted scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit


@dataclass(frozen=True)
class Parameter:
    """One parameter of a model: its bounds, its shape and its prior.

    Fitting works on a scale with no bounds, called the *fitted scale*. Between two bounds, that is
    the logit of the position in the range. With one bound, it is the log of the distance from it. With none, it is the
    value itself.

    Args:
        low: The lower bound.
        high: The upper bound.
        shape: The shape, if the parameter is an array. Every entry has the same bounds and prior.
        prior: The mean and SD of a Gaussian on the fitted scale.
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
        """The number of entries."""
        return math.prod(self.shape)


RATE = Parameter(0, 1)
POSITIVE = Parameter(low=0)
WEIGHT = Parameter()


class Space:
    """All of a model's parameters as one flat vector. `theta` is always on the fitted scale."""

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        if not parameters:
            raise ValueError("A model needs at least one entry in `parameters`.")
        self.parameters = dict(parameters)
        rows = [(p.low, p.high, *p.prior) for p in parameters.values()]
        sizes = [p.size for p in parameters.values()]
        self.low, self.high, self.prior_mean, self.prior_sd = np.repeat(rows, sizes, axis=0).T.astype(float)
        self.size = len(self.low)

        has_low = np.isfinite(self.low)
        has_high = np.isfinite(self.high)
        self._unbounded = not (has_low | has_high).any()
        self._both = has_low & has_high  # a mask of the entries with two bounds
        self._width = (self.high - self.low)[self._both]
        self._one = has_low ^ has_high  # and of those with one
        self._bound = np.where(has_low, self.low, self.high)[self._one]
        self._side = np.where(has_low, 1.0, -1.0)[self._one]  # 1 if the values lie above their bound

    @property
    def names(self) -> list[str]:
        """A name per entry, such as `beta` or `interaction[0,1]`."""
        return [
            f"{name}[{','.join(map(str, index))}]" if index else name
            for name, parameter in self.parameters.items()
            for index in np.ndindex(parameter.shape)
        ]

    def natural(self, theta: np.ndarray) -> np.ndarray:
        """Vectors (..., size) on the fitted scale, put on the natural one."""
        values = np.array(theta, float)
        if self._unbounded:
            return values
        values[..., self._both] = self.low[self._both] + self._width * expit(values[..., self._both])
        values[..., self._one] = self._bound + self._side * np.exp(values[..., self._one])
        return values

    def slope(self, theta: np.ndarray) -> np.ndarray:
        """The derivative of `natural`."""
        slope = np.ones(theta.shape)
        if self._unbounded:
            return slope
        slope[..., self._both] = self._width * expit(theta[..., self._both]) * expit(-theta[..., self._both])
        slope[..., self._one] = self._side * np.exp(theta[..., self._one])
        return slope

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `natural`."""
        theta = np.array(values, float)
        theta[..., self._both] = logit((theta[..., self._both] - self.low[self._both]) / self._width)
        theta[..., self._one] = np.log(self._side * (theta[..., self._one] - self._bound))
        return theta

    def flatten(self, values: Mapping[str, ArrayLike], varying: Mapping[str, np.ndarray]) -> np.ndarray:
        """Vectors (rows, size) on the natural scale, from a value for each parameter.

        Args:
            values: A value for every parameter. A single number fills a whole array.
            varying: For some parameters, a value for each row, which is used in place of that in `values`.
        """
        if set(values) != set(self.parameters):
            raise ValueError(f"The model's parameters are {list(self.parameters)}, not {list(values)}.")
        rows = max(map(len, varying.values()), default=1)
        parts = []
        for name, parameter in self.parameters.items():
            value = np.asarray(varying[name] if name in varying else [values[name]], float)
            if value.shape[1:] not in ((), parameter.shape):
                raise ValueError(f"{name} must have shape {parameter.shape}, not {value.shape[1:]}.")
            within = (parameter.low <= value) & (value <= parameter.high)
            if not within.all():
                raise ValueError(f"{name} must lie in [{parameter.low}, {parameter.high}], unlike {value[~within][0]}.")
            parts.append(np.broadcast_to(value.reshape(len(value), -1), (rows, parameter.size)))
        return np.hstack(parts)
