"""Shared by the tests and by nbval's run of the notebooks."""

import functools
import os
import tempfile
import time
from pathlib import Path

import pytest

from psybandit import Store
from psybandit.compendium import datasets
from psybandit.running import paths
from psybandit.runtime import progress

QUICK = 2  # CPU seconds. A longer test should be marked `slow`.
LONG_MARKS = ("copied", "whole_run")
SLOW_MARKS = ("published", "after_nbval", *LONG_MARKS)


def pytest_addoption(parser):
    parser.addoption(
        "--notebook-results",
        type=Path,
        help="an empty folder for what the notebooks save under nbval, which the tests marked after_nbval then read",
    )


def pytest_configure(config):
    if config.getoption("nbval", False) and not config.getoption("nbval_kernel_name"):
        config.option.nbval_current_env = True  # and not a user's own kernel named python3


@functools.cache
def why_unavailable(load):
    return "".join(map(str, datasets.unavailable([load])))


def skip_without_data(notebook=None):
    """Skip the test unless the two papers' data can be had, and those of `notebook`."""
    for load in (*datasets.LOADERS, *(datasets.needed_by(notebook) if notebook else ())):
        if why_unavailable(load):
            pytest.skip(f"needs the published data: {why_unavailable(load)}")


@pytest.fixture
def store(tmp_path):
    """The committed fits. A test fails if it had to compute one."""
    yield Store(tmp_path, paths.FITS)
    assert not list(tmp_path.glob("*.npz"))


@pytest.fixture
def saved_under_nbval(pytestconfig):
    """A function that gives the folder where nbval has run these notebooks, or skips if it could not."""

    def folder_of(*notebooks):
        folder = pytestconfig.getoption("notebook_results")
        if not folder:
            pytest.skip("needs nbval's run of the notebooks, which `make test` does first")
        for notebook in notebooks:
            skip_without_data(notebook)
        return folder

    return folder_of


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker("published")
        if any(item.get_closest_marker(name) for name in SLOW_MARKS):
            item.add_marker("slow")
    # The long files go first, so that the processes finish together. The order within a file stays.
    long_files = {item.path for item in items if any(item.get_closest_marker(name) for name in LONG_MARKS)}
    items.sort(key=lambda item: (item.path not in long_files, item.path.suffix != ".ipynb"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("published"):
        skip_without_data(item.path if item.path.suffix == ".ipynb" else None)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    """Kernels get an empty results folder, so that they use the committed fits and leave the checkout alone."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("PSYBANDIT_RESULTS", folder)
        patch.setenv(progress.VARIABLE, os.devnull)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Under nbval, and only there, results go to the folder that is kept."""
    folder = item.config.getoption("notebook_results")
    with pytest.MonkeyPatch.context() as patch:
        if folder and item.path.suffix == ".ipynb":
            patch.setenv("PSYBANDIT_RESULTS", str(folder.resolve()))
            if not (folder / "began").exists():
                (folder / "began").touch()
        return (yield)


def cpu_seconds():
    """Of this process and its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    began = cpu_seconds()
    try:
        return (yield)
    finally:
        item.user_properties.append(("cpu_seconds", cpu_seconds() - began))


def pytest_terminal_summary(terminalreporter, config):
    """Name the tests that hold up `make check`. CPU time does not depend on what else the machine is doing."""
    passed = terminalreporter.getreports("passed")
    seconds = {report.nodeid: dict(report.user_properties).get("cpu_seconds", 0) for report in passed}
    if cache := getattr(config, "cache", None):
        cache.set("psybandit/cpu_seconds", cache.get("psybandit/cpu_seconds", {}) | seconds)
    for report in passed:
        if seconds[report.nodeid] > QUICK and "slow" not in report.keywords:
            terminalreporter.line(f"Not marked slow, and took {seconds[report.nodeid]:.1f} CPU-s: {report.nodeid}")
