"""`psybandit run`: choose the data and the notebooks, execute them, and index the results."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import DataUnavailable, RunError
from ..running import paths
from ..running.execute import Job, execute
from ..running.pages import write_pages
from ..running.parameters import FLAGS, check_parameters, parameter_names
from ..runtime.parallel import worker_count
from ..runtime.store import REFIT_SINCE
from . import claims, datasets

SCORECARD = "14_scorecard"  # reads the other notebooks' claims, so it waits for them
AT_ONCE = 2  # notebooks; each kernel takes about 1 GB


def run(
    names: Sequence[str] = (),
    *,
    out: Path,
    data: str = "auto",
    refit: str = "none",
    parameters: Mapping[str, Any] | None = None,
) -> Path:
    """Run the named notebooks, or all of them, and return the folder that holds the results."""
    notebooks, parameters = select(names), parameters or {}
    accepted = {notebook: parameter_names(notebook) - set(FLAGS) for notebook in notebooks}
    check_parameters(parameters, set().union(*accepted.values()))
    data = choose_data(data)
    folder = paths.results_folder(out, data)
    common = {"data": data, "out": str(out.resolve()), "refit": refit}
    jobs = [
        Job(path, folder / "notebooks" / path.name, common | {k: v for k, v in parameters.items() if k in known})
        for path, known in accepted.items()
    ]
    for notebook in notebooks:  # so that nothing of an earlier run passes for this one's
        for kind in ("figures", "tables", "claims", "html"):
            for stale in (folder / kind).glob(f"{notebook.stem}[_.]*"):
                stale.unlink()
    (folder / "tables" / "scorecard.csv").unlink(missing_ok=True)

    marker = folder / "fits" / f".refit-{refit}"  # outlives an interrupted refit, which can then resume
    if refit != "none" and not marker.exists():
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text(str(time.time()))
    since = {} if refit == "none" else {REFIT_SINCE: marker.read_text()}
    at_once = min(AT_ONCE, worker_count()) if refit == "none" or data == "simulated" else 1
    execute([job for job in jobs if job.source.stem != SCORECARD], at_once, since)
    execute([job for job in jobs if job.source.stem == SCORECARD], at_once, since)
    marker.unlink(missing_ok=True)

    if any((folder / "claims").glob("*.csv")):
        (folder / "tables").mkdir(exist_ok=True)
        claims.scorecard(folder / "claims").to_csv(folder / "tables" / "scorecard.csv", index=False)
    write_pages(folder, simulated=data == "simulated")
    return folder


def select(names: Sequence[str]) -> list[Path]:
    """Notebooks by name, number or file name, in their own order."""
    available = sorted(paths.NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
    if not available:
        raise RunError(f"There are no notebooks in {paths.NOTEBOOKS}. Install from a clone, with `make`.")
    known = {key: path for path in available for key in (path.stem, path.stem[:2])}
    if unknown := [name for name in names if Path(name).stem not in known]:
        raise RunError(f"There is no notebook {unknown[0]!r}. Choose from: {', '.join(p.stem for p in available)}.")
    return sorted({known[Path(name).stem] for name in names}) or available


def choose_data(wanted: str) -> str:
    """Only "auto" falls back, and only if the data cannot be had. A corrupt file is always an error."""
    if wanted == "simulated":
        return wanted
    problems = []
    for load in datasets.LOADERS:
        try:
            load()
        except DataUnavailable as problem:
            problems.append(problem)  # and go on, since another file may be corrupt
    if not problems:
        return "published"
    if wanted == "published":
        raise problems[0]
    print(f"The published data cannot be had: {problems[0]}")
    print("Running on small SIMULATED cohorts instead. These results describe nobody, and no claim is scored.")
    return "simulated"
