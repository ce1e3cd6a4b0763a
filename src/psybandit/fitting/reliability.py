"""Split-half reliability: how far would people's fitted parameters agree if they did the task again?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import stats

from ..data.trials import encode, refuse_unused_first_arm, scored, time_order
from ..engine.encoding import encode_for
from ..engine.execution import Engine
from ..engine.identity import describe
from ..models.base import Model
from ..models.inputs import keywords
from ..runtime.parallel import worker_count
from ..runtime.store import Store, Work, check_rescored, obtain
from . import joint_halves
from .fits import fit, log_likelihoods

HALVED_APART = ["subject", "session", "condition", "cue", "no_feedback"]
DESIGN_COLUMNS = {"cue", "offered_0", "forced", "no_feedback"}
UNEQUAL = 1.25  # the ratio of the 90th to the 10th percentile of people's numbers of trials
FEWEST = 4  # people, for a correlation with an interval

Halves = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class SplitHalf:
    """The result of `split_half`. Everything is on the fitted scale.

    `reliability` describes the estimates that `fit` gives. The attributes come from the joint model, and are None
    without it.

    Attributes:
        latent: By parameter, the correlation `r` of people's *true* values in the two halves, and its
            `spearman_brown` extension. This says how stable the trait is. It leaves out estimation noise, so it is
            not the reliability of anyone's estimate, and it can be near 1 where that is poor.
        first, second: Each person's parameters in each half, shrunk towards each other by the joint model.
        converged: Whether the joint model did.
    """

    _separate_fits: Callable[[], Halves] = field(repr=False)
    latent: pd.DataFrame | None = None
    first: pd.DataFrame | None = None
    second: pd.DataFrame | None = None
    converged: bool | None = None

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """By parameter, for people who are each fitted alone. The halves are fitted when this is first read.

        `r` is the correlation between the halves' estimates. `spearman_brown` extends it to the whole task, with a
        95% interval (`low`, `high`): that is the reliability, and it can be negative. `latent_r` is `r` of `latent`.
        If people did unequal numbers of trials, that number is held fixed.
        """
        first, second = self._separate_fits()
        table = pd.DataFrame({name: _reliability(first[name], second[name]) for name in first}).T
        return table if self.latent is None else table.assign(latent_r=self.latent["r"])


def halves(trials: pd.DataFrame) -> Halves:
    """The earlier and the later half of each subject's answered `trials`. People with only one are left out.

    Each session, condition and cue is halved apart, and so are the trials without feedback, so that both halves hold
    all of them.
    """
    ordered = trials.iloc[time_order(trials)].dropna(subset="choice")
    early, late = _early_and_late(ordered)
    return ordered[early], ordered[late]


def split_half(
    model: Model,
    trials: pd.DataFrame,
    *,
    joint: bool = True,
    arms: int | None = None,
    store: Store | None = None,
    workers: int | None = None,
) -> SplitHalf:
    """The reliability of each parameter's estimates, and beside it the stability of its true values.

    For the first, each person is fitted alone to their earlier choices and to their later ones. The model learns from
    all trials both times, as the person did, and only the scoring is halved. The second comes from one joint model of
    both halves (Waltmann et al. 2022).

    Args:
        model: Any model but a network.
        trials: A trials table.
        joint: Whether to fit the joint model, which is the slower part.
        arms: The number of arms, if nobody chose some of them.
        store: Where to keep the fits.
        workers: The number of cores to use. It changes no result.
    """
    data = encode(trials, arms=arms)
    if arms is None:
        refuse_unused_first_arm(data, trials)
    if model.network:
        raise ValueError(f"{model.name} is a network, so it has no parameters for each person.")
    # A model that treats forced trials differently would mistake the unscored half for them.
    knows_forced = any("forced" in keywords(step) for step in (model.initial_state, model.logits, model.update))
    split = halves if knows_forced else _scored_halves
    separate_fits = partial(_fit_apart, model, split(trials), data.arms, store, workers)
    if not joint:
        return SplitHalf(separate_fits)

    # On plain trials the joint model restarts learning at the second half. A richer design needs what came before.
    both = halves(trials) if DESIGN_COLUMNS.isdisjoint(trials) else split(trials)
    return SplitHalf(separate_fits, *_fit_jointly(model, both, data.arms, store, workers))


def spearman_brown(r: np.ndarray) -> np.ndarray:
    """The correlation of two whole tasks, from that of two halves. A negative one is extended as its size would be."""
    return 2 * r / (1 + np.abs(r))


def _early_and_late(ordered: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    parts = ordered.groupby(list(ordered.filter(HALVED_APART)), dropna=False)["choice"]
    size = parts.transform("size").to_numpy()
    early = parts.cumcount().to_numpy() < size // 2
    return early, ~early & (size > 1)


def _scored_halves(trials: pd.DataFrame) -> Halves:
    """Two copies of `trials`. In each, one half of the free choices is scored, and the rest only teach."""
    ordered = trials.iloc[time_order(trials)]
    free = scored(ordered)
    early, late = np.zeros((2, len(ordered)), bool)
    early[free], late[free] = _early_and_late(ordered[free])
    if not early.any():
        raise ValueError("Nobody has two free choices in one session, condition and cue, so there are no halves.")
    has_both = ordered["subject"].isin(ordered["subject"][early].unique()).to_numpy()
    return ordered.assign(forced=~early)[has_both], ordered.assign(forced=~late)[has_both]


def _fit_apart(model: Model, both: Halves, arms: int, store: Store | None, workers: int | None) -> Halves:
    """Each half's estimates, without those that the choices cannot determine."""
    estimates = []
    for half in both:
        fitted = fit(model, half, by="subject", arms=arms, store=store, workers=workers)
        counts = pd.Series(scored(half)).groupby(half["subject"].astype(str).to_numpy()).sum()
        estimates.append(_given_trial_counts(fitted.theta.mask(fitted.flat), counts))
    return estimates[0], estimates[1]


