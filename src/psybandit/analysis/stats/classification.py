"""Can a label be predicted from people's measures? Nested cross-validation, for every permutation at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

PENALTIES = np.logspace(-1, 4, 11)
PERMUTED_CELLS = 4_000_000  # permutations x people x labels held in memory at once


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
    """
    labels = labels.reindex(features.index).dropna()
    code, names = pd.factorize(labels.to_numpy(object), sort=True)
    if len(names) < 2 or np.bincount(code).min() < 3:
        raise ValueError("Prediction needs two labels or more, each with at least three people.")
    values, rng = features.loc[labels.index].astype(float), np.random.default_rng(seed)
    fold = rng.permutation(len(code)) % folds
    shuffled = np.array([code, *(rng.permutation(code) for _ in range(permutations))])
    guessed, batch = np.zeros(shuffled.shape, int), max(1, PERMUTED_CELLS // (len(code) * len(names)))
    for k in np.unique(fold):
        seen = values[fold != k]
        scaled = ((values - seen.mean()) / seen.std(ddof=0).where(lambda sd: sd > 1e-12)).fillna(0).to_numpy()
        for at in range(0, len(shuffled), batch):
            targets = np.eye(len(names))[shuffled[at : at + batch, fold != k]]
            guessed[at : at + batch, fold == k] = _ridge(scaled[fold != k], targets, scaled[fold == k])
    hits = guessed == shuffled
    balanced = np.mean([(hits & (shuffled == k)).sum(axis=1) / (code == k).sum() for k in range(len(names))], axis=0)
    low, high = stats.binomtest(int(hits[0].sum()), len(code)).proportion_ci()
    summary = {"accuracy": hits[0].mean(), "low": low, "high": high, "balanced": balanced[0], "chance": 1 / len(names)}
    summary |= {"p": (balanced >= balanced[0] - 1e-12).mean(), "n": len(code)}
    return Classification(
        pd.Series(names[guessed[0]], labels.index, name="predicted"), pd.Series(summary), balanced[1:]
    )


def _ridge(x: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Labels (permutations, new people), from centred `x` and one-hot `targets` (permutations, people, labels)."""
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    share = targets.mean(axis=1, keepdims=True)
    centred = (targets - share).swapaxes(0, 1).reshape(len(x), -1)
    projected, errors = u.T @ centred, []
    for penalty in PENALTIES:
        kept = s**2 / (s**2 + penalty)
        leverage = 1 / len(x) + u**2 @ kept
        residual = centred - (u * kept) @ projected
        errors.append(((1 - leverage) ** -2 @ (residual * residual)).reshape(len(targets), -1).sum(axis=1))
    weights = s / (s**2 + PENALTIES[np.argmin(errors, axis=0), None])
    excess = new @ vt.T @ (weights[:, :, None] * projected.reshape(len(s), len(targets), -1).swapaxes(0, 1))
    return np.where(share > 0, excess / np.maximum(share, 1e-12), -np.inf).argmax(axis=2)
