"""Both commands on all cores, from a cold start. `psybandit run` prints each notebook's time."""

import timing  # isort: skip

import tempfile
from pathlib import Path

from functions import study

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        timing.command("run, with the stored fits", "run", "--data", "published", "--out", Path(folder, "results"))
        for size in ("20 x 100", "published", "10 x people"):
            study(size).to_csv(file := Path(folder, f"{size}.csv"), index=False)
            timing.command(f"analyse, {size}", "analyse", file, "--out", Path(folder, size))
