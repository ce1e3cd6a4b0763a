"""The report in a real browser, with as much to say and as wide a table as a study is likely to give it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from browser import NARROW, offline_page, overflows
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

import psybandit as pb
from psybandit.running.report_page import FIRST, report_page

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1280, "height": 800}
A4 = {"width": 680, "height": 1009}  # pixels, within margins of 15 mm
SECTIONS = ["How the file was read", "The best model", "Who was flagged", "Whether it fits", "What the models miss"]
MEASURES = ["persistence_weight", "disconfirming_rate", "lose_shift"]


@pytest.fixture
def report(tmp_path, monkeypatch):
    """The address of a page that `pb.Report` has filled."""
    cells = [new_markdown_cell("# A study")]

    def display(shown, raw=False, metadata=None):
        data = shown if raw else {"text/html": shown.data}
        cells.append(new_code_cell(outputs=[new_output("display_data", data, metadata=metadata or {})]))

    monkeypatch.setattr("psybandit.running.report.display", display)
    contrasts = [f"in healthy_control than in {group}" for group in ("amphetamine", "heroin", "alcohol")]
    rows = pd.MultiIndex.from_product([["unadjusted"], contrasts, MEASURES], names=["analysis", "contrast", "measure"])
    numbers = dict(effect=-0.512, low=-1.234, high=-0.123, unit="natural units", r=-0.1, icc=-0.1, n=1000, p=0, q=0)
    tests = pd.DataFrame(numbers, rows)
    parameters = pd.DataFrame({"rises": True, "verdict": "poor"}, MEASURES[:2])

    options = ("display.float_format", None, "display.max_colwidth", 50, "display.max_rows", 60)
    with plt.rc_context(), pd.option_context(*options):  # a report changes these for good
        run = pb.Report(tmp_path)
        for heading in SECTIONS:
            cells.append(new_markdown_cell(f"## {heading}"))
            run.conclude(heading, "A conclusion that needs two lines. " * 4)
        for heading in ("Groups", "Conditions"):
            cells.append(new_markdown_cell(f"## {heading}"))
            run.show(tests, heading)
            run.findings(heading, tests, parameters, run.words.family(tests, 0.05))
        run.figure(pb.plots.distributions(pd.DataFrame(np.eye(4))), "wide")
        cells.append(new_markdown_cell("## Summary", metadata={"tags": [FIRST]}))
        run.summarise()
    (tmp_path / "report.html").write_text(report_page(cells, []), "utf-8")
    return (tmp_path / "report.html").as_uri()


def right_edges(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => each.getBoundingClientRect().right)")


def test_the_report_fits_a_laptop_a_phone_and_a4(report):
    with offline_page() as page:
        page.set_viewport_size(LAPTOP)
        page.goto(report)
        summary = page.locator(".summary").bounding_box()
        assert summary["y"] + summary["height"] < LAPTOP["height"]
        assert right_edges(page, "nav")[0] <= summary["x"], "the contents stand beside the text"
        page.click("nav >> text=Groups")
        assert abs(page.locator("#Groups h2").bounding_box()["y"]) < 50
        assert page.locator("nav").bounding_box()["y"] >= 0, "and stay in view"
        assert not overflows(page)

        page.set_viewport_size(NARROW)
        assert not overflows(page)
        assert max(right_edges(page, "img, .summary dd")) <= NARROW["width"]

        page.set_viewport_size(A4)
        page.emulate_media(media="print")
        assert max(right_edges(page, "td, th, img")) <= A4["width"], "paper cannot be scrolled"
