"""Which column plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal

from ...errors import InputError

Name = str | Literal[False] | None  # None finds a usual name, and False says that there is no such column


def _numbered(*stems: str) -> set[str]:
    return {stem + end for stem in stems for end in ("", "id", "idx", "index", "n", "no", "nr", "num", "number")}


# For each role, tiers of usual names. A tier counts only where no name of an earlier one is present.
USUAL: dict[str, tuple[set[str], ...]] = {
    "subject": (
        _numbered("subject", "subj", "sub", "participant", "person", "patient") | {"pid", "ppid", "sid"},
        _numbered("pp", "ppt", "user", "worker", "record", "subjectcode", "participantcode") | {"id", "prolificpid"},
        {"animal", "animalid", "mouse", "mouseid", "rat", "ratid"},
    ),
    "choice": (
        {"choice", "choices", "chosen", "action", "arm", "chosenarm", "armchosen", "chosenoption"},
        {"response", "resp", "key", "keypress", "button", "option", "deck", "bandit", "selection", "selected"},
        {"keypressed", "buttonpressed"},
    ),
    "reward": (
        {"reward", "rewards", "rewarded", "outcome", "outcomes", "payoff"},
        {"points", "feedback", "rew", "win", "won", "gain", "payout", "result"},
    ),
    "block": (_numbered("block"), _numbered("run", "game")),
    "trial": (_numbered("trial") | {"trials", "trialinblock"}, {"t", "trialsthisn"}),
    "group": ({"group", "diagnosis"}, {"diag", "dx"}),
    "session": (_numbered("session", "visit"), {"sess", "ses", "timepoint"}),
    "condition": (),  # its usual names mean too many things to be used unasked
}


def key(name: object) -> str:
    """A name without its letter case, spaces or punctuation, or the mark that tells twins apart."""
    return re.sub(r" #\d+$|[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def usual(*roles: str) -> set[str]:
    """The keys of all the usual names for these roles."""
    return {name for role in roles for tier in USUAL[role] for name in tier}


def words(name: str) -> set[str]:
    """The words of a name such as `leftStim_2`, in lower case."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def find(name: str, columns: Iterable[str]) -> list[str]:
    """The column of exactly this name, or else those that differ only in case or punctuation."""
    columns = list(columns)
    return [name] if name in columns else [column for column in columns if key(column) == key(name)]


def one(name: str, columns: Iterable[str], purpose: str) -> str:
    """The one column that `name` means. `purpose` says what it was named for, in case there is none."""
    columns = list(columns)
    found = find(name, columns)
    if len(found) != 1:
        problem = f"{found} all match" if found else "There is no column"
        raise InputError(f"{problem} {name!r}, which was named for {purpose}. The columns are {columns}.")
    return found[0]


def candidates(role: str, columns: Iterable[str]) -> list[str]:
    """The columns in the first tier of usual names that has any."""
    columns = list(columns)
    tiers = ([column for column in columns if key(column) in tier] for tier in USUAL[role])
    return next(filter(None, tiers), [])


def assign(columns: list[str], named: Mapping[str, Name], required: Iterable[str]) -> dict[str, str]:
    """The column for each role of `named` that has one."""
    roles = {role: one(name, columns, f"the {role}") for role, name in named.items() if name}
    if len(set(roles.values())) < len(roles):
        raise InputError(f"One column is named for two roles: {roles}.")
    free = [column for column in columns if column not in roles.values()]
    problems = []
    for role in [role for role in named if role not in roles]:
        found = candidates(role, free) if named[role] is None else []
        how = f"Name it with --{role} COLUMN ({role}= in Python)."
        if len(found) == 1:
            roles[role] = found[0]
        elif found:
            problems.append(f"{' and '.join(map(repr, found))} could each be the {role}. {how}")
        elif role in required:
            problems.append(f"No column is clearly the {role}. {how}")
    if problems:
        raise InputError(f"{' '.join(problems)} The columns are {columns}.")
    return {role: roles[role] for role in named if role in roles}
