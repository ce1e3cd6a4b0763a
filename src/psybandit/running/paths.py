"""Where the compendium's own files are, and where results go."""

from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = _PACKAGE.parent.name == "src" and (_PACKAGE.parents[1] / "pyproject.toml").exists()

ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE.parent / "psybandit_compendium"  # where a wheel puts them
NOTEBOOKS = ROOT / "notebooks"
CLAIMS = ROOT / "data" / "claims.csv"
FITS = ROOT / "data" / "fits"
TABLES = ROOT / "data" / "tables"
FIGURES = ROOT / "figures"
RESULTS = ROOT / "results" if IN_CHECKOUT else Path("results")


def results_folder(out: Path, data: str) -> Path:
    """The folder under `out` for this kind of `data`. Simulated results never share a folder with real ones."""
    return out / "simulated" if data == "simulated" else out


def matching(folder: Path, patterns: Iterable[str]) -> list[str]:
    """The names, relative to `folder` and with forward slashes, of all that matches any of the glob `patterns`."""
    return sorted({path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)})
