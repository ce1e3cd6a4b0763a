"""A model that is told its choices and rewards (off-policy), and may then go on by itself."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..data.columns import with_columns
from .agents import Agents
from .prediction import predict
from .simulation import play

KEYS = {"R": 0, "L": 1, "?": None} | {str(arm): arm for arm in range(10)}


def probe(
    fit: Agents,
    choices: str | Sequence[int | str | None],
    rewarded: Collection[int] = (),
    pays: tuple[float, float] = (0, 1),
) -> pd.DataFrame:
    """Feed one made-up block to each of the fit's parameter sets, and record the policy before every trial.

    Args:
        fit: A fit, or any `Agents`.
        choices: Arms, or text such as "RRRL??". R is arm 0, L is arm 1, a digit is that arm, and ? (or None) lets the
            model take its most probable arm.
        rewarded: The trials, counted from 1, that are rewarded.
        pays: What an unrewarded and a rewarded trial pay.

    Returns:
        A trials table with `policy_0`, `policy_1` and so on. `forced` marks the choices that were given.
    """
    choices = _arms(choices, fit.arms)
    trial = np.arange(1, len(choices) + 1)
    _check_rewarded(rewarded, len(trial))
    reward = np.where(np.isin(trial, list(rewarded)), pays[1], pays[0]).astype(float)
    block = pd.DataFrame({"block": 1, "trial": trial, "reward": reward, "choice": np.array(choices, float)})
    trials = _one_player_each(fit).merge(block, how="cross")
    resets_at = fit.model.resets_at
    if isinstance(resets_at, str) and resets_at not in trials:
        trials[resets_at] = 1

    # The model takes the given choices as its own, so they are marked as forced only afterwards.
    given = trials["choice"].notna()
    if not given.all():
        same_for_every_arm = {f"reward_if_{arm}": trials["reward"] for arm in range(fit.arms)}
        trials["choice"] = play(fit, with_columns(trials, same_for_every_arm), seed=0, greedy=True)["choice"]
    policy = predict(fit, trials).add_prefix("policy_")
    trials.insert(trials.columns.get_loc("reward"), "forced", given)
    return trials.astype({"choice": int}).join(policy)


def _arms(choices: str | Sequence[int | str | None], arms: int) -> list[int | None]:
    """The arm on each trial, or None where the model chooses."""
    if isinstance(choices, str):
        choices = "".join(choices.replace(",", " ").split())
    if not len(choices):
        raise ValueError('The probe has no trials. Give some choices, such as "RRLL".')
    keys = [choice.upper() if isinstance(choice, str) else choice for choice in choices]
    unknown = sorted({key for key in keys if isinstance(key, str)} - set(KEYS))
    if unknown:
        raise ValueError(f"Choices are R, L, a digit or ?, not {unknown}.")
    chosen = [KEYS[key] if isinstance(key, str) else key for key in keys]
    for arm in chosen:
        if arm is not None and arm not in range(arms):
            raise ValueError(f"The choice {arm} is not an arm from 0 to {arms - 1}. R is arm 0, and L is arm 1.")
    return chosen


def _check_rewarded(rewarded: Collection[int], trials: int) -> None:
    is_list = isinstance(rewarded, Collection) and not isinstance(rewarded, str)
    if (
        not is_list
        or any(isinstance(trial, bool | np.bool_) or trial not in range(1, trials + 1) for trial in rewarded)
        or len(set(rewarded)) < len(rewarded)
    ):
        raise ValueError(
            f"The rewarded trials must be a list of different trial numbers from 1 to {trials}, unlike {rewarded!r}. "
            "[1, 3] means that the first and the third trial pay. It is not a 0 or 1 for each trial."
        )


def _one_player_each(fit: Agents) -> pd.DataFrame:
    """A subject for each parameter set, with the columns that lead to that set."""
    labels = fit.parameters.index
    if isinstance(fit.by, tuple):
        raise ValueError(f"Choose one {' and '.join(fit.by)} to probe, as in fit.only({labels.tolist()[0]!r}).")
    return pd.DataFrame({"subject": labels, fit.by or "subject": labels})
