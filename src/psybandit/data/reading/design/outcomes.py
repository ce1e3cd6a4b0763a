"""Checks that the reward is what people learnt from: not a total, a punishment, or half of the outcome."""

import numpy as np
import pandas as pd

from ..expressions import equals, quoted
from ..options import Answer, ask
from .learner import Streams, correlation, standardised
from .sample import Sample, called, is_function, joint

FEWEST_RISES = 5  # with no fall, to call a column a total
MOSTLY_RISES = 0.95
FEWEST_SWITCHES = 20
SMALL_STEPS = 0.8  # their variance, over that of the rewards; independent rewards give 2
NO_REBOUND = -0.2  # the correlation of successive steps; independent rewards give -0.5
ALIKE_STEPS = 4.0  # their variance after a switch, over that after a stay
CLEARLY = 4.0  # standard errors
AT_ONCE = 2.5  # the same, for the very next choice
HINTED = 1.5  # the same, for the two together, if a column's name speaks of punishment
FEWEST_EACH = 3  # wins and losses, for a pattern with no exception to count
SHARE_OF_LEARNING = 0.15  # of what the reward explains, that a second outcome must add
FORWARDS = 2.0  # times as strongly as an outcome goes with its own choice, it must go with the next
RESTATES = 0.7  # the correlation with the reward from which a column is no second outcome
FEW_AMOUNTS = 20
OFTEN = 0.1
ALIKE_SCALE = 5.0  # the ratio of two outcomes' standard deviations, at most
FEWEST_OF_LABEL = 20
PUNISHMENTS = {"shock", "shocked", "punish", "punished", "punishment", "pain", "aversive"}
LOSSES = {"loss", "losses", "lost", "penalty", "fine", "cost"}
GAINS = {"gain", "gains", "win", "wins", "won"}
FORGONE = {"forgone", "foregone", "counterfactual"}


def running_total(sample: Sample) -> None:
    """The rewards only ever rise, or they wander by small steps whichever arm is chosen."""
    column = sample.roles["reward"]
    if sample.options.running_total or column in sample.options.ignore:
        return
    known = np.isfinite(sample.amount)
    amount = sample.amount[known]
    block = sample.block[known]
    within = block[1:] == block[:-1]
    step = np.diff(amount)[within]
    if len(np.unique(amount)) <= 2 or not len(step):
        return
    one_way = max((step > 0).sum(), (step < 0).sum())
    rises = one_way >= FEWEST_RISES and one_way >= MOSTLY_RISES * (step != 0).sum()

    switched = (np.diff(sample.choice[known]) != 0)[within]
    wanders = False
    if min(switched.sum(), (~switched).sum()) >= FEWEST_SWITCHES:
        spread = np.var(amount - pd.Series(amount).groupby(block).transform("mean"))
        small = step[switched].var() < min(SMALL_STEPS * spread, ALIKE_STEPS * step[~switched].var())
        wanders = small and correlation(step[1:], step[:-1]) > NO_REBOUND
    if rises or wanders:
        problem = (
            f"Each reward in {column!r} builds on the one before, whichever arm is chosen, as a running total does."
        )
        raise ask(problem, {"it is one": {"running_total": True}} | sample.no(column))


def gains_and_losses(sample: Sample) -> None:
    """Under one label of a column people can only gain, and under another they can only lose."""
    if (sample.trials["file_reward_low"] >= 0).all() or sample.trials["file_reward_low"].nunique() > 1:
        return
    if sample.options.reward_range or sample.options.named["condition"] is False:
        return
    for name, values in sample.unused.items():
        paid = pd.Series(sample.amount).groupby(values, observed=True).agg(["min", "max", "count", "nunique"])
        if paid.empty or values.isna().any() or paid["count"].min() < FEWEST_OF_LABEL:
            continue
        varies = paid["min"] < paid["max"]
        gains = varies & (paid["min"] >= 0)
        losses = varies & (paid["max"] <= 0)
        # A column that gives the sign of each outcome never has the same amount under two labels.
        shared = not is_function(joint(values), joint(sample.amount))
        if (
            gains.any()
            and losses.any()
            and (gains | losses | ~varies).all()
            and (shared or len(paid) > 2 or (paid["nunique"] == 2).all())
        ):
            role = "cue" if "condition" in sample.roles else "condition"
            answer = {role: [*sample.options.cue, name] if role == "cue" else name}
            problem = f"Some labels of {name!r} only ever gain and others only lose, so a win is not the same in both."
            raise ask(problem, {"they are learnt separately": answer} | sample.no(name))


