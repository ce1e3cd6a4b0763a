"""The weights that every network of Dezfouli et al. (2019) started its training from."""

from pathlib import Path

import numpy as np
import pandas as pd

from .dezfouli import REPOSITORY
from .reading import read_verified
from .sources import Source, locate

CHECKPOINT = "model.cptk"
INDEX_SHA256 = {
    5: "1637ecaa75d9db7d78e8cce27c875ab0b22559846cea5e610886b51b5cecd628",
    10: "83c006f718f0dd972e604aec1069fea572084ab9e7038066a806644a497b071a",
    20: "4fc8dd981ba98eebbed9f6525830e2ab36d1a908697233286807f861f91b02fe",
}
VALUES_SHA256 = {
    5: "c66546561446e7b9269f095def6986ea84f52ad542bfec4016bcc65f1c789362",
    10: "24604b41df2974a170f97455941ce2cf3030bf71e6b8bb8a0ee688328162fb87",
    20: "16819846f79290d5b641c17f6c3c3411d02ae577cd563a06d8b4ec504343efdf",
}
FINGERPRINTS = {
    5: "3f897d5bd8784519eef9e8cbb03537f82a911ede65cae6c49a2b6f3d7b2093b6",
    10: "4499278edb00a28e7e15c6f05e74afaacf4875d157b37530199e4cef5ae259dd",
    20: "38036d740acbc89578207933d60a00fda0b4c48f70ad87f7ae6e4bafdc6fc866",
}


def dezfouli2019_start(cells: int) -> np.ndarray:
    """The authors' starting weights for 5, 10 or 20 `cells`, in the order of `LSTM.start`."""
    if cells not in FINGERPRINTS:
        raise ValueError(f"The authors' starting weights are for 5, 10 or 20 cells, not {cells}.")
    locate(_source(cells, "index", INDEX_SHA256[cells]))  # TensorFlow looks for it beside the values
    values = _source(cells, "data-00000-of-00001", VALUES_SHA256[cells])
    return read_verified(values, _weights, FINGERPRINTS[cells])["weight"].to_numpy()


def _source(cells: int, suffix: str, sha256: str) -> Source:
    path = f"inits/rnn-init/{cells}cells/model-final/{CHECKPOINT}.{suffix}"
    return Source(*REPOSITORY, path, sha256, subfolder=f"dezfouli2019_start/{cells}cells")


def _weights(path: Path) -> pd.DataFrame:
    """The checkpoint has a column for each gate and arm, where `LSTM` has a row."""
    from ...runtime.backend import tf  # slow to import, and the other data sets do without it

    checkpoint = tf.train.load_checkpoint(str(path.with_name(CHECKPOINT)))
    kernel = checkpoint.get_tensor("rnn/basic_lstm_cell/kernel")
    bias = checkpoint.get_tensor("rnn/basic_lstm_cell/bias")
    readout = checkpoint.get_tensor("softmax/weights")
    gates = np.c_[kernel.T, bias]
    return pd.DataFrame({"weight": np.r_[gates.ravel(), readout.T.ravel()]}, dtype=float)
