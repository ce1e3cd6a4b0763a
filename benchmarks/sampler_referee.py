"""A referee for samplers.py at 30 x 80, for the models of two parameters: python benchmarks/sampler_referee.py RW1 KF

Each person's parameters are integrated out on a grid, so none of their modes can be missed. The population is then
importance-sampled, from a wide t distribution around our draws. Run samplers.py first.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from samplers import FORMS, OURS, PEERS, RESULTS, saved, study
from scipy import stats
from scipy.special import expit, softmax

SIZE = "30x80"
LEARNING = np.arange(-18, 30, 0.3)  # the logit of the learning rate, or the filter's log ratio
LOG_BETA = np.arange(-2, 8, 0.1)
ARMS = 3
DF = 4
PROPOSALS = 3000
NAMES = ["learning", "learning: apathy", "beta", "beta: apathy", "SD learning", "SD beta", "correlation"]


def likelihood_on_grid(model, own):
    """Of one person's trials, (learning, beta), up to a factor."""
    value = np.full((ARMS, len(LEARNING), 1), 0.5)
    volatility = np.exp(LEARNING)[:, None]
    variance = volatility * np.ones_like(value)
    total = 0
    for arm, reward in zip(own["choice"].astype(int), own["reward"], strict=True):
        logits = np.exp(LOG_BETA) * (value - value.max(axis=0))
        total = total + logits[arm] - np.log(np.exp(logits).sum(axis=0))
        variance += volatility
        variance[arm] /= variance[arm] + 1
        rate = variance[arm] if model == "KF" else expit(LEARNING)[:, None]
        value[arm] += rate * (reward - value[arm])
    return np.exp(total - total.max())


def log_posterior(point, likelihoods, score):
    """Of the population's quantities in the order of `NAMES`, with log SDs and the correlation's Fisher z."""
    average, effect = point[:4].reshape(2, 2).T
    sd = np.exp(point[4:6])
    correlation = np.tanh(point[6])
    unshared = 1 - correlation**2
    covariance = np.outer(sd, sd) * [[1, correlation], [correlation, 1]]
    precision = np.linalg.inv(covariance)
    log_determinant = np.linalg.slogdet(covariance)[1]
    prior = -np.sum((average / 2.5) ** 2 + effect**2) / 2
    prior -= (DF + 4) / 2 * log_determinant + (DF + 2) / 2 * np.log1p(DF * precision.diagonal()).sum()
    jacobian = 3 * np.log(sd).sum() + np.log(unshared)

    first = (LEARNING - (average[0] + effect[0] * score)[:, None])[:, :, None] / sd[0]
    second = (LOG_BETA - (average[1] + effect[1] * score)[:, None])[:, None, :] / sd[1]
    density = np.exp(-(first**2 + (second - correlation * first) ** 2 / unshared) / 2)
    marginals = np.einsum("nij,nij->n", likelihoods, density)
    return prior + jacobian + np.log(marginals).sum() - len(score) * log_determinant / 2


def referee(model, folder):
    trials, people = study(SIZE)
    by_person = trials.groupby("subject")
    likelihoods = np.array([likelihood_on_grid(model, by_person.get_group(name)) for name in people.index])
    ours = np.concatenate(np.load(saved(folder, SIZE, model, OURS, "own"))["draws"])
    unbounded = np.column_stack([ours[:, :4], np.log(ours[:, 4:6]), np.arctanh(ours[:, 6])])
    proposal = stats.multivariate_t(unbounded.mean(axis=0), np.cov(unbounded.T), df=5, seed=0)
    points = proposal.rvs(PROPOSALS)
    target = np.array([log_posterior(point, likelihoods, people["apathy"].to_numpy()) for point in points])
    weights = softmax(target - proposal.logpdf(points))
    points = np.column_stack([points[:, :4], np.exp(points[:, 4:6]), np.tanh(points[:, 6])])
    mean = weights @ points
    sd = np.sqrt(weights @ (points - mean) ** 2)

    means = {"quadrature": mean, OURS: ours.mean(axis=0)}
    for peer in PEERS:
        for form in FORMS:
            path = saved(folder, SIZE, model, peer, form)
            if path.exists() and len(np.load(path)["draws"]):
                means[f"{peer}, {form}"] = np.load(path)["draws"].mean(axis=0)
    table = pd.DataFrame(means, NAMES).T
    table["gap in SDs"] = ((table - mean).abs() / sd).max(axis=1)
    print(f"{model}: posterior means. The importance sample is worth {1 / np.sum(weights**2):.0f} draws.")
    print(table.round(2).to_string(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=["RW1", "KF"])
    parser.add_argument("--out", type=Path, default=RESULTS, help="that of samplers.py")
    options = parser.parse_args()
    for model in options.models:
        referee(model, options.out)
