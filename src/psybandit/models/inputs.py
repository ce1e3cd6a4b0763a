"""The further inputs that a model's functions can name, as keyword-only arguments."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..runtime.backend import tf

BEFORE_CHOICE = ("offered", "forced")
AFTER_CHOICE = ("feedback", "forgone", "forgone_arm")
NOT_ON_OFFER = -1e30  # a logit; it is finite so that 0 times it is 0
# Columns of a trials table that give away the choice, its outcome or the schedule.
GIVEAWAYS = re.compile(r"(file_)?(choice|reward|forgone)|no_feedback|better|p_\d+|.*_if(_\d+)?")


class Columns(NamedTuple):
    """The columns of the trials table that a model names."""

    shown: tuple[str, ...]  # known before the choice
    outcomes: tuple[str, ...]  # known only after it
    optional: frozenset[str]  # the model has a default for these
    levels: Mapping[str, Sequence[str]]  # columns of labels, which the model gets one-hot


def keywords(function: Callable[..., Any]) -> dict[str, bool]:
    """A function's keyword-only arguments, and whether each has a default."""
    arguments = inspect.signature(function).parameters.values()
    return {each.name: each.default is not each.empty for each in arguments if each.kind == each.KEYWORD_ONLY}


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    """Whether a function has `**keywords`, by which it gets the columns that its model's settings name."""
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(function).parameters.values())


def refuse_outcome(name: str, user: str) -> None:
    """Refuse an input that `user`, a function or model, would see before the choice that it gives away."""
    if name in AFTER_CHOICE or GIVEAWAYS.fullmatch(name):
        raise ValueError(
            f"{user} names {name!r}, which a person does not know before choosing, so the model would look ahead. "
            "Only `update` and `regressors` may name it."
        )


def named_columns(before: Sequence[Callable[..., Any]], after: Sequence[Callable[..., Any]]) -> Columns:
    """The columns named by the functions that run `before` the choice, and by those that run `after` it."""
    for function in before:
        for name in keywords(function):
            refuse_outcome(name, function.__qualname__)
    early, late = (_column_arguments(functions) for functions in (before, after))
    required = {name for name, has_default in early + late if not has_default}
    shown = tuple(dict(early))
    outcomes = tuple(name for name in dict(late) if name not in shown)
    return Columns(shown, outcomes, frozenset(shown + outcomes) - required, {})


def on_offer(new: tf.Tensor, old: tf.Tensor, offered: tf.Tensor | None) -> tf.Tensor:
    """`new` for the arms on offer, and `old` for the rest. `offered` is None if all are."""
    return new if offered is None else tf.where(offered > 0, new, tf.convert_to_tensor(old, new.dtype))


def mask_logits(logits: tf.Tensor, offered: tf.Tensor | None) -> tf.Tensor:
    """`logits` in which the arms that are not on offer have no chance."""
    return on_offer(logits, NOT_ON_OFFER, offered)


def last_choice(choice: tf.Tensor, previous: tf.Tensor, offered: tf.Tensor | None) -> tf.Tensor:
    """1 for each arm that was chosen when it was last on offer."""
    return on_offer(choice, previous, offered)


def _column_arguments(functions: Sequence[Callable[..., Any]]) -> list[tuple[str, bool]]:
    arguments = [argument for function in functions for argument in keywords(function).items()]
    return [(name, has_default) for name, has_default in arguments if name not in BEFORE_CHOICE + AFTER_CHOICE]
