"""The report of `psybandit analyse`: its parts, and then whole reports on simulated studies."""

import inspect
import re
import subprocess
import sys
import tempfile

import bs4
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from scipy.special import expit

import psybandit as pb
from psybandit.analysis.accuracy import chose_best
from psybandit.cli import main
from psybandit.errors import InputError
from psybandit.running import options, paths, references, wording
from psybandit.running.candidates import choose_models
from psybandit.running.methods import equation_lines
from psybandit.running.notebooks import parameter_names
from psybandit.running.report_page import FIRST, MARK, report_page

TEMPLATE = paths.NOTEBOOKS / "your_data.ipynb"
SLOW_SECTIONS = ["networks", "model-recovery", "manifold"]
OWN_MODEL = '''
import numpy as np
import psybandit as pb


class Mine(pb.Model):
    """A <b>plain</b> delta rule."""

    parameters = {"rate": pb.Parameter(0, 1), "beta": pb.Parameter(low=0)}

    def initial_state(self, p, arms):
        return {"value": np.full((arms, 1), 0.5)}

    def logits(self, p, state):
        return p.beta * state["value"]

    def update(self, p, state, choice, reward):
        return {"value": state["value"] + choice * p.rate * (reward - state["value"])}
'''


def names_in(groups):
    return {name for group in groups.values() for name in group}


def test_the_template_holds_nobody_s_results():
    assert not any(cell.get("outputs") for cell in nbformat.read(TEMPLATE, 4).cells)


def test_every_keyword_of_the_reader_is_an_option_and_reaches_it():
    signatures = [inspect.signature(function) for function in (pb.read_trials, pb.read_study)]
    keywords = {p.name for each in signatures for p in each.parameters.values() if p.kind == p.KEYWORD_ONLY}
    assert names_in(options.READING) == keywords
    assert keywords | names_in(options.ANALYSIS) <= parameter_names(TEMPLATE)
    passed_on = next(cell.source for cell in nbformat.read(TEMPLATE, 4).cells if cell.source.startswith("reading ="))
    namespace = {name: name for name in keywords}
    exec(passed_on, namespace)
    assert namespace["reading"] == {name: name for name in keywords}


def test_the_page_puts_the_summary_first_and_a_skipped_section_on_one_line():
    def cell_with(notes):
        return new_code_cell(outputs=[new_output("display_data", {"text/html": ""}, metadata={MARK: notes})])

    cells = [
        new_markdown_cell("# Title"),
        cell_with({"study": "<i>.csv"}),
        new_markdown_cell("## Groups\nHow groups are compared."),
        cell_with({"skipped": "there is one <group>."}),
        new_markdown_cell("### Prediction\nHow groups are predicted."),
        new_markdown_cell("## Limits\nA few."),
        new_markdown_cell("## Summary", metadata={"tags": [FIRST]}),
    ]
    page = bs4.BeautifulSoup(report_page(cells, []), "html.parser")
    assert [heading.text for heading in page.select("h1, h2, h3")] == ["<i>.csv", "Summary", "Limits", "Files"]
    assert page.select_one("#Groups").text == "Groups — Skipped: there is one <group>."
    assert "How groups" not in page.text


def test_a_finding_gives_its_direction_on_the_natural_scale():
    parameters = pd.DataFrame({"rises": [True, False], "verdict": ["good", "poor"]}, ["rate", "ceiling"])
    test = {"contrast": "in B than in A", "effect": 0.5, "low": 0.1, "high": 0.9, "unit": "log units", "q": 0.02}
    assert wording.finding(test | {"measure": "rate"}, parameters) == (
        "rate is higher in B than in A: +0.50 log units (+0.10 to +0.90), q = 0.020. Trust in rate: good."
    )
    assert wording.finding(test | {"measure": "ceiling"}, parameters).startswith("ceiling is lower")


