"""What a notebook takes and what it saves, read from its cells without running them."""

import ast
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from ..errors import RunError

FLAGS = {"data": "--data", "out": "--out", "refit": "--refit or --refit-all"}
FILE_NAME = re.compile(r"[\w.-]+")  # and not a sentence
HEADLINE_TABLES = ("scorecard", "prediction_benchmark")  # these do not carry their notebook's name


def read_cells(notebook: Path) -> list[dict[str, Any]]:
    """The cells of `notebook`, in which a text may be a list of lines. Importing nbformat would take two seconds."""
    return json.loads(notebook.read_bytes())["cells"]


def parameter_names(notebook: Path) -> set[str]:
    """The variables in the parameters cell of `notebook`, which a command can set."""
    names = (node for node in _syntax(notebook, tag="parameters") if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def check_parameters(parameters: Mapping[str, Any], accepted: set[str]) -> None:
    """Refuse any of `parameters` that has a flag of its own, or is not among the `accepted` names."""
    for name in parameters:
        if name in FLAGS:
            raise RunError(f"Set {name!r} with {FLAGS[name]}, not with -p.")
        if name not in accepted:
            raise RunError(f"Unknown parameter {name!r}. These notebooks take: {', '.join(sorted(accepted))}.")


def table_file(prefix: str, name: str) -> str:
    """Where the table `name` is saved by a notebook whose files start with `prefix`."""
    return f"tables/{name}.csv" if name in HEADLINE_TABLES else f"tables/{prefix}{name}.csv"


def saved_names(notebook: Path) -> Iterator[tuple[str, str]]:
    """The method and the name of each call in `notebook` such as `run.figure(figure, "name")`.

    In an f-string, each field becomes a `*`. A name that is computed in any other way is not found.
    """
    for node in _syntax(notebook):
        match node:
            case ast.Call(ast.Attribute(ast.Name("run"), method), [_, argument, *_]):
                name = _as_pattern(argument)
                if FILE_NAME.fullmatch(name.replace("*", "")):
                    yield method, name


def result_patterns(notebook: Path) -> list[str]:
    """Glob patterns for the files that the numbered `notebook` leaves in a results folder."""
    prefix = f"{notebook.stem}_"
    patterns = [f"notebooks/{notebook.name}", f"html/{notebook.stem}.html", f"claims/{notebook.stem}.csv"]
    for method, name in saved_names(notebook):
        if method == "figure":
            patterns.append(f"figures/{prefix}{name}.png")
        elif method == "table":
            patterns.append(table_file(prefix, name))
    return patterns


def report_patterns(notebook: Path) -> list[str]:
    """Glob patterns for the files that `notebook`, the report on a user's study, may leave in its folder."""
    patterns = ["report.html", "events/**/*events.tsv", "events/**/*events.json"]
    for method, name in saved_names(notebook):
        if method == "figure":
            patterns += [f"figures/{name}.{suffix}" for suffix in ("png", "svg", "pdf")]
        else:
            patterns += [f"tables/{name}.{suffix}" for suffix in ("csv", "xlsx")]
    return patterns


def source_digest(notebook: Path) -> str | None:
    """A digest of the text and code of `notebook`, which running it does not change. None if it is unreadable."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in read_cells(notebook)]
    except (ValueError, KeyError, TypeError):
        return None
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def _as_pattern(text: ast.expr) -> str:
    parts = text.values if isinstance(text, ast.JoinedStr) else [text]
    pattern = "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)
    return re.sub(r"\*+", "*", pattern)


def _syntax(notebook: Path, tag: str | None = None) -> Iterator[ast.AST]:
    """Every node of the code cells, or of those with `tag`."""
    for cell in read_cells(notebook):
        if cell["cell_type"] != "code" or (tag and tag not in cell["metadata"].get("tags", [])):
            continue
        python = TransformerManager().transform_cell("".join(cell["source"]))  # turns %magics into calls
        try:
            yield from ast.walk(ast.parse(python))
        except SyntaxError:
            continue  # running the notebook will report it, in its place
