"""The priors of the population, all on the fitted scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...models.parameters import Space

DEFAULT_SHARE = 0.4  # of the SD of a parameter's own prior, which is 2.5 unless the model says otherwise


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Priors for `sample`. Where one takes a number or a dict by parameter, those not named keep their default.

    Attributes:
        mean: By parameter, the (mean, SD) of the Gaussian prior on its average over the study. The default is the
            parameter's own prior in the model.
        effect: The SD of the Gaussian prior on an effect, for each SD of its column. The default is 0.4 of the SD of
            the parameter's own prior, and so usually 1.
        spread: The scale of the half-t prior on the SD between people, with the same default.
        df: That half-t's degrees of freedom. With 2, each correlation is uniform, and more favours smaller ones.
        guessers: The (a, b) of the beta prior on the share of people who guess.
    """

    mean: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    effect: float | Mapping[str, float] = field(default_factory=dict)
    spread: float | Mapping[str, float] = field(default_factory=dict)
    df: float = 4.0
    guessers: tuple[float, float] = (1.0, 9.0)

    def table(self, space: Space) -> pd.DataFrame:
        """A row for each parameter of a model: `mean`, `sd`, `effect` and `spread`."""
        effect = by_parameter(self.effect, space, "Priors.effect")
        spread = by_parameter(self.spread, space, "Priors.spread")
        means = by_parameter(self.mean, space, "Priors.mean")
        rows = {}
        for name, parameter in space.parameters.items():
            mean, sd = means.get(name, parameter.prior)
            default = DEFAULT_SHARE * parameter.prior[1]
            rows[name] = mean, sd, effect.get(name, default), spread.get(name, default)
        table = pd.DataFrame.from_dict(rows, "index", float, ["mean", "sd", "effect", "spread"])
        positive = np.r_[table.drop(columns="mean").to_numpy().ravel(), self.df, self.guessers]
        if not (np.isfinite(table["mean"]).all() and np.isfinite(positive).all() and (positive > 0).all()):
            raise ValueError(
                f"A prior's mean must be finite, and its other numbers finite and positive, unlike {self}."
            )
        return table.rename_axis("parameter")


def by_parameter(given: Any, space: Space, argument: str) -> dict[str, Any]:
    """A dict that may name only the model's parameters, or else one value for them all."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(space.parameters, given)
    unknown = [name for name in given if name not in space.parameters]
    if unknown:
        raise ValueError(f"{argument} names {unknown}, but the model's parameters are {list(space.parameters)}.")
    return dict(given)
