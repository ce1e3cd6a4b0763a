"""Expensive fits on disk, keyed by data, model, settings and seed. `docs/running.md` gives the format."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..errors import StoreError
from .parallel import parallel_map

FORMAT = 1
REFITS = ("none", "fits", "all")
REFIT_SINCE = "PSYBANDIT_REFIT_SINCE"  # how the runner gives all its notebooks one `since`
LOCKS = ".locks"
USED = ".used"  # the entries that were asked for, which are the ones to publish

Record = dict[str, np.ndarray]


@dataclass(frozen=True)
class Work:
    """One entry's worth of work. The records that `function` gives for each task are joined along axis 0."""

    key: dict[str, Any]  # all that the result depends on, with a "kind" and a "model"
    function: Callable[..., Record]
    tasks: Callable[[], Sequence[tuple[Any, ...]]]  # called only if the entry is not stored
    workers: int

    @property
    def label(self) -> str:
        return f"{self.key['model']['name']} {self.key['kind']}"

    @property
    def name(self) -> str:
        digest = hashlib.sha256(_json(self.key).encode()).hexdigest()[:16]
        return re.sub(r"[^a-z0-9]+", "-", f"{self.label} {digest}".lower())


@dataclass(frozen=True)
class Store:
    """A folder of fits.

    Args:
        folder: Where fits are looked for first, and where new ones are written.
        shipped: A second folder, which is only read.
        refit: "none" uses what is stored. "fits" computes everything but the sweeps again, and "all" the sweeps too.
        since: When the refit began, as from `time.time()`. What was written after that is not computed again.
    """

    folder: Path | str
    shipped: Path | None = None
    refit: str = "none"
    since: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        if self.refit not in REFITS:
            raise ValueError(f"refit must be one of {REFITS}, not {self.refit!r}.")

    def fetch(self, work: Work) -> Record:
        """The stored record of `work`, or else a new one, which is saved task by task so that it can resume."""
        folder = Path(self.folder)
        (folder / LOCKS).mkdir(parents=True, exist_ok=True)
        with (folder / USED).open("a", encoding="utf-8") as log:
            print(f"{work.name}.npz", file=log)
        with FileLock(folder / LOCKS / work.name):  # another run that wants this entry waits, and then reads it
            return self._fetch(work)

    def _fetch(self, work: Work) -> Record:
        is_sweep = work.key["kind"] == "sweep"
        refitting = self.refit == "all" or (self.refit == "fits" and not is_sweep)
        since = self.since if refitting else 0.0
        shipped = None if refitting else self.shipped
        path = Path(self.folder) / f"{work.name}.npz"

        record = _read(path, since)
        if not record and shipped:
            record = _read(shipped / path.name, since)
        if record:
            return record
        if is_sweep and shipped:
            raise StoreError(
                f"The sweep {path.name} is not stored for these data and settings. It takes long, so it runs only "
                'on request: use `psybandit run --refit-all`, or the notebook parameter refit="all".'
            )
        return _compute(work, path, since)


def obtain(work: Work, store: Store | None) -> Record:
    """Do the `work`, through the `store` if there is one. Without one, nothing is written anywhere."""
    if store:
        return store.fetch(work)
    tasks = dict(enumerate(work.tasks()))
    return _join(dict(parallel_map(work.function, tasks, work.workers, work.label)))


def check_rescored(work: Work, stored: np.ndarray, rescored: np.ndarray) -> None:
    """Refuse the entry for `work` if its `stored` log-likelihoods are not those `rescored` from its parameters."""
    if not np.allclose(stored, rescored, rtol=1e-7, atol=1e-6, equal_nan=True):
        raise StoreError(
            f"The parameters in {work.name}.npz no longer give their stored scores. If the model's equations "
            "changed, raise its `version`. Otherwise delete the file, or run with --refit."
        )


def _compute(work: Work, path: Path, since: float) -> Record:
    """Do the tasks that an interrupted run has not left in the entry's `.parts` folder, and save the whole."""
    parts = path.with_suffix(".parts")
    done = {}
    remaining = {}
    for number, task in enumerate(work.tasks()):
        part = _read(parts / f"{number}.npz", since)
        if part:
            done[number] = part
        else:
            remaining[number] = task
    for number, part in parallel_map(work.function, remaining, work.workers, work.label):
        _write(parts / f"{number}.npz", part, work.key)
        done[number] = part
    record = _join(done)
    _write(path, record, work.key)
    shutil.rmtree(parts, ignore_errors=True)
    return record


def _join(parts: dict[int, Record]) -> Record:
    return {name: np.concatenate([parts[number][name] for number in sorted(parts)]) for name in parts[0]}


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda item: item.tolist())


def _read(path: Path, since: float) -> Record | None:
    """None for a file that is missing, damaged or older than `since`."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            record = dict(archive)
        header = json.loads(record.pop("header").item())
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return None
    if header["format"] != FORMAT:
        raise StoreError(f"{path} has format {header['format']}, and this psybandit reads {FORMAT}. Upgrade it.")
    return record if header["written"] >= since else None


def _write(path: Path, record: Record, key: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays: dict[str, Any] = {
        "header": _json({"format": FORMAT, "written": time.time(), "key": key}),
        **record,
    }
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
