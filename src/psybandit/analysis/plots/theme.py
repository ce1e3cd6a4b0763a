"""The look of every figure, with colours that are safe for colour-blind readers."""

import itertools
from collections.abc import Hashable, Iterable
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

# Levels that keep one colour in every figure. Add your own; `pb.Notebook` adds those of the papers.
COLOURS: dict[Hashable, str] = {"explore": "#E69F00", "exploit": "#0072B2"}
OTHERS = ("#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#777777")  # Tol's bright scheme
WARNING = "#CC3311"


def palette(levels: Iterable[Hashable]) -> dict[Hashable, str]:
    """The fixed colour of each of `levels` that has one, and further safe colours for the rest."""
    others = itertools.cycle(OTHERS)
    return {level: COLOURS.get(level) or next(others) for level in dict.fromkeys(levels)}


def use_theme() -> None:
    """Set matplotlib's defaults for the figures that follow."""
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
    """Write `text` above `figure`, and across it as a watermark that survives cropping."""
    style: dict[str, Any] = {"weight": "bold", "ha": "center"}
    top = (max(figure.get_tightbbox().y1, figure.get_figheight()) + 0.15) / figure.get_figheight()
    figure.text(0.5, top, text, color="white", backgroundcolor=WARNING, va="bottom", **style)
    figure.text(0.5, 0.5, text, size=4.5 * figure.get_figwidth(), color=WARNING, alpha=0.2, va="center", **style)
