"""Run notebooks through papermill, each in a process of its own, and relay their progress."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import yaml

from ..errors import RunError
from ..runtime import progress


class Job(NamedTuple):
    source: Path
    target: Path
    parameters: Mapping[str, Any]


def execute(jobs: Sequence[Job], at_once: int, environment: Mapping[str, str]) -> None:
    """Stop at the first failure. The failed notebook is kept at its target, with the traceback in it."""
    if not (waiting := list(jobs)):
        return
    running: dict[subprocess.Popen[bytes], tuple[Job, float]] = {}
    with ExitStack() as stack:
        for job in jobs:
            job.target.parent.mkdir(parents=True, exist_ok=True)
        # A log can quote the data, so it stays beside the results.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=jobs[0].target.parent)))
        bars = stack.enter_context((scratch / "progress").open("w+", encoding="utf-8", newline=""))
        env = {**os.environ, **environment, progress.VARIABLE: bars.name}
        stack.callback(_stop, running)
        while waiting or running:
            while waiting and len(running) < at_once:
                job = waiting.pop(0)
                print(f"{job.source.stem}: running", flush=True)
                running[_start(job, env, scratch / job.source.stem)] = job, time.monotonic()
            time.sleep(0.1)
            print(bars.read(), end="", file=sys.stderr, flush=True)
            for process in [process for process in running if process.poll() is not None]:
                job, began = running.pop(process)
                if process.returncode:
                    raise RunError(f"{job.source.stem} failed: {_cause(job, scratch / job.source.stem)}")
                print(f"{job.source.stem}: done in {time.monotonic() - began:.0f} s", flush=True)


def _start(job: Job, env: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    job.target.unlink(missing_ok=True)
    given = log.with_suffix(".yaml")
    given.write_text(yaml.safe_dump(dict(job.parameters)), encoding="ascii")
    paths = [re.sub("([{}])", r"\1\1", str(path)) for path in (job.source, job.target)]  # papermill formats them
    options = ["--no-progress-bar", "--no-request-save-on-cell-execute", "--parameters_file", str(given)]
    command = [sys.executable, "-m", "papermill", *paths, *options]
    with log.open("wb") as file:
        return subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)


def _stop(running: Mapping[subprocess.Popen[bytes], Any]) -> None:
    for process in running:
        process.terminate()
        process.wait()


def _cause(job: Job, log: Path) -> str:
    try:
        cells = nbformat.read(job.target, 4).cells
    except (OSError, ValueError):  # papermill failed before it could save the notebook
        cells = []
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        if output.output_type == "error":
            return f"{output.ename}: {output.evalue}\nThe traceback is in {job.target}."
    return re.sub(r"\x1b\[[0-9;]*m", "", log.read_text(errors="replace")).strip().rpartition("\n")[2]
