"""Random-effects model selection (Stephan et al. 2009), with protected exceedance (Rigoux et al. 2014)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import integrate, stats
from scipy.special import digamma, expit, gammainc, gammaln, logsumexp, softmax, xlogy


def select_models(evidence: pd.DataFrame) -> pd.DataFrame:
    """From log evidences, a row per person and a column per model: each model's `frequency`, `xp` and `pxp`.

    People who lack any evidence are left out, and `people` counts the rest.
    """
    values = evidence.dropna().to_numpy(float)
    if values.size == 0:
        raise ValueError("Nobody has an evidence for every model.")
    alpha, change = np.ones(values.shape[1]), np.inf
    while change > 1e-9 * len(values):
        responsibility = softmax(values + expected_log(alpha), axis=1)
        alpha, old = 1 + responsibility.sum(axis=0), alpha
        change = np.abs(alpha - old).max()
    bound = (responsibility * (values + expected_log(alpha)) - xlogy(responsibility, responsibility)).sum()
    null = logsumexp(values, axis=1, b=1 / values.shape[1]).sum()
    risk = omnibus_risk(bound - dirichlet_divergence(alpha), null)
    return comparison(list(evidence), alpha, alpha, risk).assign(people=len(values))


def comparison(names: Sequence[str], counts: np.ndarray, alpha: np.ndarray, risk: float) -> pd.DataFrame:
    xp = exceedance(alpha)
    columns = {"frequency": counts / counts.sum(), "xp": xp, "pxp": (1 - risk) * xp + risk / len(alpha)}
    return pd.DataFrame(columns, pd.Index(names, name="model"))


def omnibus_risk(bound: float, null_bound: float) -> float:
    """The posterior probability that all models are equally frequent."""
    return float(expit(null_bound - bound))


def exceedance(alpha: np.ndarray) -> np.ndarray:
    """The chance that each share of a Dirichlet(alpha) is the largest, by quadrature over its Gamma variables."""

    def largest(k: int) -> float:
        own, others = stats.gamma(alpha[k]), np.delete(alpha, k)
        limits = own.ppf(1e-14), own.isf(1e-14)
        return integrate.quad(lambda x: own.pdf(x) * gammainc(others, x).prod(), *limits)[0]

    return np.array([largest(k) for k in range(len(alpha))])


def expected_log(alpha: np.ndarray) -> np.ndarray:
    return digamma(alpha) - digamma(alpha.sum())


def dirichlet_divergence(alpha: np.ndarray) -> float:
    """The Kullback-Leibler divergence of Dirichlet(alpha) from the uniform Dirichlet."""
    return float(gammaln(alpha.sum()) - gammaln(alpha).sum() - gammaln(len(alpha)) + (alpha - 1) @ expected_log(alpha))
