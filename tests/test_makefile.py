"""How `make` chooses a Python. Each candidate is a script that runs this Python under another version number."""

import shutil
import subprocess
import sys

import pytest

from psybandit.running import paths

MAKE = shutil.which("make")
pytestmark = pytest.mark.skipif(not MAKE, reason="needs make")


def install(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -c "import sys; sys.version_info = {version}; $2"\n')
    path.chmod(0o755)


def make(folder, *arguments):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(paths.ROOT / name, folder)
    environment = {"PATH": str(folder / "bin"), "HOME": str(folder)}
    return subprocess.run([MAKE, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("place", ["bin/python3.12", ".pyenv/versions/3.12.1/bin/python"])
def test_a_supported_python_is_found_behind_one_that_is_too_new(tmp_path, place):
    install(tmp_path / "bin" / "python3", (3, 14))
    install(tmp_path / place, (3, 12))
    creation = make(tmp_path, "--dry-run", "install").stdout.splitlines()[0]
    assert creation.endswith(f'{place.removeprefix("bin/")}" -m venv .venv')


@pytest.mark.parametrize("version", [(3, 10), (3, 14)])
def test_without_one_it_says_in_a_line_what_it_needs(tmp_path, version):
    install(tmp_path / "bin" / "python3", version)
    result = make(tmp_path, "install")
    (line,) = result.stderr.splitlines()
    assert "needs Python 3.11, 3.12 or 3.13" in line
    assert result.returncode
    assert not (tmp_path / ".venv").exists()


def test_an_environment_of_another_version_is_named_and_kept(tmp_path):
    install(tmp_path / ".venv" / "bin" / "python", (3, 14))
    assert "Remove .venv" in make(tmp_path, "install").stderr
    assert (tmp_path / ".venv" / "bin" / "python").exists()
