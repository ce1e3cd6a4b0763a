"""Where the compendium's own files are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = ROOT / "notebooks"
CLAIMS = ROOT / "data" / "claims.csv"
FITS = ROOT / "data" / "fits"
TABLES = ROOT / "data" / "tables"
FIGURES = ROOT / "figures"
RESULTS = ROOT / "results"


def results_folder(out: Path, data: str) -> Path:
    """Simulated results never share a folder with real ones."""
    return out / "simulated" if data == "simulated" else out
