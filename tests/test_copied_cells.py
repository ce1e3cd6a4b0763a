"""Every notebook's cells on a table that is unlike the papers': three arms, points, misses and other groups."""

import re

import nbclient
import nbformat
import numpy as np
import pytest

import psybandit as pb
from psybandit.compendium.runner import select


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    agents = pb.with_parameters(pb.models.RW1(perseveration=True), arms=3, learning_rate=0.4, beta=4, perseveration=1)
    task = pb.tasks.stationary([(0.7, 0.4, 0.3), (0.3, 0.6, 0.4), (0.4, 0.3, 0.7)], subjects=24, trials=30)
    trials, rng = pb.simulate(agents, task.assign(sd=0.25)), np.random.default_rng(0)
    trials = trials.assign(
        choice=trials["choice"].map(dict(enumerate("jkl"))).mask(rng.random(len(trials)) < 0.03),
        reward=(100 * trials["reward"] - 50).round(),
        group=np.where(trials["subject"] < "sim_13", "control", "patient"),
    )
    people = trials[["subject", "group"]].drop_duplicates().assign(sex=["F", "M"] * 12, scanner=rng.random(24) < 0.4)
    people[["anxiety", "trait_anxiety", "apathy", "hdrs", "ymrs", "age"]] = rng.integers(40, size=(24, 6))
    folder = tmp_path_factory.mktemp("study")
    trials[["subject", "group", "block", "trial", "choice", "reward"]].to_csv(folder / "trials.csv", index=False)
    people.to_csv(folder / "people.csv", index=False)
    return folder


@pytest.mark.copied
@pytest.mark.published
@pytest.mark.parametrize("path", select([])[:-1], ids=lambda path: path.stem)
def test_the_cells_work_on_a_user_s_trials(path, study, tmp_path, monkeypatch):
    monkeypatch.setenv("PSYBANDIT_WORKERS", "1")
    notebook = nbformat.read(path, 4)
    parameters, load, *cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    parameters.source += f"""
import pandas as pd, psybandit as pb
data = pb.read_trials({str(study / "trials.csv")!r}), pd.read_csv({str(study / "people.csv")!r})
out = {str(tmp_path)!r}"""
    load.source = re.sub(r"(?m)^(run = .*)$", r"\1\nrun.quick = True", load.source)
    nbclient.NotebookClient(notebook, allow_errors=True, timeout=None).execute()
    failures = [
        f"{cell.source[:70]!r}: {output.ename}: {output.evalue[:200]}"
        for cell in (load, *cells)
        for output in cell.outputs
        if output.output_type == "error"
    ]
    assert not failures, "\n".join(failures)
    assert not (tmp_path / "claims").exists()