def reversed_rewards(sample: Sample) -> None:
    """People leave an arm after a "win", at once and in the long run."""
    column = sample.roles["reward"]
    if column in sample.options.ignore or sample.options.reward_values or column.startswith("-"):
        return
    if "condition" in sample.roles:
        _reversed_in_part(sample, sample.roles["condition"], sample.trials["condition"])
    if len(sample.options.cue) == 1 and sample.options.cue[0] in sample.columns:
        _reversed_in_part(sample, sample.options.cue[0], sample.trials["cue"])
    attraction = _attraction(sample, np.ones(len(sample), bool))
    hinted = any(called(name, PUNISHMENTS) for name in sample.columns) and sum(attraction) < -HINTED
    if hinted or _flee(*attraction) or _always_leaves(sample):
        problem = f"People leave an arm after a high value of {column!r} and stay after a low one."
        raise ask(problem, {"the low value is the better outcome": _reversed(sample)} | sample.no(column))


def _reversed_in_part(sample: Sample, name: str, labels: pd.Series) -> None:
    """As in a loss pair where 1 means that the loss came."""
    if not 1 < labels.nunique() <= FEWEST_OF_LABEL:
        return
    attractions = {label: _attraction(sample, (labels == label).to_numpy()) for label in labels.unique()}
    fled = [label for label, attraction in attractions.items() if sum(attraction) < 0]
    if len(fled) < len(attractions) and any(_flee(*attraction) for attraction in attractions.values()):
        column = sample.roles["reward"]
        among = " or ".join(equals(name, label) for label in fled)
        problem = f"Where {name!r} is one of {fled}, people leave an arm after a high value of {column!r}."
        answer = {"reward": f"{sample.term('reward')} * (1 - 2 * ({among}))"}
        raise ask(problem, {"it is a loss there": answer} | sample.no(column))


def _reversed(sample: Sample) -> Answer:
    """The options that make the lowest reward the best."""
    amounts = np.unique(sample.amount[np.isfinite(sample.amount)])
    is_column = sample.roles["reward"] in sample.columns and not sample.options.running_total
    if len(amounts) == 2 and amounts[0] > 0 and is_column:
        return {"reward_values": {f"{amounts[0]:g}": 1, f"{amounts[1]:g}": 0}}
    answer = {"reward": f"-{sample.term('reward')}"}
    forgone = sample.options.forgone
    if forgone:
        answer["forgone"] = f"-{quoted(forgone)}" if forgone in sample.columns else f"-({forgone})"
    return answer


def second_outcome(sample: Sample) -> None:
    """A column moves the next choice as an outcome does, beyond what the reward explains."""
    numeric = {name: values.to_numpy(float) for name, values in sample.unused.items() if values.dtype.kind == "f"}
    effects = {}
    for name, values in numeric.items():
        if is_function(joint(values), sample.stream):
            continue
        effect = _effect_as_outcome(sample, values) or _hinted_effect(sample, name, values)
        if effect and not _is_part_of_reward(sample, name, values):
            effects[name] = effect
    if not effects:
        return
    name = max(effects, key=lambda name: abs(effects[name]))
    term = f"{quoted(name)}.fillna(0)" if np.isnan(numeric[name]).any() else quoted(name)
    sign = "+" if effects[name] > 0 else "-"
    answers: dict[str, Answer] = {"it is a part of the outcome": {"reward": f"{sample.term('reward')} {sign} {term}"}}
    two_on_offer = len(sample.arms) == 2 or sample.offered is not None
    if effects[name] < 0 and two_on_offer and not sample.options.forgone:
        forgone = {"it is what the other option paid, and people saw it": {"forgone": name}}
        answers = answers | forgone if called(name, LOSSES) else forgone | answers
    answers["it is the outcome itself"] = {"reward": name if effects[name] > 0 else f"-{quoted(name)}"}
    problem = f"Column {name!r} looks like an outcome that people learnt from, besides {sample.roles['reward']!r}."
    raise ask(problem, answers | sample.no(name))


def _attraction(sample: Sample, rows: np.ndarray) -> tuple[float, float]:
    """How a reward draws people back to its arm in these rows, in standard errors: at once, and in the long run."""
    fit = sample.present if rows.all() else sample.explain([feature * rows for feature in sample.features])
    paid = sample.streams.total_before(sample.chosen * sample.outcome)
    record = paid / (sample.streams.total_before(sample.chosen) + 1)
    lasting = sample.explain([record * rows])
    return fit.weights[0] / fit.errors[0], lasting.weights[0] / lasting.errors[0]


def _flee(at_once: float, in_the_long_run: float) -> bool:
    """People who take turns leave after a win too, but they still come to prefer the arm that pays."""
    return at_once < -AT_ONCE and in_the_long_run < -CLEARLY


