"""The papers' equations as plain loops over one block. They share nothing with the engine.

Each yields the logits before every trial of `block`, a list of (choice or None, reward).
"""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax


def q_learning(block, arms, learning_rate, beta, perseveration=0.0):
    q, last = [0.0] * arms, None
    for choice, reward in block:
        yield [beta * q[arm] + (perseveration if arm == last else 0) for arm in range(arms)]
        if choice is not None:
            q[choice], last = (1 - learning_rate) * q[choice] + learning_rate * reward, choice


def gql(block, arms, learning_rate, history_rate, value_weight, history_weight, interaction):
    q, h = np.zeros((2, arms, len(learning_rate)))
    for choice, reward in block:
        yield [value_weight @ q[a] + history_weight @ h[a] + h[a] @ interaction @ q[a] for a in range(arms)]
        if choice is not None:
            q[choice] = (1 - learning_rate) * q[choice] + reward * learning_rate
            h *= 1 - history_rate
            h[choice] += history_rate


def lin_regressors(block, arms, lags):
    past = []
    for choice, reward in block:
        row = [1.0]
        for lag in range(1, lags + 1):
            action, paid = past[-lag] if lag <= len(past) else ([1 / arms] * (arms - 1), 0)
            row += [*action, paid, *(paid * a for a in action)]
        yield row
        if choice is not None:
            past.append(([float(choice == arm) for arm in range(1, arms)], reward))


def lin(block, arms, weights):
    for row in lin_regressors(block, arms, (weights.shape[1] - 1) // (2 * arms - 1)):
        yield [0, *(weights @ row)]


def by_block(oracle, trials, arms, **parameters):
    """The oracle's rows for a whole table that is in time order."""
    rows = []
    for _, block in trials.groupby(["subject", "block"], sort=False):
        pairs = [(None if pd.isna(c) else int(c), r) for c, r in zip(block["choice"], block["reward"], strict=True)]
        rows += oracle(pairs, arms, **parameters)
    return np.array(rows, float)


def policy(oracle, trials, arms, **parameters):
    return softmax(by_block(oracle, trials, arms, **parameters), axis=1)


def log_likelihood(oracle, trials, arms, **parameters):
    log_policy = log_softmax(by_block(oracle, trials, arms, **parameters), axis=1)
    answered = trials["choice"].notna().to_numpy()
    return log_policy[answered, trials["choice"][answered].astype(int)].sum()
