"""One chain of CmdStan, NumPyro or nutpie, timed from outside, until it has enough draws or has used its CPU time."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import psutil
from arviz_stats.base import array_stats

HERE = Path(__file__).resolve().parent
PEERS = ("CmdStan", "NumPyro", "nutpie")
WANTED_ESS = 1000
WARM_UP = 300
MOST_DRAWS = 100_000
CHECK_EVERY = 250  # draws
FEWEST_DRAWS = 100  # from which an ESS is estimated
STAN_OPTIONS = ["CPPFLAGS_OPTIM=-DSTAN_NO_RANGE_CHECKS"]


def least_ess(draws):
    """The least bulk ESS of any column of one chain's draws."""
    return float(array_stats.ess(np.array(draws)[None], 0, 1).min()) if len(draws) >= FEWEST_DRAWS else np.nan


def stan_program(folder):
    """hierarchy.stan, compiled in `folder` unless it already is."""
    source = HERE / "hierarchy.stan"
    program = folder / source.stem
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        shutil.copy(source, folder)
        subprocess.run(["make", "--silent", *STAN_OPTIONS, program], cwd=os.environ["CMDSTAN"], check=True)
    return program


def command(peer, data_file, draws_file, folder, python):
    if peer != "CmdStan":
        return [python, HERE / "jax_samplers.py", peer, data_file, draws_file, str(WARM_UP), str(MOST_DRAWS)]
    sampling = ["sample", f"num_warmup={WARM_UP}", f"num_samples={MOST_DRAWS}", "save_warmup=1", "random", "seed=1"]
    return [stan_program(folder), *sampling, "data", f"file={data_file}", "output", f"file={draws_file}", "refresh=0"]


def run_chain(peer, data, cap, folder, python):
    """Run one peer, whose draws come through a pipe so that each can be timed as it is made.

    Args:
        peer: One of `PEERS`.
        data: The data block of hierarchy.stan.
        cap: The CPU seconds after which it is stopped, not counting compilation.
        folder: For the compiled Stan program, and for what the peer prints.
        python: That of the environment with NumPyro and nutpie.
    """
    reading, writing = os.pipe()
    log = folder / "peer.log"
    with tempfile.TemporaryDirectory() as scratch, open(reading) as lines, log.open("w") as printed:
        data_file = Path(scratch, "data.json")
        data_file.write_text(json.dumps(data))
        draws_file = Path(scratch, "draws.csv")
        draws_file.symlink_to(f"/dev/fd/{writing}")
        arguments = command(peer, data_file, draws_file, folder, python)
        with psutil.Popen(arguments, pass_fds=[writing], stdout=printed, stderr=printed) as process:
            os.close(writing)
            try:
                return follow(process, lines, cap)
            except StopIteration:
                raise RuntimeError(f"{peer} stopped early: {log.read_text()[-2000:]}") from None
            finally:
                process.kill()


def follow(process, lines, cap):
    """The draws after the warm-up, and the CPU seconds since the header, which follows compilation."""
    rows = (line.strip().split(",") for line in lines if not line.startswith("#"))
    header = next(rows)
    began = cpu_seconds(process)
    wanted = np.char.startswith(header, "reported.")
    seconds = []
    draws = []
    divergences = 0
    while not seconds or seconds[-1] < cap:
        row = np.array(next(rows), float)
        seconds.append(cpu_seconds(process) - began)
        if len(seconds) > WARM_UP:
            draws.append(row[wanted])
            divergences += row[header.index("divergent__")]
            if len(draws) % CHECK_EVERY == 0 and least_ess(draws) >= WANTED_ESS:
                break
    warm_up = seconds[:WARM_UP][-1]
    return {
        "draws": np.array(draws),
        "warm_up": warm_up,
        "sampling": seconds[-1] - warm_up,
        "ess": least_ess(draws),
        "divergences": divergences,
    }


def cpu_seconds(process):
    used = process.cpu_times()
    return used.user + used.system
