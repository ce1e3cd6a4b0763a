"""Small notebooks, for tests of the commands that run them."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

# Stands in for `pb.Notebook` and `pb.Report`, which are slow to import. It saves text through the same ledger.
RUN = """
import os, pathlib, time
from psybandit.running.ledger import RUN_ID, Ledger

class Run:
    def __init__(self, folder, prefix=""):
        self.ledger, self.prefix = Ledger(pathlib.Path(folder), os.environ[RUN_ID]), prefix

    def table(self, text, name):
        self.ledger.write_text(f"tables/{self.prefix}{name}.csv", text)

    def figure(self, text, name):
        self.ledger.write_text(f"figures/{self.prefix}{name}.png", text)
"""


def write_notebook(path, parameters, code):
    cells = [
        new_markdown_cell(f"# <{path.stem}>"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        new_code_cell(RUN + code),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


def add_thoughts(path):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(new_markdown_cell("My thoughts"))
    nbformat.write(notebook, path)


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def contents(folder):
    """Every file under `folder`, hidden ones too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def listing(folder):
    """The files under `folder` that are not hidden."""
    return sorted(name for name in contents(folder) if not name.startswith(".") and "/." not in name)
