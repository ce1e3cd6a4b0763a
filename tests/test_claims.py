import numpy as np
import pandas as pd
import pytest

from psybandit.compendium import claims
from psybandit.running import paths


@pytest.mark.parametrize(
    ("published", "tolerance", "inside", "outside"),
    [
        ("0.119", "0.001", 0.1199, 0.1201),
        ("18", "0", 18, 19),
        ("<0.001", "bound", 0.0009, 0.001),
        (">0.1", "bound", 0.105, np.nan),
        ("0.086", "verdict", 0.9, 0.04),
        ("yes", "exact", True, False),
    ],
)
def test_each_kind_of_tolerance_can_pass_and_fail(published, tolerance, inside, outside):
    assert claims.agrees(published, tolerance, inside)
    assert not claims.agrees(published, tolerance, outside)


def test_a_wrong_value_differs_and_gives_a_reason():
    rows = claims.judge({"fig3.Healthy.estimate": 0.2704, "fig3.Bipolar.estimate": 0.3})
    assert rows["status"].tolist() == ["reproduced", "differs"]
    assert rows["recomputed"].tolist() == ["0.2704", "0.3000"]
    assert rows["note"].astype(bool).tolist() == [False, True]


def test_a_tolerance_that_could_hardly_fail_is_marked():
    caveat = claims.read_claims()["caveat"]
    assert caveat["yan.umap.log_ratio.axis_1"] == caveat["yan.umap.p_explore.axis_2"] == claims.WIDE
    assert caveat["yan.umap.p_explore.axis_1"] == ""


def test_slips_in_a_notebook_are_errors():
    with pytest.raises(KeyError, match="no claim"):
        claims.judge({"fig99": 1.0})
    with pytest.raises(TypeError, match="True or False"):
        claims.agrees("yes", "exact", 0.3)


def test_the_committed_scorecard_has_every_claim_and_explains_every_failure():
    listed = claims.read_claims()
    scorecard = pd.read_csv(paths.TABLES / "scorecard.csv", dtype=str, keep_default_na=False)
    assert list(scorecard) == ["paper", "claim", "published", "recomputed", "status", "note", "tolerance", "caveat"]
    for column in ["tolerance", "caveat"]:
        assert scorecard[column].tolist() == listed[column].tolist()
    assert scorecard["claim"].tolist() == (listed["place"] + ": " + listed["claim"]).tolist()
    assert scorecard["published"].tolist() == listed["published"].tolist()
    assert set(scorecard["status"]) == {"reproduced", "differs", "not checkable"}
    failed = (scorecard["status"] != "reproduced").to_numpy()
    assert scorecard["note"][failed].tolist() == listed["note"][failed].tolist()
    assert listed["note"][failed].all()
