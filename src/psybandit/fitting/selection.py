"""Random-effects model selection (Stephan et al. 2009), with protected exceedance (Rigoux et al. 2014)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, stats
from scipy.special import digamma, expit, gammainc, gammaln, logsumexp, softmax, xlogy

GUESSING = "guessing"  # the name of the candidate that picks any arm on offer with equal chance
TOLERANCE = 1e-9  # on the change in any model's share of the people
TAIL = 1e-14  # of a distribution, left out of an integral


class Selection(NamedTuple):
    """Who uses which model."""

    responsibility: np.ndarray  # (people, models): each person's probability of using each model
    risk: float  # the omnibus risk: the probability that all models are equally frequent


def select_models(evidence: pd.DataFrame, *, guessing: pd.Series | None = None) -> pd.DataFrame:
    """Estimate how common each model is, allowing that people differ in which one they use.

    Args:
        evidence: Log evidences, with a row per person and a column per model. People who lack any are left out.
        guessing: Each person's log evidence under guessing, from `pb.behaviour.guessing`. It adds the row
            "guessing". Without it, some model comes first even if none predicts anything.

    Returns:
        By model: its `frequency`, the exceedance probability `xp` that it is the most frequent, the protected one
        `pxp`, which allows that all may be equally frequent, and the number of `people`.
    """
    evidence = evidence.dropna()
    if evidence.empty:
        raise ValueError("Nobody has an evidence for every model.")
    values = evidence.to_numpy(float)
    selection = random_effects(values)
    if guessing is None:
        alpha = 1 + selection.responsibility.sum(axis=0)
        return comparison(list(evidence), alpha, alpha, selection.risk).assign(people=len(values))

    by_guessing = guessing.rename(index=str).reindex(evidence.index.astype(str))
    if by_guessing.isna().any():
        raise ValueError(f"guessing has no value for subject {by_guessing.isna().idxmax()!r}.")
    table, _ = against_guessing(list(evidence), values, selection, by_guessing.to_numpy(float))
    alpha = 1 + len(values) * table["frequency"]
    return table.assign(frequency=alpha / alpha.sum(), people=len(values))


def random_effects(evidence: np.ndarray) -> Selection:
    """Variational Bayes on log `evidence` (people, models), with a uniform Dirichlet prior on the frequencies."""
    people, models = evidence.shape
    alpha = np.ones(models)
    change = np.inf
    while change > TOLERANCE * people:
        responsibility = softmax(evidence + expected_log(alpha), axis=1)
        previous = alpha
        alpha = 1 + responsibility.sum(axis=0)
        change = np.abs(alpha - previous).max()
    bound = assignment_bound(responsibility, evidence + expected_log(alpha)) - dirichlet_divergence(alpha)
    null_bound = logsumexp(evidence, axis=1, b=1 / models).sum()
    return Selection(responsibility, omnibus_risk(bound, null_bound))


def against_guessing(
    names: Sequence[str], evidence: np.ndarray, among_models: Selection, guessing: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """Add guessing to a comparison of models. Returns its table, and the responsibilities with guessing last.

    Each person either guesses or uses one of the models, and the second is shared out as `among_models` says. As just
    another column, guessing would undo the protection of `pxp`: once it is plainly rare, "all are equally frequent"
    is refuted, and chance differences between the real models pass for certain.

    Args:
        names: The models' names.
        evidence: Their log evidences, (people, models).
        among_models: Their comparison without guessing.
        guessing: Each person's log evidence under guessing.
    """
    if GUESSING in names:
        raise ValueError(f"A model cannot be named {GUESSING!r}, since that candidate is added to the comparison.")
    alpha = 1 + among_models.responsibility.sum(axis=0)
    some_model = logsumexp(evidence, axis=1, b=alpha / alpha.sum())
    model_or_guess = random_effects(np.column_stack([some_model, guessing]))
    uses_a_model, guesses = model_or_guess.responsibility.T
    responsibility = np.column_stack([among_models.responsibility * uses_a_model[:, None], guesses])

    counts = responsibility.sum(axis=0)
    xp = exceedance(1 + counts)
    guessing_pxp = _protected(xp[-1], model_or_guess.risk, 2)
    models_pxp = (1 - guessing_pxp) * _protected(exceedance(1 + counts[:-1]), among_models.risk, len(names))
    columns = {"frequency": counts / counts.sum(), "xp": xp, "pxp": np.append(models_pxp, guessing_pxp)}
    return pd.DataFrame(columns, pd.Index([*names, GUESSING], name="model")), responsibility


def comparison(names: Sequence[str], counts: np.ndarray, alpha: np.ndarray, risk: float) -> pd.DataFrame:
    """The table of results, from each model's `counts` of people and their Dirichlet posterior `alpha`."""
    xp = exceedance(alpha)
    columns = {"frequency": counts / counts.sum(), "xp": xp, "pxp": _protected(xp, risk, len(alpha))}
    return pd.DataFrame(columns, pd.Index(names, name="model"))


def assignment_bound(responsibility: np.ndarray, log_joint: np.ndarray) -> float:
    """The part of the variational bound that concerns who uses which model. An impossible pairing adds nothing."""
    expected = responsibility * np.where(responsibility > 0, log_joint, 0)
    return float((expected - xlogy(responsibility, responsibility)).sum())


def omnibus_risk(bound: float, null_bound: float) -> float:
    """The posterior probability that all models are equally frequent."""
    return float(expit(null_bound - bound))


def exceedance(alpha: np.ndarray) -> np.ndarray:
    """The chance that each share of a Dirichlet(alpha) is the largest, by quadrature over its Gamma variables."""

    def largest(k: int) -> float:
        own = stats.gamma(alpha[k])
        others = np.delete(alpha, k)
        return integrate.quad(lambda x: own.pdf(x) * gammainc(others, x).prod(), own.ppf(TAIL), own.isf(TAIL))[0]

    return np.array([largest(k) for k in range(len(alpha))])


def expected_log(alpha: np.ndarray) -> np.ndarray:
    """The mean log of each share of a Dirichlet(alpha)."""
    return digamma(alpha) - digamma(alpha.sum())


def dirichlet_divergence(alpha: np.ndarray) -> float:
    """The Kullback-Leibler divergence of Dirichlet(alpha) from the uniform Dirichlet."""
    return float(gammaln(alpha.sum()) - gammaln(alpha).sum() - gammaln(len(alpha)) + (alpha - 1) @ expected_log(alpha))


def _protected(xp: np.ndarray, risk: float, candidates: int) -> np.ndarray:
    return (1 - risk) * xp + risk / candidates
