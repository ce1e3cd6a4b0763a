"""Where the compendium's own files are."""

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
HEADLINE_TABLES = ("scorecard", "prediction_benchmark")  # these do not carry their notebook's name


def results_folder(out: Path, data: str) -> Path:
    """Simulated results never share a folder with real ones."""
    return out / "simulated" if data == "simulated" else out