def _always_leaves(sample: Sample) -> bool:
    """Even a few trials give it away if every win is followed by a switch, and every loss by a stay."""
    stayed = (sample.streams.previous(sample.chosen) * sample.chosen).sum(axis=0) > 0
    last = sample.streams.previous(sample.outcome)
    enough = min((last > 0).sum(), (last < 0).sum()) >= FEWEST_EACH
    return bool(enough and not stayed[last > 0].any() and stayed[last < 0].all())


def _is_part_of_reward(sample: Sample, name: str, values: np.ndarray) -> bool:
    """Whether the reward holds this column already: as a copy, as one arm's schedule, or as a term of a sum."""
    known = np.isfinite(sample.amount) & np.isfinite(values)
    amount = sample.amount[known]
    own = values[known]
    if not known.any() or correlation(amount, own) > RESTATES:
        return True
    same = pd.Series(amount == own).groupby(sample.choice[known]).agg(["all", "size"])
    if (same["all"] & (same["size"] >= FEWEST_OF_LABEL)).any():
        return True
    for other, column in (sample.unused | sample.ignored).items():
        if other != name and column.dtype.kind == "f":
            size = np.abs(column.to_numpy()[known])
            if np.allclose(np.abs(amount - own), size) or np.allclose(np.abs(amount + own), size):
                return True
    return False


def _effect_as_outcome(sample: Sample, values: np.ndarray) -> float:
    """The column's gain in log-likelihood, with the sign of its effect, or 0 if it does not act as an outcome.

    Response times and accuracy also foretell the next choice, because they show how sure someone is. But they go
    just as much with the choice of their own trial, which an outcome hardly does.
    """
    codes = joint(values)
    reward = joint(sample.amount, sample.choice, sample.context)
    if len(sample) > FEWEST_EACH * (reward.max() + 1) and is_function(codes, reward):
        return 0.0
    if not _could_be_shown(sample, values):
        return 0.0
    usual = pd.Series(values).groupby(joint(sample.choice, sample.context)).transform("mean").to_numpy()
    surprise = standardised(values - usual)
    last, earlier = sample.streams.traces(sample.chosen * surprise)
    residual = (sample.chosen - sample.present.probabilities) * sample.scored
    if _score(residual, last) ** 2 / 2 < sample.far_better / 4:  # a cheap look first
        return 0.0
    fit = sample.explain([last, earlier, *sample.features])
    gain = fit.log_likelihood - sample.present.log_likelihood
    if gain < max(sample.far_better, SHARE_OF_LEARNING * sample.learning):
        return 0.0
    with_own_choice = _score(residual, sample.streams.previous(sample.chosen) * surprise)
    if abs(_score(residual, last)) < FORWARDS * abs(with_own_choice):
        return 0.0
    if abs(correlation(surprise, Streams(joint(sample.stream, sample.choice)).previous(surprise))) > RESTATES:
        return 0.0  # a slow quantity, such as a probability or a model's value
    return gain * np.sign(fit.weights[0])


def _could_be_shown(sample: Sample, values: np.ndarray) -> bool:
    """Whether the values are like amounts: few, or often nothing, or as varied as the rewards and on their scale."""
    known = values[np.isfinite(values)]
    rewards = sample.amount[np.isfinite(sample.amount)]
    if len(np.unique(known)) <= FEW_AMOUNTS or np.mean(known == 0) > OFTEN:
        return True
    alike = rewards.std() / ALIKE_SCALE < known.std() < rewards.std() * ALIKE_SCALE
    return alike and len(np.unique(rewards)) > FEW_AMOUNTS


def _score(residual: np.ndarray, feature: np.ndarray) -> float:
    """The z score with which a feature goes with what the present reading leaves unexplained."""
    products = (residual * feature).sum(axis=0)
    return products.sum() / max(np.sqrt(products @ products), 1e-9)


def _hinted_effect(sample: Sample, name: str, values: np.ndarray) -> float:
    """1 or -1 for a column whose name or shape is that of losses beside gains, or of forgone outcomes."""
    known = values[np.isfinite(values)]
    always_gains = (sample.amount[np.isfinite(sample.amount)] > 0).all()
    if called(name, FORGONE):
        return 0.0 if sample.options.forgone else -1.0
    if known.max() == 0 and known.min() < 0 and always_gains:
        return 1.0
    if called(name, LOSSES) and (always_gains or called(sample.roles["reward"], GAINS)) and len(set(known)) > 2:
        return 1.0 if known.max() <= 0 else -1.0
    return 0.0
