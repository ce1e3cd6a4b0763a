"""Figures with a value for each person."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .theme import OTHERS, palette


def distributions(measures: pd.DataFrame) -> Figure:
    """A histogram of each column. The last bin takes in any values that lie far above the rest."""
    figure, axes = _panels(measures.shape[1], 2.8, 2.4)
    for ax, (name, column) in zip(axes, measures.items(), strict=True):
        values, (low, high) = column.dropna(), column.quantile([0.25, 0.75])
        limit = max(high + 4 * (high - low), 1)
        ax.hist(values.clip(upper=limit).round(9), min(25, 4 + len(values) // 3), color=OTHERS[0], edgecolor="white")
        ax.set(xlabel=f"{name} (last bin: and above)" if (values > limit).any() else str(name))
        ax.locator_params(axis="y", integer=True)
    axes[0].set_ylabel("People")
    return figure


def by_label(measures: pd.DataFrame, labels: pd.Series) -> Figure:
    """A box and a dot per row for each column, split by `labels`."""
    names = labels.astype(str)
    order = sorted(set(names), key=list(labels.sort_values().astype(str)).index)
    figure, axes = _panels(measures.shape[1], min(2.2 + 0.25 * len(order), 5), 2.5)
    place = names.map(order.index).to_numpy(float)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(place))
    for ax, (name, values) in zip(axes, measures.items(), strict=True):
        ax.scatter(place + jitter, values, 10, names.map(palette(order)).tolist(), alpha=0.6, linewidth=0)
        boxes = [values[place == k].dropna() for k in range(len(order))]
        ax.boxplot(boxes, positions=range(len(order)), widths=0.55, showfliers=False, medianprops={"color": "black"})
        ax.set_title(str(name))
        ax.set_xticks(range(len(order)), order, rotation=30 if sum(map(len, order)) > 20 else 0)
    return figure


def confusion(shares: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Shares of each row, as from `pd.crosstab(..., normalize="index")`."""
    ax = ax or plt.subplots(figsize=(5, 4.2))[1]
    sns.heatmap(shares, annot=True, fmt=".2f", vmin=0, vmax=1, cmap="Blues", cbar=False, square=True, ax=ax)
    ax.set_title(title)
    ax.tick_params("y", rotation=0)
    return ax


def correlation_maps(tests: pd.DataFrame, fdr: float) -> Figure:
    """`r` by score and measure, with a panel for each `people` and `analysis`. A star marks a `q` below `fdr`."""
    people, analyses, scores, measures = (tests.index.unique(level) for level in range(4))
    size = len(people) * (1 + 0.62 * len(measures)) + 1, len(analyses) * (0.7 + 0.3 * len(scores)) + 1
    shape = len(analyses), len(people)
    figure, axes = plt.subplots(*shape, figsize=size, sharex=True, sharey=True, squeeze=False, layout="constrained")
    for (i, j), ax in np.ndenumerate(axes):
        panel = tests.loc[people[j]].loc[analyses[i]]
        r, q = (panel[name].unstack().reindex(index=scores, columns=measures) for name in ("r", "q"))
        ax.imshow(r, "RdBu_r", vmin=-0.6, vmax=0.6, aspect="auto")
        for (row, column), value in np.ndenumerate(r.to_numpy()):
            passes, colour = q.iat[row, column] < fdr, "white" if abs(value) > 0.4 else "black"
            text = "" if np.isnan(value) else f"{value:z.2f}{'*' * int(passes)}"
            ax.text(column, row, text, ha="center", va="center", size=9, color=colour, weight=400 + 300 * int(passes))
        ax.set_xticks(range(len(measures)), measures, rotation=40, ha="right")
        ax.set_yticks(range(len(scores)), scores)
        ax.set_title(f"{people[j].capitalize()}: {analyses[i]}")
    figure.suptitle(f"Spearman's r (*: q < {fdr:g})")
    return figure


def coloured_maps(points: pd.DataFrame, colours: pd.DataFrame) -> Figure:
    """The map of `manifold.embed`, once for each column of `colours`."""
    figure, axes = _panels(colours.shape[1], 3.1, 2.6)
    for ax, (name, values) in zip(axes, colours.reindex(points.index).items(), strict=True):
        colour = values.clip(*values.quantile([0.02, 0.98]))
        dots = ax.scatter(points["axis_1"], points["axis_2"], s=14, c=colour, linewidth=0, cmap="viridis")
        ax.set(title=str(name), xticks=[], yticks=[])
        figure.colorbar(dots, ax=ax)
    return figure


def _panels(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(count / 4), min(count, 4)
    figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
