"""The explore/exploit hidden Markov model of Yan et al. (2025), Method S2."""

from .fits import HMMFit, fit_hmm
from .simulation import simulate

__all__ = ["HMMFit", "fit_hmm", "simulate"]