def test_a_network_that_loses_is_said_to_lose():
    gap = pd.Series({"mean": -0.024, "low": -0.031, "high": 0.002})
    sentence = wording.network_gap("LSTM", "RW1", gap, 30, is_large=False, is_sure=False)
    assert sentence.endswith("the LSTM network predicts worse than RW1, by 0.024 nats a trial (-0.002 to 0.031).")


def test_a_large_but_uncertain_lead_is_not_called_nothing():
    gap = pd.Series({"mean": 0.09, "low": -0.01, "high": 0.19})
    assert wording.network_gap("LSTM", "RW1", gap, 10, is_large=True, is_sure=False).startswith("It is not clear")


def test_a_score_test_whose_own_sampler_failed_gets_a_caution():
    tests = pd.DataFrame({"converged": [np.nan, True, False]})  # a test of behaviour needs no sampler
    assert "not converged for 1 of the tests" in wording.convergence([], tests)
    assert wording.convergence([], tests[:2]) == ""


def test_parameters_are_listed_under_their_verdict_with_their_lowest_check():
    checks = pd.DataFrame({"retest": [0.2, 0.9, 0.4], "recovery": [0.8, 0.75, 0.1]}, ["a", "b", "c"])
    verdicts = pd.Series(["poor", "good", "poor"], checks.index)
    assert wording.trust(checks, verdicts) == "Good: b (recovery 0.75). Poor: a (retest 0.20), c (recovery 0.10)."


def test_every_work_that_the_methods_can_cite_has_a_reference():
    citations = {each for entry in pb.models.CATALOGUE.values() for each in entry.citation.split("; ")}
    template = (paths.ROOT / "src/psybandit/running/methods.html").read_text("utf-8")
    citations |= set(re.findall(r"[A-Z]\w+(?: et al\.| and [A-Z]\w+)? \(?\d{4}\b", template.replace(" (2", " 2")))
    assert set(map(references.without_brackets, citations)) == set(references.WORKS)
    assert [each[:6] for each in references.cited_in("As Kalman (1960) did (Boos 1992).")] == ["Boos D", "Kalman"]


def test_equations_are_written_as_in_a_paper():
    assert equation_lines("V(c) += k * (r - V(c)); w(c) *= 1 - k, with noise = 1; w(a) += drift^2.") == [
        "V(c) ← V(c) + k × (r − V(c))",
        "w(c) ← w(c) × (1 − k), with noise = 1",
        "w(a) ← w(a) + drift²",
    ]


def test_the_share_of_best_arms_counts_free_choices_in_time_order():
    trials = pd.DataFrame({"subject": "a", "block": 1, "trial": range(5), "choice": [0, 1, 1, 0, 1]})
    trials = trials.assign(reward=[0, 1, 1, 0, 1], forced=trials["trial"] == 4, p_0=0.8, p_1=0.2)[::-1]
    assert pb.behaviour.best_arm_share(trials, by_schedule=False)["a"] == 0.5  # the third and fourth trials count
    assert pb.behaviour.best_arm_share(trials[:-1], by_schedule=True)["a"] == pytest.approx(1 / 3)


def test_a_learning_curve_has_no_short_last_bin():
    trials = pd.DataFrame({"subject": "a", "block": 1, "trial": range(100), "choice": [0, 1] * 50, "reward": 1.0})
    figure = pb.plots.learning_curves(trials)
    middles = figure.axes[1].lines[0].get_xdata()
    plt.close(figure)
    assert (middles[0], middles[-1]) == (5, 96.5)  # trials 1 to 9, and 93 to 100


def test_the_best_arm_is_among_those_on_offer_and_uses_no_later_reward():
    trials = pd.DataFrame({"subject": "a", "block": 1, "choice": [0, 1, 1, 0, 2], "reward": [0, 1, 0, 1, 1]})
    np.testing.assert_equal(chose_best(trials, by_schedule=False), [np.nan, np.nan, 1, 0, np.nan])
    scheduled = trials.assign(p_0=0.2, p_1=0.5, p_2=0.8, offered_0=True, offered_1=True, offered_2=trials.index > 1)
    np.testing.assert_equal(chose_best(scheduled, by_schedule=True), [0, 1, 0, 0, 1])


