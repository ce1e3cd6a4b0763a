"""Fixed, colour-blind-safe colours: Okabe and Ito's for groups and keys, Tol's muted scheme for models."""

import itertools
from collections.abc import Hashable, Iterable
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

COLOURS: dict[Hashable, str] = {
    "Healthy": "#009E73",
    "Depression": "#0072B2",
    "Bipolar": "#D55E00",
    "Participants": "#555555",
    "RNN": "#882255",
    "LIN": "#332288",
    "GQL": "#44AA99",
    "GQL10": "#117733",
    "QLP": "#999933",
    "QL": "#CC6677",
    "RW1": "#CC6677",
    "RW2": "#999933",
    "KF": "#332288",
    "VKF": "#44AA99",
    "anxiety": "#CC79A7",
    "apathy": "#0072B2",
    "explore": "#E69F00",
    "exploit": "#0072B2",
    "reproduced": "#009E73",
    "differs": "#D55E00",
    "not checkable": "#BBBBBB",
    "not scored": "#BBBBBB",
    "right": "#E69F00",
    "left": "#56B4E9",
    "no reward": "#BBBBBB",
    "reward": "#E69F00",
}
OTHERS = ("#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#777777")


def palette(levels: Iterable[Hashable]) -> dict[Hashable, str]:
    """The fixed colour of each level that has one, and further safe colours for the rest."""
    others = itertools.cycle(OTHERS)
    return {level: COLOURS.get(level) or next(others) for level in dict.fromkeys(levels)}


def use_theme() -> None:
    settings = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.dpi": 80,
        "savefig.dpi": 120,
        "savefig.bbox": "tight",
        "legend.frameon": False,
    }
    sns.set_theme("notebook", "ticks", list(OTHERS), font="DejaVu Sans", font_scale=0.9, rc=settings)


def stamp(figure: Figure, text: str) -> None:
    """A label above the figure, and a watermark that survives cropping."""
    style: dict[str, Any] = {"weight": "bold", "ha": "center"}
    top = (max(figure.get_tightbbox().y1, figure.get_figheight()) + 0.15) / figure.get_figheight()
    figure.text(0.5, top, text, color="white", backgroundcolor="#CC3311", va="bottom", **style)
    figure.text(0.5, 0.5, text, size=4.5 * figure.get_figwidth(), color="#CC3311", alpha=0.2, va="center", **style)
