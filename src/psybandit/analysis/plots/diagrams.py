"""Schematics of the models."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from .theme import palette


def network_diagram(cells: int = 5) -> Figure:
    """An LSTM for a task with two arms, R and L.

    Args:
        cells: how many to draw in its layer.
    """
    figure, ax = plt.subplots(figsize=(8, 4))
    layers = {
        "Last trial": ["$r_{t-1}$", "$a_{t-1}$\n= R", "$a_{t-1}$\n= L"],
        "LSTM layer": [f"$h_t^{{{cell}}}$" for cell in range(1, cells + 1)],
        "Softmax": [r"$\pi_t$(R)", r"$\pi_t$(L)"],
    }
    top = cells / 2
    nodes = []
    for x, (title, labels) in zip((0, 3.5, 7), layers.items(), strict=True):
        nodes.append([(x, y) for y in (len(labels) - 1) / 2 - np.arange(len(labels))])
        ax.text(x, top + 0.3, title, ha="center", weight="bold")
        for centre, label in zip(nodes[-1], labels, strict=True):
            ax.add_patch(Circle(centre, 0.42, facecolor="white", edgecolor="0.2", zorder=3))
            ax.text(*centre, label, ha="center", va="center", zorder=4, size=9)
    for sources, targets in itertools.pairwise(nodes):
        for source, target in itertools.product(sources, targets):
            ax.plot(*zip(source, target, strict=True), color="0.7", linewidth=0.8)
    colour = palette(["RNN"])["RNN"]
    ax.add_patch(FancyBboxPatch((3, -top), 1, cells, "round,pad=0.1", color=colour, alpha=0.15))
    ends = (4.1, -top + 0.1), (2.9, -top + 0.1)
    ax.add_patch(
        FancyArrowPatch(*ends, connectionstyle="arc3,rad=-1", arrowstyle="-|>", mutation_scale=15, color=colour)
    )
    ax.text(
        3.5,
        -top - 0.9,
        "every cell's output returns to every cell on the next trial",
        ha="center",
        color=colour,
    )
    ax.set(xlim=(-0.7, 7.7), ylim=(-top - 1.1, top + 0.7), aspect="equal")
    ax.set_axis_off()
    return figure


def path_diagram(paths: pd.DataFrame, x: str, m: str, y: str, ax: Axes) -> Axes:
    """The paths of a mediation, each with its estimate and interval.

    Args:
        paths: the result of `stats.mediation`.
        x: the name of the predictor.
        m: the name of the mediator.
        y: the name of the outcome.
        ax: where to draw.
    """
    at = {x: (0, 0), m: (1, 1), y: (2, 0)}
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": "0.3"}
    nodes = {name: ax.text(*centre, name, ha="center", va="center", bbox=box) for name, centre in at.items()}
    for source, target in [(x, m), (m, y), (x, y)]:
        ends = {"patchA": nodes[source].get_bbox_patch(), "patchB": nodes[target].get_bbox_patch()}
        ax.annotate("", at[target], at[source], arrowprops={"arrowstyle": "-|>", "color": "0.2", **ends})
    places = {"a": (0.15, 0.65), "b": (1.85, 0.65), "direct": (0.95, -0.2), "indirect": (1, 0.33)}
    for path, (left, bottom) in places.items():
        estimate, low, high = paths.loc[path, ["estimate", "low", "high"]]
        ax.text(left, bottom, f"{path} = {estimate:.3f}\n[{low:.3f}, {high:.3f}]", ha="center", va="center")
    ax.set(xlim=(-0.4, 2.4), ylim=(-0.4, 1.25))
    ax.set_axis_off()
    return ax
