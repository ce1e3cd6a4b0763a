"""A report's results in words. The notebook decides each verdict, and these functions only put it in a sentence."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..data.listing import first_few
from ..data.reading.study import Study
from ..engine.agents import Agents
from ..fitting.sampling.posterior import Posterior

SMALLEST_P = 0.001  # that is written out
SMALL_EFFECT = 0.1  # below which an effect gets a third decimal
CLEAR_WIN = 0.95  # a protected exceedance probability
LONGER_RUN = 5  # times the iterations, which is the advice after a sampler has not converged
DESIGN_FEATURES = {
    "cue": "cues",
    "offered_0": "changing offers",
    "forced": "forced trials",
    "no_feedback": "trials without feedback",
    "forgone": "forgone outcomes",
}


def p_value(p: float) -> str:
    """To three decimals."""
    return f"<{SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few `names`, up to `most`, and how many more there are."""
    return first_few(map(str, names), most)


def scales(fit: Agents) -> pd.DataFrame:
    """By parameter: the `scale` on which it is fitted, whether it `rises` along that scale, and its prior there."""
    space = fit.model.space(fit.arms)
    bounds = np.isfinite(space.low).astype(int) + np.isfinite(space.high)
    columns = {
        "scale": np.array(["natural", "log", "logit"])[bounds],
        "rises": space.slope(np.zeros(space.size)) > 0,
        "prior_mean": space.prior_mean,
        "prior_sd": space.prior_sd,
    }
    return pd.DataFrame(columns, space.names)


def reading(study: Study) -> str:
    """The size and design of a `study`, and which column was taken for what."""
    trials = study.trials
    design = [f"{len(trials.attrs['arms'])} arms"]
    design += [f"{trials[column].nunique()} {column}s" for column in ("session", "condition") if column in trials]
    design += [words for column, words in DESIGN_FEATURES.items() if column in trials]
    sentences = [
        f"People: {study.reading['People']}.",
        f"Task: {', '.join(design)}.",
        f"Columns: {study.reading['Columns used']}.",
    ]
    if study.group.notna().any():
        sizes = study.group.value_counts(sort=False)
        sentences.append(f"Groups: {some(f'{name} ({size:,})' for name, size in sizes.items())}.")
    if len(study.unmatched):
        sentences.append(f"IDs that are in only one file, or repeated: {len(study.unmatched):,}.")
    return " ".join(sentences)


def best_model(best: str | None, comparison: pd.DataFrame, gain: float) -> str:
    """Which model won, and how clearly.

    Args:
        best: The best model of learning, or None if none beats guessing.
        comparison: A row for each model and for guessing. After HBI it has their `frequency` and `pxp`.
        gain: By how much the best model beats guessing, in nats a trial.
    """
    if best is None:
        return "No model of learning beats guessing by an amount that matters, so none is named or interpreted."
    advantage = f"It beats guessing by {gain:.3f} nats a trial."
    if "frequency" not in comparison:
        return f"The best model by summed evidence is {best}. {advantage}"
    share = comparison["frequency"]
    if share.idxmax() != best:
        return (
            f"Guessing is commonest ({share['guessing']:.0%} of people). "
            f"The best model of learning is {best} ({share[best]:.0%}). {advantage}"
        )
    pxp = comparison["pxp"][best]
    doubt = "" if pxp > CLEAR_WIN else ", which is not a clear win"
    return (
        f"The best model is {best}. It accounts for {share[best]:.0%} of people, and is the commonest with "
        f"probability {pxp:.2f}{doubt}. {advantage}"
    )


def flagged(of_choices: pd.Series, of_fits: pd.Series, people: int) -> str:
    """How many people were flagged, and why.

    Args:
        of_choices: The flags on people's choices, as text, indexed by subject. A person can have several.
        of_fits: Likewise, the flags on their fits.
        people: How many people there are.
    """
    sentences = [
        f"The {what} of {flags.index.nunique():,} of {people:,} people: {_counted(flags)}."
        for what, flags in {"choices": of_choices, "fits": of_fits}.items()
        if len(flags)
    ]
    return " ".join(sentences) or "Nobody."


def predictive_check(best: str, checks: pd.DataFrame, schedule_is_estimated: bool) -> str:
    """Whether a model behaves as the people did.

    Args:
        best: The model's name.
        checks: By index of behaviour, its `observed` and `simulated` mean, and whether it is `missed`.
        schedule_is_estimated: Whether the model played under a reward schedule that was estimated from the data.
    """
    if not checks["missed"].any():
        return f"Choosing for itself, {best} matches people's means of {', '.join(checks.dropna().index)}."
    misses = [
        f"{row.Index} ({row.simulated:.2f} against {row.observed:.2f} observed)"
        for row in checks[checks["missed"]].itertuples()
    ]
    doubt = " The reward schedule had to be estimated, which can itself cause a miss." if schedule_is_estimated else ""
    return f"Choosing for itself, {best} misses {', '.join(misses)}.{doubt}"


