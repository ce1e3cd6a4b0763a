"""The one plot theme, and the figures that more than one notebook draws."""

from .choices import dots, policies, raster, run_lengths, stay_history
from .curves import learning_curves
from .diagrams import network_diagram, path_diagram
from .people import agreement, by_label, coloured_maps, confusion, correlation_maps, distributions
from .theme import COLOURS, palette, stamp, use_theme

__all__ = [
    "COLOURS",
    "agreement",
    "by_label",
    "coloured_maps",
    "confusion",
    "correlation_maps",
    "distributions",
    "dots",
    "learning_curves",
    "network_diagram",
    "palette",
    "path_diagram",
    "policies",
    "raster",
    "run_lengths",
    "stamp",
    "stay_history",
    "use_theme",
]