def _given_trial_counts(estimates: pd.DataFrame, counts: pd.Series) -> pd.DataFrame:
    """Where people did unequal numbers of trials, the estimates less what that number predicts of them.

    The prior pulls harder on somebody with few trials. It does so in both halves, which would pass for reliability.
    """
    few, many = counts.quantile([0.1, 0.9])
    if many <= UNEQUAL * few:
        return estimates
    log_count = np.log1p(counts[estimates.index])
    slopes = {name: column.cov(log_count) / log_count[column.notna()].var() for name, column in estimates.items()}
    return estimates - np.outer(log_count, np.nan_to_num(list(slopes.values())))


def _reliability(first: pd.Series, second: pd.Series) -> pd.Series:
    pair = pd.concat([first, second], axis=1).dropna()
    result = pd.Series(np.nan, ["r", "spearman_brown", "low", "high"])
    if len(pair) >= FEWEST and (pair.nunique() > 1).all():
        pearson = stats.pearsonr(*pair.to_numpy().T)
        result[:] = [pearson.statistic, *spearman_brown(np.array([pearson.statistic, *pearson.confidence_interval()]))]
    return result


def _fit_jointly(
    model: Model, both: Halves, arms: int, store: Store | None, workers: int | None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, bool]:
    """The attributes of a `SplitHalf`."""
    people = pd.Index(both[0]["subject"].astype(str).unique(), name="subject").sort_values()
    names = model.space(arms).names
    if len(people) <= 2 * len(names):
        raise ValueError(
            f"A joint model of {2 * len(names)} parameters needs more people than that, not {len(people)}."
        )
    as_subjects = [half.assign(subject=f"{k} " + half["subject"].astype(str)) for k, half in enumerate(both)]
    data = encode_for(model, pd.concat(as_subjects), arms)
    key = {"kind": "halves", "data": data.fingerprint(), "model": describe(model, arms, data)}
    work = Work(key, joint_halves.estimate, lambda: [(model, data, worker_count(workers))], 1)
    record = obtain(work, store)
    if store:
        engine = Engine(model, data, np.arange(len(data.subjects)))
        check_rescored(work, record["log_likelihood"], log_likelihoods(engine, record["theta"]))

    r = joint_halves.correlation(record["covariance"]).diagonal(len(names))
    latent = pd.DataFrame({"r": r, "spearman_brown": spearman_brown(r)}, names)
    first, second = (pd.DataFrame(theta, people, names) for theta in np.split(record["theta"], 2))
    return latent, first, second, record["converged"].item()
