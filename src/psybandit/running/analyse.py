"""`psybandit analyse`: run the notebook `your_data` on a user's files, and keep everything in their folder."""

import glob
import itertools
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import Timeout

from ..data.reading.study import read_study
from ..errors import InputError, RunError
from . import paths
from .execute import Job, execute, reservation
from .ledger import Ledger, new_run
from .notebooks import check_parameters, parameter_names, read_cells, report_patterns
from .report_page import report_page

COMMAND = "analyse"
NAME = "your_data"
REPORT = "report.html"
UNFINISHED = f".unfinished/{NAME}.ipynb"  # where the notebook of a failed run is left
LINKED = ("figures/", "tables/")  # the report links to each file in these
RESULT_FOLDERS = (*LINKED, "events/")


def analyse(
    trials: Path, symptoms: Path | None, out: Path, columns: Mapping[str, Any], settings: Mapping[str, Any]
) -> Path:
    """Write the report on a study, and return its path. Bad input is refused before anything is written.

    Args:
        trials: The file or folder of trials.
        symptoms: The file with a row per person, if there is one.
        out: The folder for all results.
        columns: Keywords of `read_study`, which the notebook takes under the same names.
        settings: The notebook's other parameters.
    """
    template = paths.NOTEBOOKS / f"{NAME}.ipynb"
    out = out.resolve()
    files = {"trials_file": trials, "symptoms_file": symptoms, "out": out}
    check_parameters(settings, parameter_names(template) - {*files, *columns})
    for path in filter(None, (trials, symptoms)):
        if any(path.resolve().is_relative_to(out / folder) for folder in RESULT_FOLDERS):
            raise InputError(f"{path.resolve()} is where the results would be written. Choose another --out.")
    ledger = Ledger(out, run=new_run(COMMAND))
    ledger.check([*report_patterns(template), UNFINISHED, *map(glob.escape, _earlier_results(ledger))])
    for topic, text in read_study(trials, symptoms, **columns).reading.items():
        print(f"{topic}: {text}")

    if not out.exists():
        out.mkdir(parents=True)
        (out / ".gitignore").write_text("# Results about people stay out of version control.\n*\n")
    try:
        with reservation(out, template).acquire(timeout=0):
            execute([Job(template, UNFINISHED, {**files, **columns, **settings})], ledger, 1, {})
            _finish(ledger)
    except Timeout:
        raise RunError(f"Another analysis is writing to {out}. Wait for it, or choose another --out.") from None
    return out / REPORT


def _earlier_results(ledger: Ledger) -> list[str]:
    """The figures, tables and events of earlier analyses. What a notebook saved when run by hand is not among them."""
    return [
        name
        for name, entry in ledger.entries().items()
        if entry.command == COMMAND and entry.run != ledger.run and name.startswith(RESULT_FOLDERS)
    ]


def _finish(ledger: Ledger) -> None:
    """Put the executed notebook and its report in place, and delete the results that this run did not renew."""
    executed = ledger.folder / UNFINISHED
    names = (f"{NAME}.ipynb" if number == 1 else f"{NAME}_{number}.ipynb" for number in itertools.count(1))
    name = next(filter(ledger.is_free, names))
    if name != executed.name:
        print(f"{executed.name} has been edited, so it is kept. This run's notebook is {name}.")
    written = [file for file, entry in ledger.entries().items() if entry.run == ledger.run and file.startswith(LINKED)]
    with ledger.writing() as draft:
        (draft / REPORT).write_text(report_page(read_cells(executed), sorted(written)), encoding="utf-8")
        shutil.copyfile(executed, draft / name)
    ledger.remove([UNFINISHED, *_earlier_results(ledger)])
