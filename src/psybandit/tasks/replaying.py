"""The task that a study's people did, so that a model can play it in their place."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import arm_columns, booleans, numbers, with_columns
from ..data.design import forced_trials, offered_arms
from ..data.trials import encode, reset_column
from .payoffs import UNIT_RANGE, outcome_names, reward_rates, shows_forgone, with_rates
from .schedules import Schedule

DESIGN = ("subject", "group", "session", "condition", "block", "trial", "cue", "no_feedback", "win_above")
CONTEXTS = ("condition", "cue")  # each of which may pay its own amounts
FEW_VALUES = 10  # outcomes with no more values than this are not taken for Gaussian points


def replay(
    trials: pd.DataFrame, rates: Sequence[Sequence[float]] | None = None, *, models: Iterable[Any] = (), seed: int = 0
) -> pd.DataFrame:
    """The task that these subjects did, with their own trials, cues, offers and forced choices.

    It pays in the data's own units and values. If the table has no schedule, one is estimated from the rewards, and
    the task has a column `estimated`. Outcomes with more than two values are then drawn from the real ones.

    Args:
        trials: A trials table.
        rates: One schedule for everybody, in place of their own: for each block, every arm's chance of paying.
        models: The models that will play it, if any of them names further columns.
        seed: Of the outcomes that are drawn from the real ones.
    """
    models = list(models)
    task = _design(trials, models)
    outcomes = _outcome_columns(trials, models)
    rewards = _Rewards(trials)
    if rates is not None:
        block, labels = pd.factorize(trials["block"], sort=True)
        if len(labels) > len(rates):
            raise ValueError(f"There are {len(labels)} blocks and rates for only {len(rates)}.")
        return with_rates(task, np.array(rates, float)[block]).assign(**rewards.amounts())

    if "reward_if_0" in trials and set(outcomes) <= set(outcome_names(trials)):
        stems = [f"{name}_if" for name in ("reward", *outcome_names(trials))]
        given = [column for stem in (*stems, "p") for column in arm_columns(trials, stem)]
        return with_columns(task, dict(trials.filter([*given, "better"]).items()))

    if "p_0" in trials and "reward" not in trials:  # it is a task already
        return with_rates(task, reward_rates(trials)).assign(**trials.filter(["sd", "reward_low", "reward_high"]))

    values = rewards.most_values
    if "p_0" in trials and not outcomes and (values <= 2 or values > FEW_VALUES):
        return _with_known_schedule(task, trials, rewards)
    return _with_estimated_schedule(task, trials, rewards, outcomes, seed)


class _Rewards:
    """What the rewards of a trials table say about its task. Each part is worked out when it is first needed."""

    def __init__(self, trials: pd.DataFrame) -> None:
        self.trials = trials

    @functools.cached_property
    def seen(self) -> pd.Series:
        """Missing wherever no reward was shown."""
        unseen = self.trials["choice"].isna().to_numpy() | booleans(self.trials, "no_feedback")
        return pd.Series(numbers(self.trials, "reward")).mask(unseen)

    @functools.cached_property
    def context(self) -> np.ndarray:
        """A number for each trial's combination of `CONTEXTS`."""
        columns = [column for column in CONTEXTS if column in self.trials]
        if not columns:
            return np.zeros(len(self.trials), int)
        return self.trials.groupby(columns, dropna=False, observed=True).ngroup().to_numpy()

    @functools.cached_property
    def most_values(self) -> int:
        """The number of different rewards, in the context that has most."""
        return int(self.seen.groupby(self.context).nunique().max())

    def amounts(self) -> dict[str, np.ndarray]:
        """The columns `reward_low` and `reward_high`, or nothing if the rewards simply run from 0 to 1."""
        if "reward_low" in self.trials and "reward_high" in self.trials:
            return {name: numbers(self.trials, name) for name in ("reward_low", "reward_high")}
        if "reward" not in self.trials:
            return {}
        shown = self.seen.dropna()
        in_unit_range = shown.isin(UNIT_RANGE) if self.most_values <= 2 else shown.between(*UNIT_RANGE)
        if in_unit_range.all():
            return {}
        by_context = self.seen.groupby(self.context)
        low = by_context.transform("min")
        high = by_context.transform("max")
        varies = low < high  # a context with one value, or none, says nothing about its range
        return {
            "reward_low": low.where(varies, shown.min()).to_numpy(),
            "reward_high": high.where(varies, shown.max()).to_numpy(),
        }


