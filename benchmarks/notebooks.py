"""Every notebook on simulated cohorts of three sizes, with no stored fits. Arguments name some of the notebooks.

Training is cut short, as in any simulated run. So that only the input's size changes, there are also two folds in
place of one for each person, and fits have one start by default.
"""

import timing  # isort: skip

import os
import sys
import tempfile
from pathlib import Path

# People in each of 3 groups and trials in each of 12 blocks, and then people and trials on the restless task.
# The small cohorts are about the least that every notebook's statistics allow.
SIZES = {"small": (7, 30, 24, 100), "as published": (34, 110, 747, 300), "10 x people": (340, 110, 7470, 300)}
STARTUP = """
import functools
import psybandit as pb
import psybandit.fitting.search

pb.cohorts.PER_GROUP, pb.cohorts.PER_BLOCK, pb.cohorts.RESTLESS_PEOPLE, pb.cohorts.RESTLESS_TRIALS = {size}
pb.cohorts.SEED, psybandit.fitting.search.MOST_STARTS = 7, 1
pb.cross_validate, pb.sweep = (functools.partial(function, folds=2) for function in (pb.cross_validate, pb.sweep))
"""

if __name__ == "__main__":
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["IPYTHONDIR"] = folder  # every kernel runs this folder's start-up files
            (startup := Path(folder, "profile_default", "startup")).mkdir(parents=True)
            (startup / "size.py").write_text(STARTUP.format(size=size))
            timing.command(f"run, simulated, {name}", "run", *sys.argv[1:], "--data", "simulated", "--out", folder)
