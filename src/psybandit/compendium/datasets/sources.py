"""The pinned upstream files, and how they reach this machine."""

import os
import warnings
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import requests
import tenacity

from ...errors import CorruptData, DataUnavailable

with warnings.catch_warnings(action="ignore"):  # pooch imports tqdm.auto, which complains in Jupyter
    import pooch

BASE_URL = "https://raw.githubusercontent.com"
TIMEOUT = 30  # seconds
ATTEMPTS = 5
FIRST_WAIT = 1.0  # seconds; each later wait is twice as long
BUSY = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}


class Source(NamedTuple):
    """One file at one commit of a GitHub repository."""

    repository: str
    commit: str
    path: str
    sha256: str
    identifying: bool = False  # it holds platform IDs or free text, which a mirror may have removed
    subfolder: str = ""  # where it lies within `PSYBANDIT_DATA` or the cache

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def locate(source: Source) -> Path:
    """The file in the folder `PSYBANDIT_DATA` if that is set, else in the cache, downloaded if need be."""
    folder = os.environ.get("PSYBANDIT_DATA")
    if not folder:
        return download(source, cache() / source.subfolder)
    within = PurePosixPath(source.subfolder, source.name)
    path = Path(folder).expanduser() / within
    if not path.is_file():
        raise DataUnavailable(f"PSYBANDIT_DATA is set to {folder}, which has no {within}.")
    return path


def download(source: Source, folder: Path) -> Path:
    """The file in `folder`, checked by its SHA-256. A mirror may have scrubbed an identifying file."""
    mirror = os.environ.get("PSYBANDIT_DATA_URL")
    checksum = None if mirror and source.identifying else f"sha256:{source.sha256}"
    url = f"{(mirror or BASE_URL).rstrip('/')}/{source.repository}/{source.commit}/{source.path}"
    pooch.get_logger().setLevel("WARNING")
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=FIRST_WAIT),
        reraise=True,
    )
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    try:
        return Path(retrying(pooch.retrieve, url, checksum, source.name, folder, downloader=downloader))
    except requests.RequestException as error:
        if (folder / source.name).exists():
            raise CorruptData(f"{folder / source.name} is damaged, and could not be downloaded again.") from error
        reason = error if isinstance(error, requests.HTTPError) else type(error).__name__
        raise DataUnavailable(f"{url} could not be downloaded ({reason}).") from error
    except ValueError as error:
        raise CorruptData(f"{url} is not the published file: its SHA-256 differs. It was not kept.") from error


def cache() -> Path:
    """The folder that downloads are kept in."""
    return Path(os.environ.get("PSYBANDIT_CACHE") or pooch.os_cache("psybandit"))


def _may_pass(error: BaseException) -> bool:
    """A busy server or a broken transfer is worth another try. A missing file or being offline is not."""
    if isinstance(error, requests.HTTPError):
        return error.response is not None and error.response.status_code in BUSY
    return isinstance(error, requests.exceptions.ChunkedEncodingError)
