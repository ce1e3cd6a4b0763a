"""Run notebooks through papermill, each in a process of its own, and relay their progress."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from filelock import FileLock

from ..errors import RunError
from ..runtime import progress
from ..runtime.lifetime import kill_descendants
from .ledger import PRIVATE, RUN_ID, Ledger
from .notebooks import read_cells

POLL = 0.1  # seconds between looks at the running notebooks
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class Job(NamedTuple):
    """Execute the notebook `source` with `parameters`, and save it in the output folder under the name `target`."""

    source: Path
    target: str
    parameters: Mapping[str, Any]


def reservation(folder: Path, notebook: Path) -> FileLock:
    """The lock that keeps two commands from running `notebook` into `folder` at the same time."""
    return FileLock(folder / PRIVATE / f"{notebook.stem}.lock")


def execute(jobs: Sequence[Job], ledger: Ledger, at_once: int, environment: Mapping[str, str]) -> None:
    """Run the `jobs` in order, and stop at the first failure. A failed notebook is saved too, with its traceback.

    Args:
        jobs: The notebooks, for each of which the caller holds the `reservation`.
        ledger: Of the output folder.
        at_once: How many may run together.
        environment: Further variables for their kernels.
    """
    waiting = deque(jobs)
    running: list[_Execution] = []
    with ExitStack() as stack:
        while waiting or running:
            while waiting and len(running) < at_once:
                running.append(_Execution(waiting.popleft(), ledger, environment))
                stack.callback(running[-1].close)
            time.sleep(POLL)
            for execution in list(running):
                ended = execution.process.poll() is not None
                execution.relay_progress()
                if ended:
                    running.remove(execution)
                    execution.finish()


class _Execution:
    """One notebook's process, and its scratch files. A log can quote the data, so they stay in the output folder."""

    def __init__(self, job: Job, ledger: Ledger, environment: Mapping[str, str]) -> None:
        self.job = job
        self.name = job.source.stem
        self.ledger = ledger
        self.scratch = (ledger.folder / PRIVATE / self.name).resolve()
        shutil.rmtree(self.scratch, ignore_errors=True)  # a killed run leaves it behind
        self.scratch.mkdir(parents=True)
        self.executed = self.scratch / job.source.name
        self.log = self.scratch / "log"
        self.bars = (self.scratch / "progress").open("w+", encoding="utf-8", newline="")
        self.began = time.monotonic()
        print(f"{self.name}: running", flush=True)
        self.process = self._start({**environment, progress.VARIABLE: self.bars.name, RUN_ID: ledger.run or ""})

    def relay_progress(self) -> None:
        print(self.bars.read(), end="", file=sys.stderr, flush=True)

    def finish(self) -> None:
        """Save the executed notebook, and raise its error if it failed."""
        if self.executed.exists():
            with self.ledger.saving(self.job.target) as path:
                shutil.copyfile(self.executed, path)
        if self.process.returncode:
            raise RunError(f"{self.name} failed: {self._cause()}")
        print(f"{self.name}: done in {time.monotonic() - self.began:.0f} s", flush=True)

    def close(self) -> None:
        if self.process.poll() is None:
            kill_descendants(self.process.pid)
            self.process.kill()
            self.process.wait()
        self.bars.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _start(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        parameters = self.scratch / "parameters.yaml"
        parameters.write_text(yaml.safe_dump(_plain(self.job.parameters), sort_keys=False), encoding="ascii")
        arguments = [os.getpid(), self.job.source, self.executed, parameters]
        command = [sys.executable, "-P", "-m", f"{__package__}.kernel", *map(str, arguments)]
        with self.log.open("wb") as log:
            return subprocess.Popen(
                command, env={**os.environ, **environment}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _cause(self) -> str:
        """The notebook's error, or else the last line that its process wrote."""
        try:
            cells = read_cells(self.executed)
        except (OSError, ValueError):  # papermill failed before it could save the notebook
            cells = []
        for cell in cells:
            for output in cell.get("outputs", []):
                if output["output_type"] == "error":
                    saved = self.ledger.folder / self.job.target
                    return f"{output['ename']}: {output['evalue']}\nThe traceback is in {saved}."
        lines = COLOUR_CODE.sub("", self.log.read_text(errors="replace")).strip().splitlines()
        return lines[-1] if lines else f"its process ended with status {self.process.returncode}."


def _plain(value: object) -> object:
    """`value` in the types that papermill takes. Paths become absolute, so that the notebook can be rerun anywhere."""
    if isinstance(value, Path):
        return str(value.resolve())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in value]
    return value
