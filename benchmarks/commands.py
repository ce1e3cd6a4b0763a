"""Both commands on all cores, from a cold start. `psybandit run` prints each notebook's time."""

import timing  # isort: skip

import subprocess
import sys
import tempfile
from pathlib import Path

from functions import study


def command(*arguments):
    program = Path(sys.executable).with_name("psybandit")
    time, peak, before = timing.seconds_and_memory(lambda: subprocess.run([program, *arguments], check=True), 0.5)
    print(f"==> {time:.0f} s, {peak - before:.1f} GB\n", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for data in ("simulated", "published"):
            command("run", "--data", data, "--out", Path(folder, data))
        for size in ("20 x 100", "published", "10 x people"):
            study(size).to_csv(file := Path(folder, f"{size}.csv"), index=False)
            command("analyse", file, "--out", Path(folder, size))
