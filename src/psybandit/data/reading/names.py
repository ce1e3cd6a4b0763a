"""Which column plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal

from ...errors import InputError

Name = str | Literal[False] | None  # None finds a usual name, and False says that there is no such column


def _numbered(*stems: str) -> set[str]:
    return {stem + end for stem in stems for end in ("", "id", "idx", "index", "n", "no", "nr", "num", "number")}


# For each role, the usual names, and then those that count only where none of the usual ones is present.
USUAL = {
    "subject": (
        _numbered("subject", "subj", "sub", "participant", "person", "patient") | {"pid", "ppid", "sid"},
        _numbered("pp", "ppt", "user", "worker", "record", "subjectcode", "participantcode") | {"id", "prolificpid"},
    ),
    "choice": (
        {"choice", "choices", "chosen", "action", "arm", "chosenarm", "armchosen", "chosenoption"},
        {"response", "resp", "key", "keypress", "button", "option", "deck", "bandit", "selection", "selected"},
    ),
    "reward": (
        {"reward", "rewards", "rewarded", "outcome", "outcomes", "payoff"},
        {"points", "feedback", "rew", "win", "won", "gain", "payout", "result"},
    ),
    "block": (_numbered("block"), _numbered("run", "game")),
    "trial": (_numbered("trial") | {"trials", "trialinblock"}, {"t", "trialsthisn"}),
    "group": ({"group", "diagnosis"}, {"diag", "dx"}),
    "session": (_numbered("session", "visit"), {"sess", "ses", "timepoint"}),
    "condition": (set(), set()),
}
CONDITIONS = {"condition", "cond", "context", "pair"}  # these mean too many things to be used unasked


def key(name: object) -> str:
    """A name without its letter case, spaces or punctuation, or the mark that tells twins apart."""
    return re.sub(r" #\d+$|[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def known(named: Iterable[Name]) -> set[str]:
    """The keys by which a header is recognised."""
    return {name for tiers in USUAL.values() for tier in tiers for name in tier} | {key(name) for name in named if name}


def find(name: str, columns: Iterable[str]) -> list[str]:
    """The column of exactly this name, or else those that differ only in case or punctuation."""
    columns = list(columns)
    return [name] if name in columns else [column for column in columns if key(column) == key(name)]


def one(name: str, columns: Iterable[str], purpose: str) -> str:
    columns = list(columns)
    if len(found := find(name, columns)) != 1:
        problem = f"{found} all match" if found else "There is no column"
        raise InputError(f"{problem} {name!r}, which was named for {purpose}. The columns are {columns}.")
    return found[0]


def assign(columns: list[str], named: Mapping[str, Name], required: Iterable[str]) -> dict[str, str]:
    """The column for each role of `named` that has one."""
    roles = {role: one(name, columns, f"the {role}") for role, name in named.items() if name}
    if len(set(roles.values())) < len(roles):
        raise InputError(f"One column is named for two roles: {roles}.")
    free, problems = [column for column in columns if column not in roles.values()], []
    for role in (role for role in named if role not in roles):
        tiers = ([column for column in free if key(column) in tier] for tier in USUAL[role] if named[role] is None)
        candidates = next(filter(None, tiers), [])
        how = f"Name it with --{role} COLUMN ({role}= in Python)."
        if len(candidates) == 1:
            roles[role] = candidates[0]
        elif candidates:
            problems.append(f"{' and '.join(map(repr, candidates))} could each be the {role}. {how}")
        elif role in required:
            problems.append(f"No column is clearly the {role}. {how}")
    if problems:
        raise InputError(f"{' '.join(problems)} The columns are {columns}.")
    return {role: roles[role] for role in named if role in roles}
