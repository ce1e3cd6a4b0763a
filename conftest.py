"""Shared by the tests and by nbval's run of the notebooks."""

import functools
import os
import tempfile
import time

import pytest

from psybandit import Store
from psybandit.compendium import datasets
from psybandit.errors import DataUnavailable
from psybandit.running import paths
from psybandit.runtime import progress

QUICK = 2  # CPU seconds. A longer test should be marked `slow`.
SLOW_MARKS = ("published", "copied", "whole_run")


@functools.cache
def why_no_published_data():
    try:
        for load in datasets.LOADERS:
            load()
    except DataUnavailable as reason:
        return f"needs the published data: {reason}"
    return None


@pytest.fixture
def store(tmp_path):
    """The committed fits. A test fails if it had to compute one."""
    yield Store(tmp_path, paths.FITS)
    assert not list(tmp_path.glob("*.npz"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker("published")
        if any(item.get_closest_marker(name) for name in SLOW_MARKS):
            item.add_marker("slow")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("published") and why_no_published_data():
        pytest.skip(why_no_published_data())


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    """Kernels get an empty results folder, so that they use the committed fits and leave the checkout alone."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("PSYBANDIT_RESULTS", folder)
        patch.setenv(progress.VARIABLE, os.devnull)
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
