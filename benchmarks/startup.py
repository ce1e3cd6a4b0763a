"""A first fit in a new process, a second of other data, and memory from fold to fold. All data are simulated."""

import time

began = time.perf_counter()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import timing  # noqa: E402

import psybandit as pb  # noqa: E402


def study(people, trials, seed):
    rng, rows = np.random.default_rng(seed), pd.MultiIndex.from_product([range(people), [1], range(trials)])
    table = rows.to_frame(False, ["subject", "block", "trial"])
    return table.assign(choice=(rng.random(len(rows)) < 0.3).cumsum() % 2, reward=rng.integers(2, size=len(rows)))


if __name__ == "__main__":
    pb.fit(pb.models.QLP(), study(20, 100, 0), by="subject")
    print(f"\nFirst fit of 20 people, with imports and compilation: {time.perf_counter() - began:.1f} s")
    second = timing.seconds(lambda: pb.fit(pb.models.QLP(), study(23, 117, 1), by="subject"))[0]
    print(f"Second fit, of 23 other people: {second:.2f} s")

    even = study(2000, 100, 2)
    uneven = pd.concat([even, study(1, 20_000, 3).assign(subject=-1)])
    for name, trials in {"2,000 blocks of 100 trials": even, "and one of 20,000": uneven}.items():
        work = lambda trials=trials: pb.log_likelihood(pb.models.QL(), trials, learning_rate=0.1, beta=1)  # noqa: E731
        print(f"Likelihood, {name}: {min(timing.seconds(work)[0] for _ in range(3)):.2f} s")

    for folds in (5, 5, 50):
        work = lambda folds=folds: pb.cross_validate(pb.models.LSTM(10, 5), study(100, 250, 4), folds=folds, workers=1)  # noqa: E731
        print(f"Peak memory over {folds} folds: {timing.seconds_and_memory(work)[1]:.2f} GB")
