"""Can a label be predicted from people's measures? Nested cross-validation, for every permutation at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from .people import aligned

PENALTIES = np.logspace(-1, 4, 11)
PERMUTED_CELLS = 4_000_000  # permutations x people x labels held in memory at once
FEWEST_PER_LABEL = 3
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Classification:
    predicted: pd.Series  # each person's label, from a classifier that never saw them
    summary: pd.Series  # `accuracy` with its exact 95% interval, `balanced` accuracy, its `chance`, its `p`, and `n`
    permuted: np.ndarray  # the balanced accuracy under each permutation


def classify(
    features: pd.DataFrame, labels: pd.Series, *, folds: int = 10, permutations: int = 999, seed: int = 0
) -> Classification:
    """Ridge regression on the labels' indicators. It names the label whose chance most exceeds its share.

    Scaling, the filling of missing values and the choice of penalty (by leave-one-out error) all happen inside each
    training set, and the whole procedure is repeated for each permutation of the labels.

    Args:
        features: A row per person and a column per measure.
        labels: Each person's label. People without one are left out.
        folds: The number of cross-validation folds.
        permutations: How often the labels are shuffled for the test.
        seed: Seeds the folds and the shuffles.
    """
    labels = aligned(labels, features.index).dropna()
    true, names = pd.factorize(labels.to_numpy(object), sort=True)
    sizes = np.bincount(true)
    if len(names) < 2 or sizes.min() < FEWEST_PER_LABEL:
        raise ValueError("Prediction needs two labels or more, each with at least three people.")
    rng = np.random.default_rng(seed)
    fold = rng.permutation(len(true)) % folds
    labellings = np.array([true, *(rng.permutation(true) for _ in range(permutations))])  # the real one is first
    predicted = _held_out_labels(features.loc[labels.index].astype(float), labellings, fold)

    hits = predicted == labellings
    balanced = np.mean([(hits & (labellings == k)).sum(axis=1) / size for k, size in enumerate(sizes)], axis=0)
    low, high = stats.binomtest(int(hits[0].sum()), len(true)).proportion_ci()
    summary = {
        "accuracy": hits[0].mean(),
        "low": low,
        "high": high,
        "balanced": balanced[0],
        "chance": 1 / len(names),
        "p": (balanced >= balanced[0] - ROUNDING).mean(),
        "n": len(true),
    }
    return Classification(
        pd.Series(names[predicted[0]], labels.index, name="predicted"), pd.Series(summary), balanced[1:]
    )


def _held_out_labels(features: pd.DataFrame, labellings: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each row of `labellings`, each person's label as predicted from the other folds."""
    one_hot = np.eye(labellings.max() + 1)
    batch = max(1, PERMUTED_CELLS // (len(features) * len(one_hot)))
    predicted = np.zeros(labellings.shape, int)
    for k in np.unique(fold):
        training = fold != k
        sd = features[training].std(ddof=0)
        scaled = ((features - features[training].mean()) / sd.where(sd > ROUNDING)).fillna(0).to_numpy()
        for first in range(0, len(labellings), batch):
            rows = slice(first, first + batch)
            targets = one_hot[labellings[rows, training]]
            predicted[rows, ~training] = _ridge(scaled[training], targets, scaled[~training])
    return predicted


def _ridge(x: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Labels (permutations, new people), from centred `x` and one-hot `targets` (permutations, people, labels)."""
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    share = targets.mean(axis=1, keepdims=True)
    centred = (targets - share).swapaxes(0, 1).reshape(len(x), -1)
    projected = u.T @ centred

    def leave_one_out_error(penalty: float) -> np.ndarray:
        kept = s**2 / (s**2 + penalty)
        leverage = 1 / len(x) + u**2 @ kept
        residual = centred - (u * kept) @ projected
        return ((1 - leverage) ** -2 @ (residual * residual)).reshape(len(targets), -1).sum(axis=1)

    penalty = PENALTIES[np.argmin([leave_one_out_error(penalty) for penalty in PENALTIES], axis=0)]
    shrinkage = s / (s**2 + penalty[:, None])
    coefficients = shrinkage[:, :, None] * projected.reshape(len(s), len(targets), -1).swapaxes(0, 1)
    excess = new @ vt.T @ coefficients  # each label's predicted chance, less its share
    return np.where(share > 0, excess / np.maximum(share, ROUNDING), -np.inf).argmax(axis=2)
