import numpy as np
import pandas as pd
import pytest

from psybandit.data import questionnaires


def test_scores_by_hand():
    gad7 = questionnaires.score_gad7(pd.DataFrame([[0, 1, 2, 3, 0, 1, 2], [3] * 6 + [np.nan]]))
    np.testing.assert_array_equal(gad7, [9, np.nan])
    ami = questionnaires.score_ami(pd.DataFrame(np.eye(18)), zero="completely true")
    assert (ami["total"] == 1).all()
    assert ami[["behavioural", "social", "emotional"]].sum().tolist() == [6, 6, 6]
    assert ami["apathy"][[0, 1, 4]].tolist() == [0, 1, 1]


def test_the_screen_needs_both_a_wide_spread_and_jumps():
    table = questionnaires.screen(pd.DataFrame([[0, 4] * 9, [0] * 9 + [4] * 9, [0, 3] * 9]))
    assert table["suspicious"].tolist() == [True, False, False]
    assert table["jumps"].tolist() == pytest.approx([1, 1 / 17, 1])


def test_answers_on_the_wrong_scale_are_refused():
    with pytest.raises(ValueError, match="from 0 to 3, unlike 4 in row 0, column 6"):
        questionnaires.score_gad7(pd.DataFrame([[1, 2, 3, 1, 2, 3, 4]]))
    with pytest.raises(ValueError, match="18 items"):
        questionnaires.score_ami(pd.DataFrame(np.zeros((1, 17))), zero="completely true")


def test_the_caller_must_say_which_way_the_ami_s_answers_run():
    agrees_with_every_item = pd.DataFrame(np.full((1, 18), 4))
    assert questionnaires.score_ami(agrees_with_every_item, zero="completely untrue")["total"].item() == 0
    assert questionnaires.score_ami(agrees_with_every_item, zero="completely true")["total"].item() == 72
    with pytest.raises(TypeError, match="zero"):
        questionnaires.score_ami(agrees_with_every_item)
    with pytest.raises(ValueError, match="zero must be"):
        questionnaires.score_ami(agrees_with_every_item, zero="untrue")
