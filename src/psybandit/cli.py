"""The `psybandit` command."""

import argparse
import ast
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import layout
from .errors import PsybanditError


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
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
    run.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="as in papermill",
    )

    publish = commands.add_parser("publish", help="refresh the committed notebooks, figures, tables and fits")
    publish.set_defaults(action=_publish)
    return parser


def _run(options: argparse.Namespace) -> None:
    from .running.runner import run  # here, so that --help is instant

    parameters = {name: _literal(value) for name, value in options.parameter}
    folder = run(options.notebooks, out=options.out, data=options.data, refit=options.refit, parameters=parameters)
    print(f"Open {folder / 'index.html'}")


def _publish(_: argparse.Namespace) -> None:
    from .running.publish import publish

    publish(layout.RESULTS)
    print("Refreshed notebooks, figures, data/tables and data/fits.")


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
