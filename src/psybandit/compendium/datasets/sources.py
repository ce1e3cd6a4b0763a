"""The pinned upstream files, and how they reach this machine."""

import os
import warnings
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import requests

from ...errors import CorruptData, DataUnavailable

with warnings.catch_warnings(action="ignore"):  # pooch imports tqdm.auto, which complains in Jupyter
    import pooch

BASE_URL = "https://raw.githubusercontent.com"
TIMEOUT = 30  # seconds


class Source(NamedTuple):
    repository: str
    commit: str
    path: str
    sha256: str
    identifying: bool = False  # it holds platform IDs, which a mirror may have removed

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def locate(source: Source) -> Path:
    """The file in the folder `PSYBANDIT_DATA` if that is set, else in the cache, downloaded if need be."""
    if folder := os.environ.get("PSYBANDIT_DATA"):
        path = Path(folder).expanduser() / source.name
        if not path.is_file():
            raise DataUnavailable(f"PSYBANDIT_DATA is set to {folder}, which has no {source.name}.")
        return path
    return download(source, cache())


def download(source: Source, folder: Path) -> Path:
    """The file in `folder`, checked by its SHA-256. A mirror may have scrubbed an identifying file."""
    mirror = os.environ.get("PSYBANDIT_DATA_URL")
    checksum = None if mirror and source.identifying else f"sha256:{source.sha256}"
    url = f"{(mirror or BASE_URL).rstrip('/')}/{source.repository}/{source.commit}/{source.path}"
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
        return Path(pooch.retrieve(url, checksum, source.name, folder, downloader=downloader))
    except requests.RequestException as error:
        if (folder / source.name).exists():
            raise CorruptData(f"{folder / source.name} is damaged, and could not be downloaded again.") from error
        reason = error if isinstance(error, requests.HTTPError) else type(error).__name__
        raise DataUnavailable(f"{url} could not be downloaded ({reason}).") from error
    except ValueError as error:
        raise CorruptData(f"{url} is not the published file: its SHA-256 differs. It was not kept.") from error


def cache() -> Path:
    return Path(os.environ.get("PSYBANDIT_CACHE") or pooch.os_cache("psybandit"))