def test_models_are_chosen_by_name_by_file_and_by_design(tmp_path):
    trials = pd.DataFrame({"subject": "a", "block": 1, "trial": [1, 2], "choice": [0, 1], "reward": [0.0, 1.0]})
    file = tmp_path / "mine.py"
    file.write_text(OWN_MODEL)
    assert list(choose_models(["kf", str(file)], trials)) == ["KF", "Mine"]
    assert list(choose_models(["default", str(file)], trials)) == [*pb.models.suited_to(trials), "Mine"]
    file.write_text(OWN_MODEL + 'models = {"Second": Mine(), "Sticky": pb.models.RW1(perseveration=True)}')
    assert list(choose_models([str(file)], trials)) == ["Second", "Sticky"]
    with pytest.raises(InputError, match="no model 'RW9'.*RW1"):
        choose_models(["RW9"], trials)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", "must define a subclass"),
        ("x = 1\nimport absent_module", "line 2.*absent_module"),
        (OWN_MODEL.replace("rate", "switch"), "own column 'switch'"),
    ],
    ids=["no model", "an error", "a name that is taken"],
)
def test_a_faulty_file_of_models_is_explained(tmp_path, text, cause):
    file = tmp_path / "mine.py"
    file.write_text(text)
    with pytest.raises(InputError, match=cause):
        choose_models([str(file)], pd.DataFrame())


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs with an empty working folder and temporary folder, which must stay empty."""

    def report(trials, scores, *arguments):
        source = trials
        if isinstance(trials, pd.DataFrame):
            source = tmp_path / "trials.csv"
            trials.to_csv(source, index=False)
        if scores is not None:
            scores.to_csv(tmp_path / "scores.csv", index=False)
            arguments = ("--symptoms", str(tmp_path / "scores.csv"), *arguments)
        elsewhere = tmp_path / "elsewhere"
        elsewhere.mkdir()
        monkeypatch.chdir(elsewhere)
        for variable in ("TMPDIR", "PSYBANDIT_RESULTS"):
            monkeypatch.setenv(variable, str(elsewhere))
        monkeypatch.setattr(tempfile, "tempdir", None)
        out = tmp_path / "out"
        assert main(["analyse", str(source), "--out", str(out), *arguments]) == 0

        assert not [path for path in elsewhere.rglob("*") if path.is_file()]
        cells = nbformat.read(out / "your_data.ipynb", 4).cells
        assert not [each.text for cell in cells for each in cell.get("outputs", []) if each.get("name") == "stderr"]
        page = bs4.BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
        assert not page.select("script, link, iframe, img:not([src^='data:'])")
        assert len(page.select("img")) == len(list(out.glob("figures/*.png"))) == len(list(out.glob("figures/*.pdf")))
        for link in (each["href"] for each in page.select("a")):
            assert page.find(id=link[1:]) if link.startswith("#") else (out / link).exists(), link
        return page, lambda name: pd.read_csv(out / "tables" / f"{name}.csv", dtype={"subject": str})

    return report


def whole_report(test):
    return pytest.mark.slow(pytest.mark.whole_run(test))


def summary(page):
    return {row.dt.text: " ".join(each.text for each in row.select("dd")) for row in page.select(".summary div")}


def skipped(page):
    return {line.b.text: line.text.partition("Skipped: ")[2] for line in page.select(".skipped")}


@whole_report
def test_the_report_finds_a_known_model_and_a_planted_effect(report):
    trials, scores = pb.cohorts.example_study(people=50, trials=160, sessions=2)
    trials = trials.assign(choice=trials["choice"].mask(trials["trial"] == 1), onset=trials["trial"] * 2.5)
    odd = "<script>$\\x{ 7u</script>"
    asked = ["--covariates", "age", "--mediate", "anxiety", "learning_rate", "lose_shift", "--models", "RW1", "RWP"]
    page, table = report(trials, scores.rename(columns={"apathy": odd}), *asked)

    assert table("models").set_index("model")["pxp"]["RWP"] > 0.95
    assert "The best model is RWP" in summary(page)["The best model"]
    assert "No network finds more" in summary(page)["What the models miss"]
    assert "learning_rate is higher with higher anxiety" in summary(page)["Symptoms"]
    assert "Trust in learning_rate" in summary(page)["Symptoms"]
    planted = table("findings").set_index(["score", "measure"]).loc["anxiety", "learning_rate"]
    assert planted["low"] < 0.6 < planted["high"]
    retest = table("test_retest").set_index("measure").loc["learning_rate"]
    assert 0 < retest["separate r"] < retest["joint r"]  # the true values are the same in both sessions
    assert table("mediation").set_index("path")["low"]["a"] > 0

    assert (table("subjects")[["missed", "data"]] == [1, "simulated"]).all(axis=None)
    regressors = table("regressors")
    assert regressors["prediction_error"].isna().sum() == 50
    assert (regressors["onset"] == 2.5 * regressors["file_trial"]).all()
    assert odd in page.text
    assert "SIMULATED DATA" in page.text
    assert "V(c) ← V(c) + learning_rate × (r − V(c))" in page.select_one(".equations").text
    first_authors = {each.text.split()[0] for each in page.select(".references li")}
    assert {"Lau", "Piray", "Waltmann"} <= first_authors
    assert "Kalman" not in first_authors
    assert list(skipped(page)) == ["Conditions"]


@whole_report
def test_coin_flips_have_no_best_learner_and_no_missed_structure(report):
    rng = np.random.default_rng(0)
    flips = {name: rng.integers(2, size=20 * 80) for name in ("choice", "reward")}
    asked = ["--models", "RW1", "KF", "--networks", "pretrained", "LSTM"]
    page, table = report(pd.DataFrame({"subject": np.repeat(range(20), 80), **flips}), None, *asked)
    assert summary(page)["The best model"].startswith("No model of learning beats guessing")
    assert summary(page)["What the models miss"].startswith("No network finds more")
    assert table("models").set_index("model")["frequency"].idxmax() == "guessing"
    assert set(table("cross_validation")["model"]) == {"pretrained", "LSTM", "RW1", "KF", "guessing"}
    assert "beta" not in table("subjects")
    assert skipped(page)["Trust in the parameters"] == "no model of learning beats guessing."


@whole_report
def test_groups_that_differ_only_in_their_number_of_trials_have_the_same_parameters(report):
    rng = np.random.default_rng(0)
    task = pb.tasks.restless(subjects=100, trials=150, arms=2)
    people = pd.Index(task["subject"].unique())
    rate = pd.Series(expit(rng.normal(-1.5, 0.5, 100)), people)
    beta = pd.Series(np.exp(rng.normal(1.5, 0.3, 100)), people)
    agents = pb.with_parameters(pb.models.RW1(), learning_rate=rate, beta=beta)
    task["group"] = np.where(task["subject"].isin(people[:50]), "long", "short")
    task = task.query("group == 'long' or trial <= 30")
    trials = pb.simulate(agents, task)
    page, table = report(trials, None, "--models", "RW1", "--skip", *SLOW_SECTIONS, "hmm", "probes")

    tests = table("group_differences").set_index("measure").loc[["learning_rate", "beta"]]
    assert (tests["low"] < 0).all()
    assert (tests["high"] > 0).all()
    assert "unequal numbers of trials" in summary(page)["Groups"]
    halves = pb.split_half(agents.model, trials, joint=False).reliability
    np.testing.assert_allclose(table("parameters")["reliability"].dropna(), halves["spearman_brown"], atol=1e-3)
    assert skipped(page)["What the models miss"] == "you left it out (--skip networks)."


@whole_report
def test_a_bids_folder_with_cues_and_a_model_of_one_s_own(report, tmp_path):
    task = pb.tasks.cue_pairs([(0.8, 0.2), (0.2, 0.8)], subjects=8, trials=40, shows_forgone=[True, False])
    task = task.assign(forced=np.where(task["trial"] <= 4, task["trial"] % 2, np.nan), no_feedback=task["trial"] > 70)
    trials = pb.simulate(pb.with_parameters(pb.models.RW1(), learning_rate=0.3, beta=6), task)
    events = trials.filter(["choice", "forced", "no_feedback"]).assign(
        onset=3.0 * trials["trial"], pair=trials["cue"], points=20 * trials["reward"], other=20 * trials["forgone"]
    )
    names = [f"sub-{number}/func/sub-{number}_task-pairs_events.tsv" for number in range(8)]
    for name, (_, rows) in zip(names, events.groupby(trials["subject"]), strict=True):
        (tmp_path / "bids" / name).parent.mkdir(parents=True)
        rows.to_csv(tmp_path / "bids" / name, sep="\t", index=False, na_rep="n/a")
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    design = ["--cue", "pair", "--forced", "forced", "--no-feedback", "no_feedback", "--forgone", "other"]
    page, table = report(
        tmp_path / "bids", None, *design, "--models", str(tmp_path / "mine.py"), "--skip", *SLOW_SECTIONS
    )

    assert "cues, forced trials, trials without feedback, forgone outcomes" in summary(page)["How the file was read"]
    assert "The best model is Mine" in summary(page)["The best model"]
    assert "A <b>plain</b> delta rule." in page.text
    np.testing.assert_allclose(table("log_evidence")["guessing"], 76 * np.log(0.5))
    person = table("subjects").iloc[0]
    assert person["beta_file_units"] == pytest.approx(person["beta"] / 20)

    saved = pd.read_csv(tmp_path / "out" / "events" / names[0], sep="\t")
    assert saved["onset"].tolist() == [3.0 * trial for trial in range(1, 81)]
    values = np.full((3, 2), 0.5)  # by pair, which counts from 1, and arm
    for row in saved.dropna(subset="points").itertuples():
        error = row.points / 20 - values[row.pair, row.choice]
        assert row.prediction_error == pytest.approx(error, abs=1e-5)
        values[row.pair, row.choice] += person["rate"] * error


@whole_report
def test_a_study_of_three_says_what_it_cannot_support(report):
    rng = np.random.default_rng(0)
    choice = np.r_[rng.integers(2, size=60), np.zeros(30), np.full(30, np.nan)]
    ids = ["007", "=1+1", "<b>", "absent"]
    trials = pd.DataFrame({"ID": np.repeat(ids, 30), "choice": choice, "points": rng.integers(-20, 30, 120)})
    page, table = report(trials, pd.DataFrame({"ID": ["007", "7"], "gad": [1, 2]}), "--models", "RWP")
    subjects = table("subjects").set_index("subject")
    assert sorted(subjects.index) == ["'=1+1", "007", "<b>", "absent"]
    assert "never switches" in subjects["flags"]["<b>"]
    assert np.isnan(subjects["beta"]["absent"])
    span = np.ptp(trials.dropna()["points"])
    np.testing.assert_allclose(subjects["beta_file_units"], subjects["beta"] / span, rtol=1e-6)
    assert len(table("regressors")) == 120
    too_small = [section for section, reason in skipped(page).items() if reason.startswith("this needs at least")]
    assert too_small == [
        "What the models miss",
        "Split halves",
        "Parameter recovery",
        "Model recovery",
        "Symptoms",
        "The manifold",
    ]
    assert "ESTIMATED" in page.text


@pytest.mark.slow
def test_the_command_and_the_report_do_without_a_slow_import():
    code = "import sys, psybandit.running.analyse, psybandit.running.report; sys.exit('nbformat' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
