"""The standard models as plain loops over numbers, one arm at a time. They share nothing with the library.

Each oracle is a class with `logits(offered)` and `learn(trial)`, which returns that trial's regressors.
"""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd


class Delta:
    def __init__(self, arms, p, low=0.0, high=1.0, counterfactual=False, fictitious=False):
        self.p, self.low, self.high = p, low, high
        self.counterfactual, self.fictitious = counterfactual, fictitious
        neutral = 0.0 if low < 0 < high else (low + high) / 2
        self.context = [self.worth(neutral) if "context_rate" in p else 0.0] * arms
        self.first = self.worth(p.get("start_value", neutral)) - self.context[0]
        self.value = [self.first] * arms
        self.attention = [1.0] * arms

    def worth(self, outcome):
        return outcome * self.p.get("gain_sensitivity" if outcome > 0 else "loss_sensitivity", 1)

    def rate(self, chosen, error):
        names = [
            "learning_rate",
            "positive_rate" if error >= 0 else "negative_rate",
            "chosen_rate" if chosen else "unchosen_rate",
            "confirming_rate" if (error > 0) == chosen else "disconfirming_rate",
        ]
        (rate,) = (self.p[name] for name in names if name in self.p)
        return rate

    def logits(self, offered):
        return {arm: self.p.get("beta", 1) * self.value[arm] for arm in offered}

    def learn(self, trial):
        p = self.p
        seen = {arm: self.worth(outcome) for arm, outcome in outcomes(trial, self.counterfactual).items()}
        context = np.mean([self.context[arm] for arm in trial.offered])
        signals = {"chosen_value": self.value[trial.choice]}
        if "context_rate" in p:
            signals["context_value"] = context
        if "associability_rate" in p:
            signals["associability"] = self.attention[trial.choice]
        for arm in trial.offered:
            self.context[arm] += p.get("context_rate", 0) * (np.mean(list(seen.values())) - self.context[arm])
            if arm in seen:
                target = seen[arm]
            elif self.fictitious:
                target = self.worth(self.low + (self.high - trial.reward) / (len(trial.offered) - 1))
            else:
                self.value[arm] += p.get("forgetting", 0) * (self.first - self.value[arm])
                continue
            error = target - context - self.value[arm]
            if arm in seen:
                signals["prediction_error" if arm == trial.choice else "forgone_prediction_error"] = error
            self.value[arm] += self.rate(arm == trial.choice, error) * self.attention[arm] * error
            eta = p.get("associability_rate", 0)
            self.attention[arm] = eta * min(abs(error) / (self.high - self.low), 1) + (1 - eta) * self.attention[arm]
        return signals


class Daw:
    def __init__(self, arms, p, noise=0.04, counterfactual=False):
        self.p, self.noise, self.counterfactual = p, noise, counterfactual
        self.mean = [p.get("start_value", p["centre"])] * arms
        self.variance = [p["start_sd"] ** 2 if "start_sd" in p else p["drift"] ** 2 / (1 - p["decay"] ** 2)] * arms

    def logits(self, offered):
        bonus = self.p.get("exploration_bonus", 0)
        return {arm: self.p["beta"] * (self.mean[arm] + bonus * math.sqrt(self.variance[arm])) for arm in offered}

    def learn(self, trial):
        p = self.p
        signals = {
            "chosen_value": self.mean[trial.choice],
            "prediction_error": trial.reward - self.mean[trial.choice],
            "chosen_uncertainty": math.sqrt(self.variance[trial.choice]),
        }
        for arm, outcome in outcomes(trial, self.counterfactual).items():  # Bayes' rule, in terms of precision
            precision = 1 / self.variance[arm] + 1 / self.noise**2
            self.mean[arm] = (self.mean[arm] / self.variance[arm] + outcome / self.noise**2) / precision
            self.variance[arm] = 1 / precision
        for arm in trial.offered:
            self.mean[arm] = p["decay"] * self.mean[arm] + (1 - p["decay"]) * p["centre"]
            self.variance[arm] = p["decay"] ** 2 * self.variance[arm] + p["drift"] ** 2
        return signals


class Gershman(Daw):
    def __init__(self, arms, p, noise=0.04, start_sd=0.15, centre=0.5):
        super().__init__(arms, {"drift": 0} | p | {"decay": 1, "centre": centre, "start_sd": start_sd}, noise)

    def logits(self, offered):
        p = self.p
        total = math.sqrt(sum(self.variance[arm] for arm in offered))
        return {
            arm: p["value_weight"] * self.mean[arm] / p["start_sd"]
            + p["directed"] * math.sqrt(self.variance[arm]) / p["start_sd"]
            + p["random"] * self.mean[arm] / total
            for arm in offered
        }


