"""The `psybandit` command."""

import argparse
import ast
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import PsybanditError
from .running import paths

ROLES = {
    "subject": "the person's ID",
    "choice": "the arm chosen",
    "reward": "what it paid",
    "block": 'a block of trials ("none" ignores a column that has a usual name, here and below)',
    "trial": "the trial's number",
    "group": "a label for each person, in either file",
    "session": "a repeated visit",
    "condition": "conditions that are learnt separately",
}
LISTS = {
    "covariates": ("COLUMN", "to control for, from either file"),
    "schedule": ("COLUMN", "each arm's chance of paying, or mean points, in the arms' order"),
    "missed": ("LABEL", "choices that stand for no answer, as in --missed=-1"),
    "arms": ("LABEL", "the arms' labels, in order"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        if getattr(options, "scheduler", None):
            _use_scheduler(options.scheduler)
        options.action(options)
    except (PsybanditError, OSError) as error:
        print(f"psybandit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(
            "\npsybandit: interrupted. Finished folds are kept, and the same command resumes.",
            file=sys.stderr,
        )
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("psybandit", description="How people learn in bandit tasks.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="execute the notebooks", allow_abbrev=False)
    run.set_defaults(action=_run, refit="none")
    run.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="such as 04_cross_validation (default: all)")
    run.add_argument("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    run.add_argument(
        "--data",
        choices=("auto", "published", "simulated"),
        default="auto",
        help="auto (the default) simulates if the published data cannot be had",
    )
    refit = run.add_mutually_exclusive_group()
    refit.add_argument("--refit", action="store_const", const="fits", help="recompute the fits, but not the sweeps")
    refit.add_argument("--refit-all", dest="refit", action="store_const", const="all", help="and the sweeps too")

    analyse = commands.add_parser("analyse", aliases=["analyze"], help="report on your own study", allow_abbrev=False)
    analyse.set_defaults(action=_analyse)
    analyse.add_argument("file", type=Path, metavar="FILE", help="a row per trial, or a folder with a file per person")
    analyse.add_argument("--symptoms", type=Path, metavar="FILE", help="a row per person, and a column per score")
    analyse.add_argument("--out", type=Path, metavar="DIR", help="default: results/NAME_OF_FILE")
    for role, meaning in ROLES.items():
        analyse.add_argument(f"--{role}", type=_column, metavar="COLUMN", help=meaning)
    analyse.add_argument("--reset", action=argparse.BooleanOptionalAction, help="whether learning restarts at a block")
    for name, (value, meaning) in LISTS.items():
        analyse.add_argument(f"--{name}", nargs="+", action="extend", default=[], metavar=value, help=meaning)
    analyse.add_argument(
        "--mediate", nargs=3, default=[], metavar=("X", "M", "Y"), help="test whether X acts on Y by M"
    )

    for command in (run, analyse):
        one_pair: dict[str, Any] = dict(nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
        command.add_argument("-p", "--parameter", **one_pair, help="set a variable in the parameters cell")
        command.add_argument("--scheduler", metavar="ADDRESS", help="send folds and restarts to this Dask scheduler")

    publish = commands.add_parser("publish", help="refresh the committed notebooks, figures, tables and fits")
    publish.set_defaults(action=_publish)
    return parser


def _run(options: argparse.Namespace) -> None:
    from .compendium.runner import run  # here, so that --help is instant

    parameters = {name: _literal(value) for name, value in options.parameter}
    folder = run(options.notebooks, out=options.out, data=options.data, refit=options.refit, parameters=parameters)
    print(f"Open {folder / 'index.html'}")


def _analyse(options: argparse.Namespace) -> None:
    from .running.analyse import analyse

    columns = {name: getattr(options, name) for name in (*ROLES, "reset", *LISTS)}
    for name in ("covariates", "schedule"):
        columns[name] = [part for value in columns[name] for part in value.split(",") if part]
    settings = {"mediate": options.mediate} | {name: _literal(value) for name, value in options.parameter}
    out = options.out or Path("results", options.file.resolve().stem)
    print(f"Open {analyse(options.file, options.symptoms, out, columns, settings)}")


def _use_scheduler(address: str) -> None:
    from .runtime.parallel import SCHEDULER, connect

    connect(address).close()  # so that a wrong address fails now
    os.environ[SCHEDULER] = address


def _column(name: str) -> str | bool:
    return False if name == "none" else name


def _publish(_: argparse.Namespace) -> None:
    from .compendium.publish import publish

    publish(paths.RESULTS)
    print("Refreshed notebooks, figures, data/tables and data/fits.")


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
