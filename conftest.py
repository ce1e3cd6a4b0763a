"""Shared by the tests and by nbval's run of the notebooks."""

import functools
import os
import tempfile

import pytest

from psybandit import Store
from psybandit.compendium import datasets
from psybandit.errors import DataUnavailable
from psybandit.running import paths
from psybandit.runtime import progress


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


def pytest_collection_modifyitems(items):
    for item in items:
        if (item.path.suffix == ".ipynb" or item.get_closest_marker("published")) and why_no_published_data():
            item.add_marker(pytest.mark.skip(reason=why_no_published_data()))


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    """Kernels get an empty results folder, so that they use the committed fits and leave the checkout alone."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("PSYBANDIT_RESULTS", folder)
        patch.setenv(progress.VARIABLE, os.devnull)
        return (yield)