def _design(trials: pd.DataFrame, models: Sequence[Any]) -> pd.DataFrame:
    """The columns that do not depend on what anybody chose."""
    names = [*DESIGN, *arm_columns(trials, "offered")]
    for model in models:
        named = model.named_columns
        names += [reset_column(trials, model.resets_at), *named.shown, *named.levels]
        names += [column for name in named.shown + named.outcomes for column in arm_columns(trials, name)]
    task = trials.filter(list(dict.fromkeys(names)))
    if "forced" in trials:
        task["forced"] = _forced_arms(trials)
    if "shows_forgone" in trials or "forgone" in trials:
        task["shows_forgone"] = shows_forgone(trials)
    return task


def _forced_arms(trials: pd.DataFrame) -> pd.Series:
    if "choice" not in trials:  # it is a task already
        return trials["forced"]
    return trials["choice"].astype(float).where(forced_trials(trials, offered_arms(trials)))


def _outcome_columns(trials: pd.DataFrame, models: Sequence[Any]) -> list[str]:
    """The columns that some model learns from, and that none is shown before the choice."""
    shown = {name for model in models for name in model.named_columns.shown}
    names = [name for model in models for name in model.named_columns.outcomes]
    return [name for name in dict.fromkeys(names) if name in trials and name not in shown]


def _with_known_schedule(task: pd.DataFrame, trials: pd.DataFrame, rewards: _Rewards) -> pd.DataFrame:
    """The table's own `p_` columns. Rewards with more than two values are Gaussian around those."""
    amounts = rewards.amounts()
    if rewards.most_values <= 2:
        return with_rates(task, reward_rates(trials)).assign(**amounts)
    low, high = amounts.values() or UNIT_RANGE
    rates = trials[arm_columns(trials, "p")].to_numpy(float)
    if rates.min() < 0 or rates.max() > 1:  # the means are in points too
        rates = _share(rates.T, low, high).T.clip(0, 1)
    expected = rates[np.arange(len(trials)), trials["choice"].fillna(0).to_numpy(int)]
    errors = _share(rewards.seen.to_numpy(), low, high) - expected
    return with_rates(task.assign(sd=np.sqrt(np.nanmean(errors**2))), rates).assign(**amounts)


def _with_estimated_schedule(
    task: pd.DataFrame, trials: pd.DataFrame, rewards: _Rewards, outcomes: list[str], seed: int
) -> pd.DataFrame:
    """Rewards with more than two values, or with further `outcomes` columns, are drawn from the real ones."""
    data = encode(trials, arms=len(arm_columns(trials, "p")) or None)
    amounts = rewards.amounts()
    low, high = amounts.values() or UNIT_RANGE
    share = np.nan_to_num(_share(rewards.seen.to_numpy(), low, high)).clip(0, 1)
    is_resampled = bool(outcomes) or rewards.most_values > 2
    if is_resampled or "cue" in trials or data.offered is not None:
        pool = rewards.context[data.row, None] * data.arms + np.arange(data.arms)  # for each arm in each context
    else:
        pool = np.zeros((len(trials), data.arms), int)
    schedule = Schedule(data, share[data.row], pool)

    rates = schedule.expected()[data.place]
    task = task.assign(estimated=True)
    if not is_resampled:
        return with_rates(task, rates).assign(**amounts)
    source = data.row[schedule.resample(np.random.default_rng(seed))][data.place]
    drawn: dict[str, np.ndarray] = {}
    for name in ("reward", *outcomes):
        real = numbers(trials, name)
        drawn |= {f"{name}_if_{arm}": real[rows] for arm, rows in enumerate(source.T)}
    return with_columns(with_rates(task, rates), amounts | drawn)


def _share(reward: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """How far each reward lies from `low` to `high`."""
    width = np.subtract(high, low)
    return (reward - low) / np.where(width > 0, width, 1)