def network_gap(network: str, rival: str, gap: pd.Series, people: int, *, is_large: bool, is_sure: bool) -> str:
    """Whether a network finds structure that the cognitive models miss.

    Args:
        network: The best network's name.
        rival: That of the best of the other predictors.
        gap: The network's advantage in nats a trial: its `mean`, `low` and `high`.
        people: How many were scored.
        is_large: Whether the advantage is of a size that matters.
        is_sure: Whether its interval lies above 0.
    """
    if not is_large:
        verdict = "No network finds more that matters"
    elif is_sure:
        verdict = "The cognitive models miss structure"
    else:
        verdict = "It is not clear whether the cognitive models miss structure"
    is_better = gap["mean"] > 0
    low, high = sorted(gap[["low", "high"]] * (1 if is_better else -1))
    return (
        f"{verdict}. In {people:,} unseen people, the {network} network predicts "
        f"{'better' if is_better else 'worse'} than {rival}, "
        f"by {abs(gap['mean']):.3f} nats a trial ({low:z.3f} to {high:z.3f})."
    )


def trust(checks: pd.DataFrame, verdicts: pd.Series) -> str:
    """The parameters under each verdict, with the lowest check of each.

    Args:
        checks: A row for each parameter, and a column for each check.
        verdicts: By parameter.
    """
    grounds = {name: f" ({row.idxmin()} {row.min():z.2f})" for name, row in checks.dropna(how="all").iterrows()}
    best_first = verdicts[checks.min(axis=1).astype(float).sort_values(ascending=False).index]
    sentences = []
    for verdict, members in best_first.groupby(best_first, sort=False):
        names = ", ".join(name + grounds.get(name, "") for name in members.index)
        sentences.append(f"{str(verdict).capitalize()}: {names}.")
    return " ".join(sentences)


def model_recovery(named: Mapping[str, str]) -> str:
    """`named` gives, for each model that was simulated, the one that model selection took it for."""
    mistakes = [f" {true} is taken for {found}." for true, found in named.items() if true != found]
    right = f"{len(named) - len(mistakes)} of {len(named)} simulated studies"
    return f"Over all the simulated people, model selection names the true model in {right}.{''.join(mistakes)}"


def classifier(result: pd.Series, permutations: int) -> str:
    """The `result` is the summary from `stats.classify`, and `permutations` the number of shuffles in its test."""
    return (
        f"{result['accuracy']:.0%} are labelled correctly (95% interval {result['low']:.0%} to {result['high']:.0%}). "
        f"Balanced accuracy is {result['balanced']:.0%} against a chance level of {result['chance']:.0%}, "
        f"with p = {result['p']:.3f} from {permutations} permutations."
    )


def mediation(names: list[str], indirect: pd.Series, parameters: pd.DataFrame) -> str:
    """The indirect path of a mediation.

    Args:
        names: The predictor, the mediator and the outcome.
        indirect: Its `estimate`, `low` and `high`.
        parameters: As in `finding`.
    """
    size = "{estimate:+.2f} ({low:+.2f} to {high:+.2f})".format(**indirect)
    return f"{' → '.join(names)}: the indirect path is {size}." + "".join(_trust_in(name, parameters) for name in names)


def finding(test: Mapping[str, Any], parameters: pd.DataFrame) -> str:
    """One result as a sentence, with its direction, size and interval.

    Args:
        test: The `measure`, the `contrast` in words, the `effect` with its `unit`, `low` and `high`, and `q`.
        parameters: The result of `scales`, with each parameter's `verdict`. Other measures are not in it.
    """
    measure = test["measure"]
    rises = parameters["rises"].get(measure, True)
    direction = "higher" if (test["effect"] > 0) == rises else "lower"
    decimals = 3 if abs(test["effect"]) < SMALL_EFFECT else 2
    effect, low, high = (f"{test[name]:+.{decimals}f}" for name in ("effect", "low", "high"))
    q = f"q < {SMALLEST_P}" if test["q"] < SMALLEST_P else f"q = {test['q']:.3f}"
    size = f"{effect} {test['unit']} ({low} to {high}), {q}"
    return f"{measure} is {direction} {test['contrast']}: {size}.{_trust_in(measure, parameters)}"


def family(tests: pd.DataFrame, fdr: float) -> str:
    """How many `tests` the false discovery rate `fdr` was controlled over."""
    return f"The false discovery rate is held to {fdr * 100:g}% over {tests['p'].count():,} tests."


def convergence(posteriors: Iterable[Posterior], tests: pd.DataFrame | None = None) -> str:
    """A caution if the sampler did not converge. Otherwise it is empty.

    Args:
        posteriors: The hierarchical models that were sampled.
        tests: Score tests on them. Some sample again, and the column `converged` says how that went.
    """
    failed = [each for each in posteriors if each.failure]
    if not failed:
        provisional = tests["converged"].eq(False).sum() if tests is not None and "converged" in tests else 0
        caution = f"Caution: the sampler had not converged for {provisional} of the tests. Raise -p limit."
        return caution if provisional else ""
    quantities = pd.concat([table for each in failed for table in (each.effects, each.spread, each.correlations)])
    iterations = max(each.iterations for each in failed)
    return (
        f"Caution: results for parameters are provisional. After {iterations:,} iterations the sampler had not "
        f"converged (lowest ESS {quantities['ess'].min():.0f}, highest R-hat {quantities['rhat'].max():.3f}). "
        f"Run again with -p limit {LONGER_RUN * iterations}."
    )


def _counted(flags: pd.Series) -> str:
    return some((f"{flag} ({number:,})" for flag, number in flags.value_counts().items()), most=3)


def _trust_in(name: str, parameters: pd.DataFrame) -> str:
    return f" Trust in {name}: {parameters['verdict'][name]}." if name in parameters.index else ""