class GoNoGo:
    def __init__(self, arms, p, go=1):
        self.p, self.go, self.q, self.v = p, go, [0.0, 0.0], 0.0

    def logits(self, offered):
        urge = self.p.get("go_bias", 0) + self.p.get("pavlovian_bias", 0) * self.v
        return {arm: self.q[arm] + (urge if arm == self.go else 0) for arm in offered}

    def learn(self, trial):
        p = self.p
        rho = p.get("sensitivity") or p["gain_sensitivity" if trial.reward > 0 else "loss_sensitivity"]
        signals = {"chosen_value": self.q[trial.choice], "prediction_error": rho * trial.reward - self.q[trial.choice]}
        self.q[trial.choice] += p["learning_rate"] * signals["prediction_error"]
        self.v += p["learning_rate"] * (rho * trial.reward - self.v)
        return signals


class PVL:
    def __init__(self, arms, p):
        self.p, self.value = p, [0.0] * arms

    def logits(self, offered):
        return {arm: (3 ** self.p["consistency"] - 1) * self.value[arm] for arm in offered}

    def learn(self, trial):
        p, x = self.p, trial.reward
        utility = x ** p["curvature"] if x >= 0 else -p["loss_aversion"] * (-x) ** p["curvature"]
        signals = {"chosen_value": self.value[trial.choice], "prediction_error": utility - self.value[trial.choice]}
        self.value[trial.choice] += p["learning_rate"] * signals["prediction_error"]
        return signals


class ORL:
    def __init__(self, arms, p):
        self.p, self.value, self.frequency, self.trace = p, [0.0] * arms, [0.0] * arms, [0.0] * arms

    def logits(self, offered):
        p = self.p
        return {
            arm: self.value[arm]
            + p["frequency_weight"] * self.frequency[arm]
            + p["persistence_weight"] * self.trace[arm]
            for arm in offered
        }

    def learn(self, trial):
        p, x, c = self.p, trial.reward, trial.choice
        own, other = (p["gain_rate"], p["loss_rate"]) if x >= 0 else (p["loss_rate"], p["gain_rate"])
        signals = {
            "prediction_error": x - self.value[c],
            "frequency_prediction_error": np.sign(x) - self.frequency[c],
        }
        self.value[c] += own * signals["prediction_error"]
        self.frequency[c] += own * signals["frequency_prediction_error"]
        for arm in set(trial.offered) - {c}:
            self.frequency[arm] += other * (-np.sign(x) / (len(trial.offered) - 1) - self.frequency[arm])
        return signals

    def chose(self, trial):
        self.trace[trial.choice] = 1.0
        for arm in trial.offered:
            self.trace[arm] /= 3 ** self.p["persistence_decay"]


def outcomes(trial, counterfactual):
    seen = {trial.choice: trial.reward}
    if counterfactual and not math.isnan(trial.forgone):
        (other,) = set(trial.offered) - {trial.choice}
        seen[other] = trial.forgone
    return seen


def run(oracle, trials, arms, p, **settings):
    """Each trial's probabilities of the arms, and its regressors, for a table that is in time order."""
    policy, signals, learners = np.zeros((len(trials), arms)), [], {}
    for at, row in enumerate(trials.to_dict("records")):
        key = (row["subject"], row["block"], row.get("cue"))
        if key not in learners:
            learners[key] = (oracle(arms, p, **settings), [0.0] * arms, [0.0] * arms)
        learner, last, kernel = learners[key]
        offered = [arm for arm in range(arms) if row.get(f"offered_{arm}", True)]
        odds = {
            arm: math.exp(logit + p.get("perseveration", 0) * last[arm] + p.get("kernel_weight", 0) * kernel[arm])
            for arm, logit in learner.logits(offered).items()
        }
        lapse = p.get("lapse", 0)
        for arm in offered:
            policy[at, arm] = (1 - lapse) * odds[arm] / sum(odds.values()) + lapse / len(offered)
        signals.append({})
        if math.isnan(row["choice"]):
            continue
        trial = SimpleNamespace(
            choice=int(row["choice"]), reward=row["reward"], forgone=row.get("forgone", math.nan), offered=offered
        )
        if not row.get("no_feedback"):
            signals[-1] = learner.learn(trial)
        if hasattr(learner, "chose"):
            learner.chose(trial)
        for arm in offered:
            last[arm] = float(arm == trial.choice)
            kernel[arm] += p.get("kernel_rate", 0) * (last[arm] - kernel[arm])
    return policy, pd.DataFrame(signals, trials.index)
