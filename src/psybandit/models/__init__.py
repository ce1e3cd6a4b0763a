"""The built-in models. Each is written once, as the three functions of `Model`."""

from .arm_lstm import ArmLSTM
from .lin import LIN
from .lstm import LSTM
from .qlearning import GQL, QL, QLP
from .restless import RW1, RW2, Kalman, VolatileKalman

__all__ = ["GQL", "LIN", "LSTM", "QL", "QLP", "RW1", "RW2", "ArmLSTM", "Kalman", "VolatileKalman"]
