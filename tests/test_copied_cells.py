"""The papers' notebooks, cell by cell, on a study unlike theirs: three arms, points, misses and other groups."""

import contextlib
import re

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.compendium.runner import select
from psybandit.running import paths

pytestmark = [pytest.mark.copied, pytest.mark.published]
NOTEBOOKS = select([f"{number:02}" for number in range(1, 14)])
GROUPS = ["control", "patient"]
GUESSING = np.log(3)  # nats a trial


def simulated_study(rates):
    """A file's rows and a table of people. The agents learn and perseverate, and their scores mean nothing."""
    model = pb.models.RW1(perseveration=True)
    agents = pb.with_parameters(model, arms=len(rates[0]), learning_rate=0.4, beta=4, perseveration=1)
    rows = pb.simulate(agents, pb.tasks.stationary(rates, subjects=24, trials=30).assign(sd=0.25))
    rng = np.random.default_rng(0)
    rows = rows[["subject", "block", "trial"]].assign(
        choice=rows["choice"].map(dict(enumerate("jkl"))).mask(rng.random(len(rows)) < 0.03),
        reward=(100 * rows["reward"] - 50).round(),
        group=np.where(rows["subject"] < "sim_13", *GROUPS),
    )
    people = rows[["subject", "group"]].drop_duplicates(ignore_index=True)
    people = people.assign(sex=["F", "M"] * 12, scanner=rng.random(24) < 0.4)
    people[["anxiety", "trait_anxiety", "apathy", "hdrs", "ymrs", "age"]] = rng.integers(40, size=(24, 6))
    return rows, people


@pytest.fixture(scope="module")
def study():
    return simulated_study([(0.7, 0.4, 0.3), (0.3, 0.6, 0.4), (0.4, 0.3, 0.7)])


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """One folder for all the notebooks, as a user would have, so that they share their fits."""
    return tmp_path_factory.mktemp("study")


@contextlib.contextmanager
def own_settings():
    """A notebook sets options of pandas and matplotlib, and colours, which must not reach other tests."""
    names = ("float_format", "max_rows", "max_columns", "width", "max_colwidth")
    options = {f"display.{name}": pd.get_option(f"display.{name}") for name in names}
    colours = dict(pb.plots.COLOURS)
    with pd.option_context(options), plt.rc_context():
        yield
    pb.plots.COLOURS.clear()
    pb.plots.COLOURS.update(colours)


def run_cells(path, study, out):
    """Run the notebook with `data` set to the study, and with training cut short. Return its variables."""
    rows, people = study
    rows.to_csv(out / "trials.csv", index=False)
    parameters, load, *cells = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    variables = {"__name__": "__main__"}
    exec(parameters, variables)
    variables.update(data=(pb.read_trials(out / "trials.csv"), people), out=str(out))
    load = re.sub(r"(?m)^(run = .*)$", r"\1\nrun.quick = True", load)
    with own_settings():
        for number, source in enumerate([load, *cells], 2):
            exec(compile(source, f"{path.stem}, code cell {number}", "exec"), variables)
    return variables


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_cells_describe_a_user_s_trials(path, study, out):
    run_cells(path, study, out)
    assert not (out / "claims").exists()
    for committed in paths.TABLES.glob(f"{path.stem}_*"):
        text = (out / "tables" / committed.name).read_text()
        assert not re.search("Healthy|Depression|Bipolar", text), committed.name
