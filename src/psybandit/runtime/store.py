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

    `shipped` is a second folder, which is only read. With `refit="fits"`, everything but the sweeps is computed
    again unless it was written after `since`; `refit="all"` adds the sweeps.
    """

    folder: Path | str
    shipped: Path | None = None
    refit: str = "none"
    since: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        if self.refit not in REFITS:
            raise ValueError(f"refit must be one of {REFITS}, not {self.refit!r}.")

    def fetch(self, work: Work) -> Record:
        """The stored record, or else a new one, which is saved task by task so that it can resume."""
        folder = Path(self.folder)
        (folder / LOCKS).mkdir(parents=True, exist_ok=True)
        with (folder / USED).open("a", encoding="utf-8") as log:
            print(f"{work.name}.npz", file=log)
        with FileLock(folder / LOCKS / work.name):  # another run that wants this entry waits, and then reads it
            return self._fetch(work)

    def _fetch(self, work: Work) -> Record:
        is_sweep = work.key["kind"] == "sweep"
        again = self.refit == "all" or (self.refit == "fits" and not is_sweep)
        since, shipped = (self.since, None) if again else (0.0, self.shipped)
        path = Path(self.folder) / f"{work.name}.npz"
        if (record := _read(path, since)) or (shipped and (record := _read(shipped / path.name, since))):
            return record
        if is_sweep and shipped:
            raise StoreError(
                f"The sweep {path.name} is not stored for these data and settings. It takes long, so it runs only "
                'on request: use `psybandit run --refit-all`, or the notebook parameter refit="all".'
            )
        parts, tasks = path.with_suffix(".parts"), dict(enumerate(work.tasks()))
        done = {number: part for number in tasks if (part := _read(parts / f"{number}.npz", since))}
        remaining = {number: task for number, task in tasks.items() if number not in done}
        for number, part in parallel_map(work.function, remaining, work.workers, work.label):
            _write(parts / f"{number}.npz", part, work.key)
            done[number] = part
        _write(path, record := _join(done), work.key)
        shutil.rmtree(parts, ignore_errors=True)
        return record


def obtain(work: Work, store: Store | None) -> Record:
    """Do the work, through the store if there is one. Without one, nothing is written anywhere."""
    if store:
        return store.fetch(work)
    return _join(dict(parallel_map(work.function, dict(enumerate(work.tasks())), work.workers, work.label)))


def check_rescored(work: Work, stored: np.ndarray, rescored: np.ndarray) -> None:
    """Refuse stored parameters that no longer give the log-likelihoods that were stored with them."""
    if not np.allclose(stored, rescored, rtol=1e-7, atol=1e-6, equal_nan=True):
        raise StoreError(
            f"The parameters in {work.name}.npz no longer give their stored scores. If the model's equations "
            "changed, raise its `version`. Otherwise delete the file, or run with --refit."
        )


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
