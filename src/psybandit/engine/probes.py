"""A model that is told its choices and rewards (off-policy), and may then go on by itself."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from .agents import Agents
from .prediction import predict
from .simulation import play

KEYS = {"R": 0, "L": 1, "?": None} | {str(arm): arm for arm in range(10)}


def probe(
    fit: Agents, choices: str | Sequence[int | None], rewarded: Collection[int] = (), pays: tuple[float, float] = (0, 1)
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
    if isinstance(choices, str):
        choices = _parse(choices)
    trial = np.arange(1, len(choices) + 1)
    outside = sorted(set(rewarded) - set(trial.tolist()))
    if outside:
        raise ValueError(f"Rewarded trials must be from 1 to {len(trial)}, unlike {outside}.")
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
        trials["choice"] = play(fit, trials.assign(**same_for_every_arm), seed=0, greedy=True)["choice"]
    policy = predict(fit, trials).add_prefix("policy_")
    trials.insert(trials.columns.get_loc("reward"), "forced", given)
    return trials.astype({"choice": int}).join(policy)


def _parse(text: str) -> list[int | None]:
    keys = "".join(text.upper().replace(",", " ").split())
    unknown = sorted(set(keys) - set(KEYS))
    if unknown:
        raise ValueError(f"Choices are R, L, a digit or ?, not {unknown}.")
    return [KEYS[key] for key in keys]


def _one_player_each(fit: Agents) -> pd.DataFrame:
    """A subject for each parameter set, with the columns that lead to that set."""
    labels = fit.parameters.index
    if not isinstance(fit.by, tuple):
        return pd.DataFrame({"subject": labels, fit.by or "subject": labels})
    raise ValueError(f"Choose one {' and '.join(fit.by)} to probe, as in fit.only({labels.tolist()[0]!r}).")
