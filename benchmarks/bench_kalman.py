"""MAP fits of the Kalman filter as published, from one start each: psybandit against a SciPy loop, on one core."""

import timing  # isort: skip

import sys

import numpy as np
from scipy import optimize
from scipy.special import expit

import psybandit as pb


def negative_log_joint(theta, choice, outcome):
    """Only the recursion is a loop. The choice rule is vectorised over trials."""
    v, s, beta = expit(theta[0]), expit(theta[1]), np.exp(theta[2])
    values, m, w = np.empty(outcome.shape), np.full(3, 0.33), v
    for t, y in enumerate(outcome):
        values[t] = m
        k = (w + v) / (w + v + s)
        m, w = m + k * (y - m), (1 - k) * (w + v)
    logits = beta * values / values.sum(axis=1, keepdims=True)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    chosen = weights[np.arange(len(choice)), choice] / weights.sum(axis=1)
    return -np.log(chosen + np.finfo(float).eps).sum() + (theta**2).sum() / 12.5 + 1.5 * np.log(12.5 * np.pi)


def scipy_loop(trials):
    losses = []
    for _, rows in trials.groupby("subject"):
        choice, reward = rows["choice"].to_numpy(), rows["reward"].to_numpy()[:, None]
        outcome = np.where(np.eye(3, dtype=bool)[choice], reward, (1 - reward) / 2)
        losses.append(optimize.minimize(negative_log_joint, np.zeros(3), (choice, outcome), method="L-BFGS-B").fun)
    return np.array(losses)


if __name__ == "__main__":
    trials, model = pb.datasets.yan2025_followup(), pb.models.Kalman(as_published=True)
    if len(sys.argv) > 1:  # fewer people, for a quick look
        trials = trials[trials["subject"].astype(int) <= int(sys.argv[1])]
    first, fit = timing.seconds(lambda: pb.fit(model, trials, by="subject", starts=1))
    ours = timing.side_by_side({"ours": lambda: pb.fit(model, trials, by="subject", starts=1)}, rounds=3)["ours"]
    theirs, losses = timing.seconds(lambda: scipy_loop(trials))
    gap = fit.losses[0].to_numpy() - losses
    print(f"Kalman filter, {len(losses)} people, one start, one core of {timing.processor()}")
    print(f"psybandit {ours:.2f} s, after {first - ours:.1f} s of compilation; SciPy loop {theirs:.1f} s")
    print(f"{theirs / ours:.0f} times as fast")
    print(f"optima: {(np.abs(gap) < 0.01).sum()} equal, {(gap <= -0.01).sum()} better, {(gap >= 0.01).sum()} worse")
