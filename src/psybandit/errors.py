"""Failures that a user can act on. The command line prints these without a traceback."""

from collections.abc import Mapping, Sequence


class PsybanditError(Exception):
    """The base of the errors below."""


class DataUnavailable(PsybanditError):
    """The published data cannot be had. This is the one failure on which the runner simulates instead."""


class CorruptData(PsybanditError):
    """A file is there, but is not the published one."""


class StoreError(PsybanditError):
    """A stored fit is needed and missing, or cannot be trusted."""


class RunError(PsybanditError):
    """The notebooks cannot be run as asked, or one of them failed."""


class InputError(PsybanditError, ValueError):
    """A user's file cannot be read, or could be read in more than one way."""


class Question(InputError):
    """A file could mean more than one thing. Each of `answers` holds keywords that say which, likeliest first."""

    def __init__(self, message: str, answers: Sequence[Mapping[str, object]] = ()) -> None:
        super().__init__(message)
        self.answers = [dict(answer) for answer in answers]
