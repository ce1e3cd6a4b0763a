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
from .running.options import ANALYSIS, COMMA_SEPARATED, READING, Groups


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default those of the process, and return its exit status."""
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
    analyse.add_argument("file", type=Path, metavar="FILE", help="a row per trial, or a folder of such files")
    analyse.add_argument("--symptoms", type=Path, metavar="FILE", help="a row per person, and a column per score")
    analyse.add_argument("--out", type=Path, metavar="DIR", help="default: results/NAME_OF_FILE")
    for title, options in (READING | ANALYSIS).items():
        group = analyse.add_argument_group(title)
        for name, keywords in options.items():
            group.add_argument(f"--{name.replace('_', '-')}", **keywords)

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

    settings = _given(options, ANALYSIS) | {name: _literal(value) for name, value in options.parameter}
    out = options.out or Path("results", options.file.resolve().stem)
    print(f"Open {analyse(options.file, options.symptoms, out, _given(options, READING), settings)}")


def _given(options: argparse.Namespace, groups: Groups) -> dict[str, Any]:
    """The options of these groups that were given. The others keep the notebook's defaults."""
    values = {name: getattr(options, name) for group in groups.values() for name in group}
    for name in COMMA_SEPARATED & values.keys():
        if values[name] is not None:
            values[name] = [part for value in values[name] for part in value.split(",") if part]
    return {name: value for name, value in values.items() if value is not None}


def _use_scheduler(address: str) -> None:
    from .runtime.parallel import SCHEDULER, connect

    connect(address).close()  # so that a wrong address fails now
    os.environ[SCHEDULER] = address


def _publish(_: argparse.Namespace) -> None:
    from .compendium.publish import publish

    publish(paths.RESULTS)
    print("Refreshed notebooks, figures, data/tables and data/fits.")


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
