"""The built-in models. Each is written once, as the three functions of `Model`."""

from .lin import LIN
from .lstm import LSTM
from .qlearning import GQL, QL, QLP

__all__ = ["GQL", "LIN", "LSTM", "QL", "QLP"]
