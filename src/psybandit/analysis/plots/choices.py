"""Figures of choices, real or simulated."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..stats.smoothing import loess_band
from .theme import COLOURS, OTHERS, palette

KEYS = ("right", "left")


def dots(
    data: pd.DataFrame,
    *,
    x: str,
    y: str,
    hue: str | None = None,
    colour_by: str | None = None,
    ax: Axes | None = None,
    **_: Any,
) -> Axes:
    """A bar for each mean, with its standard error and a dot for each row. It also suits `map_dataframe`.

    `hue` puts bars side by side, and `colour_by` only colours them.
    """
    ax, dodge, hue = ax or plt.gca(), hue is not None, hue or colour_by or x
    common: dict[str, Any] = dict(data=data, x=x, y=y, hue=hue, dodge=dodge, ax=ax)
    colours = palette(data[hue].astype("category").cat.categories)
    sns.barplot(**common, palette=colours, errorbar="se", alpha=0.65, legend=dodge, err_kws={"linewidth": 1.8})
    sns.stripplot(**common, palette=dict.fromkeys(colours, "black"), size=2.3, alpha=0.4, jitter=False, legend=False)
    rng = np.random.default_rng(0)  # seaborn's own jitter is not seeded
    for points in ax.collections:
        offsets = np.array(points.get_offsets())
        points.set_offsets(offsets + rng.uniform(-1, 1, offsets.shape) * [0.1 if dodge else 0.2, 0])
    return ax


def raster(trials: pd.DataFrame, arms: Sequence[str] | None = None) -> Figure:
    """Every choice: a row per subject, and the blocks side by side. `arms` are their names."""
    (subject, subjects), (block, blocks) = (pd.factorize(trials[key], sort=True) for key in ("subject", "block"))
    step = trials.groupby(["subject", "block"])["trial"].rank().to_numpy(int) - 1
    width, count = int(1.04 * step.max()) + 2, max(2, int(trials["choice"].max()) + 1)
    image = np.full((len(subjects), len(blocks) * width), np.nan)
    image[subject, block * width + step] = trials["choice"].to_numpy(float, na_value=np.nan)
    colours = palette(arms if arms is not None else KEYS if count == 2 else [f"arm {arm}" for arm in range(count)])
    figure, ax = plt.subplots(figsize=(14, min(1.2 + 0.14 * len(subjects), 14)), layout="constrained")
    ax.imshow(
        image,
        ListedColormap(list(colours.values())),
        vmin=0,
        vmax=len(colours) - 1,
        aspect="auto",
        interpolation="none",
    )
    ax.hlines(np.arange(len(subjects)) + 0.5, 0, image.shape[1] - 1, color="white", linewidth=1.2)
    every = 1 + len(blocks) // 40
    ax.set_xticks(np.arange(0, len(blocks), every) * width, list(map(str, blocks[::every])))
    ax.set(yticks=[], xlabel="Block (trials run from left to right)", ylabel="Subject")
    handles = [Patch(color=colour, label=str(key)) for key, colour in colours.items()]
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=min(len(colours), 10))
    return figure


def stay_history(by_rewards: pd.DataFrame, by_repeats: pd.DataFrame, title: str) -> Figure:
    """Fig 8 of Dezfouli et al., from `behaviour.stay_by_rewards` and `behaviour.stay_by_repeats`."""
    colours = palette(by_repeats["group"].sort_values())
    size = (9, 0.6 + 2 * len(colours))
    options: dict[str, Any] = dict(width_ratios=(1, 2), sharey=True, sharex="col", squeeze=False)
    figure, axes = plt.subplots(len(colours), 2, figsize=size, layout="constrained", **options)
    for (left, right), (group, colour) in zip(axes, colours.items(), strict=True):
        dots(
            by_rewards[by_rewards["group"] == group],
            x="earlier_rewards",
            y="stay",
            colour_by="group",
            ax=left,
        )
        rows = by_repeats[by_repeats["group"] == group]
        sns.barplot(rows, x="repeats", y="stay", errorbar="se", color=colour, alpha=0.65, native_scale=True, ax=right)
        band = loess_band(rows["repeats"].to_numpy(float), rows["stay"].to_numpy(float))
        right.fill_between(band.index, band["low"], band["high"], color="0.2", alpha=0.3, linewidth=0)
        right.plot(band["fit"], color="black")
        left.set(xlabel="Earlier rewards in the run", ylabel=f"{group}\nP(stay)", ylim=(0, 1.04))
        right.set(xlabel="Earlier presses in the run")
    axes[0, 0].set_title("After a reward")
    axes[0, 1].set_title("No reward yet in the run (Loess, 95% band)")
    figure.suptitle(title)
    return figure


def policies(probes: pd.DataFrame, *, row: str, col: str, mark: int | None = None) -> sns.FacetGrid:
    """P(left) through the trials of `psybandit.probe`. Repeats of a panel show as their mean and SD."""
    size = {"height": 1.9, "aspect": 1.9 if probes[col].nunique() < 4 else 1.4}
    colours = palette(probes[row])
    orders = {"row_order": list(colours), "col_order": list(probes[col].unique())}
    grid = sns.FacetGrid(probes, row=row, col=col, margin_titles=True, ylim=(-0.17, 1.1), **orders, **size)
    for (i, j, _), panel in grid.facet_data():
        ax, once = grid.axes[i, j], panel.drop_duplicates("trial")
        ax.axhline(0.5, color="0.8", linewidth=0.8)
        colour = colours[grid.row_names[i]]
        sns.lineplot(panel, x="trial", y="policy_1", errorbar="sd", color=colour, marker=".", mew=0, ax=ax)
        ribbon = [COLOURS[KEYS[choice]] if choice < 2 else OTHERS[choice % len(OTHERS)] for choice in once["choice"]]
        ax.bar(once["trial"], 0.09, 0.9, -0.15, color=ribbon, linewidth=0)
        mean = panel.groupby("trial")["policy_1"].mean()
        ax.plot(mean[once.loc[once["reward"] > 0, "trial"]], "kx", markersize=7, mew=1.6)
        for trial in once.loc[~once["forced"], "trial"]:
            ax.axvspan(trial - 0.5, trial + 0.5, color="0.92", linewidth=0, zorder=0)
        if mark:
            ax.axvline(mark, color="#CC3311", linewidth=0.8, linestyle=":")
        ax.xaxis.get_major_locator().set_params(integer=True)
    key: dict[str, Any] = {f"{name} key": Patch(color=COLOURS[name]) for name in KEYS}
    if probes["reward"].any():
        key["reward"] = Line2D([], [], color="black", marker="x", mew=1.6, linestyle="")
    if not probes["forced"].all():
        key["model's own choice"] = Patch(color="0.92")
    grid.set_titles(row_template="{row_name}", col_template="{col_name}").set_axis_labels("Trial", "P(left)")
    grid.set(yticks=[0, 0.5, 1]).tight_layout()
    grid.figure.legend(key.values(), key, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(key))
    return grid


def run_lengths(medians: pd.DataFrame, *, row: str = "group", col: str = "model") -> sns.FacetGrid:
    """Fig 9 of Dezfouli et al.: subjects' median run `length` against the `previous` run's, with its SEM."""
    grid = sns.FacetGrid(
        medians, row=row, col=col, hue=col, palette=palette(medians[col]), margin_titles=True, height=2
    )
    grid.map_dataframe(sns.lineplot, "previous", "length", errorbar="se", err_style="bars", marker="o", ms=4)
    for ax in grid.axes.flat:
        ax.axline((1, 1), slope=1, color="0.5", linestyle=":", linewidth=1)
    grid.set_titles(row_template="{row_name}", col_template="{col_name}").set(ylim=(0, None), xticks=[1, 4, 7, 10])
    return grid.set_axis_labels("Previous run", "Current run").tight_layout()
