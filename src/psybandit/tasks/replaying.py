"""The task that a study's people did, so that a model can play it in their place."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import arm_columns, booleans, numbers
from ..data.design import forced_trials, offered_arms
from ..data.trials import Sequences, encode, reset_column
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
    if rates is not None:
        block, labels = pd.factorize(trials["block"], sort=True)
        if len(labels) > len(rates):
            raise ValueError(f"There are {len(labels)} blocks and rates for only {len(rates)}.")
        return with_rates(task, np.array(rates, float)[block]).assign(**_amounts(trials))

    if "reward_if_0" in trials and set(outcomes) <= set(outcome_names(trials)):
        stems = [f"{name}_if" for name in ("reward", *outcome_names(trials))]
        given = [column for stem in (*stems, "p") for column in arm_columns(trials, stem)]
        return task.assign(**trials.filter([*given, "better"]))

    if "p_0" in trials and "reward" not in trials:  # it is a task already
        return with_rates(task, reward_rates(trials)).assign(**trials.filter(["sd", "reward_low", "reward_high"]))

    values = _most_values(trials)
    if "p_0" in trials and not outcomes and (values <= 2 or values > FEW_VALUES):
        return _with_known_schedule(task, trials, is_gaussian=values > 2)
    return _with_estimated_schedule(task, trials, outcomes if outcomes or values > 2 else None, seed)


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


def _with_known_schedule(task: pd.DataFrame, trials: pd.DataFrame, is_gaussian: bool) -> pd.DataFrame:
    amounts = _amounts(trials)
    if not is_gaussian:
        return with_rates(task, reward_rates(trials)).assign(**amounts)
    low, high = amounts.values() or UNIT_RANGE
    rates = trials[arm_columns(trials, "p")].to_numpy(float)
    if rates.min() < 0 or rates.max() > 1:  # the means are in points too
        rates = _share(rates.T, low, high).T.clip(0, 1)
    expected = rates[np.arange(len(trials)), trials["choice"].fillna(0).to_numpy(int)]
    errors = _share(_seen_rewards(trials).to_numpy(), low, high) - expected
    return with_rates(task.assign(sd=np.sqrt(np.nanmean(errors**2))), rates).assign(**amounts)


def _with_estimated_schedule(
    task: pd.DataFrame, trials: pd.DataFrame, outcomes: list[str] | None, seed: int
) -> pd.DataFrame:
    """If `outcomes` is None, rewards have two values. Otherwise the reward and those columns are resampled."""
    data = encode(trials, arms=len(arm_columns(trials, "p")) or None)
    amounts = _amounts(trials)
    low, high = amounts.values() or UNIT_RANGE
    reward = _seen_rewards(trials).to_numpy()
    share = np.nan_to_num(_share(reward, low, high)).clip(0, 1)
    has_own_pools = outcomes is not None or "cue" in trials or data.offered is not None
    pool = _pools(trials, data) if has_own_pools else np.zeros((len(trials), data.arms), int)
    schedule = Schedule(data, share[data.row], pool)

    rates = schedule.expected()[data.place]
    task = task.assign(estimated=True)
    if outcomes is None:
        return with_rates(task, rates).assign(**amounts)
    source = data.row[schedule.resample(np.random.default_rng(seed))][data.place]
    drawn: dict[str, np.ndarray] = {}
    for name in ("reward", *outcomes):
        real = numbers(trials, name)
        drawn |= {f"{name}_if_{arm}": real[rows] for arm, rows in enumerate(source.T)}
    return with_rates(task, rates).assign(**amounts, **drawn)


def _pools(trials: pd.DataFrame, data: Sequences) -> np.ndarray:
    """A pool for each arm in each context, in the order of `data`."""
    return _context(trials)[data.row, None] * data.arms + np.arange(data.arms)


def _context(trials: pd.DataFrame) -> np.ndarray:
    columns = [column for column in CONTEXTS if column in trials]
    if not columns:
        return np.zeros(len(trials), int)
    return trials.groupby(columns, dropna=False, observed=True).ngroup().to_numpy()


def _seen_rewards(trials: pd.DataFrame) -> pd.Series:
    """Missing wherever no reward was shown."""
    unseen = trials["choice"].isna().to_numpy() | booleans(trials, "no_feedback")
    return pd.Series(numbers(trials, "reward")).mask(unseen)


def _most_values(trials: pd.DataFrame) -> int:
    """The number of different rewards, in the context that has most."""
    return int(_seen_rewards(trials).groupby(_context(trials)).nunique().max())


def _amounts(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns `reward_low` and `reward_high`, or nothing if the rewards simply run from 0 to 1."""
    if "reward_low" in trials and "reward_high" in trials:
        return {name: numbers(trials, name) for name in ("reward_low", "reward_high")}
    if "reward" not in trials:
        return {}
    reward = _seen_rewards(trials)
    has_two_values = _most_values(trials) <= 2
    seen = reward.dropna()
    if (seen.isin(UNIT_RANGE) if has_two_values else seen.between(*UNIT_RANGE)).all():
        return {}
    by_context = reward.groupby(_context(trials))
    low = by_context.transform("min")
    high = by_context.transform("max")
    varies = low < high  # a context with one value, or none, says nothing about its range
    return {
        "reward_low": low.where(varies, seen.min()).to_numpy(),
        "reward_high": high.where(varies, seen.max()).to_numpy(),
    }


def _share(reward: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """How far each reward lies from `low` to `high`."""
    width = np.subtract(high, low)
    return (reward - low) / np.where(width > 0, width, 1)
