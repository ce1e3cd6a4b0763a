"""The colours of the papers' groups, models and keys, which are the same in every notebook.

All are safe for colour-blind readers: Okabe and Ito's for groups and keys, and Tol's muted scheme for models.
"""

from collections.abc import Hashable

COLOURS: dict[Hashable, str] = {
    # Dezfouli et al.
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
    "right": "#E69F00",
    "left": "#56B4E9",
    "no reward": "#BBBBBB",
    "reward": "#E69F00",
    # Yan et al.
    "RW1": "#CC6677",
    "RW2": "#999933",
    "KF": "#332288",
    "VKF": "#44AA99",
    "anxiety": "#CC79A7",
    "apathy": "#0072B2",
    # The scorecard
    "reproduced": "#009E73",
    "differs": "#D55E00",
    "not checkable": "#BBBBBB",
    "not scored": "#BBBBBB",
}
