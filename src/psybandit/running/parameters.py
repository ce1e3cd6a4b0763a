"""The variables of a notebook's parameters cell, which a command can set."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from ..errors import RunError

FLAGS = {"data": "--data", "out": "--out", "refit": "--refit or --refit-all"}


def parameter_names(notebook: Path) -> set[str]:
    cells = [cell for cell in nbformat.read(notebook, 4).cells if "parameters" in cell.metadata.get("tags", [])]
    nodes = (node for cell in cells for node in ast.walk(ast.parse(cell.source)))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def check_parameters(parameters: Mapping[str, Any], accepted: set[str]) -> None:
    for name in parameters:
        if name in FLAGS:
            raise RunError(f"Set {name!r} with {FLAGS[name]}, not with -p.")
        if name not in accepted:
            raise RunError(f"Unknown parameter {name!r}. These notebooks take: {', '.join(sorted(accepted))}.")
