"""Baum-Welch for the tied HMM, from one equal start and to one tolerance: psybandit against hmmlearn, on one core."""

import timing  # isort: skip

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import psybandit as pb
from psybandit.hmm import estimation


def transitions(enter, leave):
    matrix = np.diag([1 - enter, *[1 - leave] * 3])
    matrix[0, 1:], matrix[1:, 0] = enter / 3, leave
    return matrix


class Tied(CategoricalHMM):
    def _do_mstep(self, stats):
        counts = stats["trans"]
        rates = counts[0, 1:].sum() / counts[0].sum(), counts[1:, 0].sum() / counts[1:].sum()
        self.transmat_ = transitions(*np.clip(rates, estimation.EDGE, 1 - estimation.EDGE))


def hmmlearn_loop(trials, start):
    scores = []
    for _, rows in trials.groupby("subject"):
        options = {"n_iter": 2000, "tol": estimation.TOLERANCE, "implementation": "scaling"}
        model = Tied(4, n_features=3, params="t", init_params="", **options)
        model.startprob_, model.transmat_ = np.eye(4)[0], transitions(*start)
        model.emissionprob_ = np.vstack([np.full(3, 1 / 3), np.eye(3)])
        choices = rows[["choice"]].to_numpy()
        model.fit(choices).decode(choices)
        scores.append(model.monitor_.history[-1])
    return np.array(scores)


if __name__ == "__main__":
    trials = pb.datasets.yan2025_followup()
    ours, fit = timing.seconds(lambda: pb.fit_hmm(trials, restarts=1, seed=0))
    theirs, scores = timing.seconds(lambda: hmmlearn_loop(trials, np.random.default_rng(0).uniform(0.01, 0.99, 2)))
    print(f"HMM, {len(scores)} people, one start, one core of {timing.processor()}")
    print(f"psybandit {ours:.2f} s (it compiles nothing); hmmlearn {theirs:.1f} s; {theirs / ours:.1f} times as fast")
    print(f"log-likelihoods within 0.01: {(np.abs(fit.log_likelihood - scores) < 0.01).sum()}")
