"""Cues, offers, sides, phases and outcomes, from a file's own columns to the trials table."""

import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.errors import InputError, Question


def table(**columns):
    size = max(len(values) for values in columns.values() if not isinstance(values, str))
    usual = {"subject": "a", "choice": np.resize([0, 0, 1], size), "reward": np.resize([1, 0, 0, 1], size)}
    return pd.DataFrame(usual | {name: list(values) if np.ndim(values) else values for name, values in columns.items()})


def answered(source, **options):
    """Read it with the first answer to the one question that it raises."""
    with pytest.raises(Question) as asked:
        pb.read_trials(source, **options)
    return pb.read_trials(source, **options | asked.value.answers[0])


def values(column):
    return [None if pd.isna(value) else value for value in column]


def on_offer(trials):
    return trials.filter(regex=r"^offered_\d$").astype(int).to_numpy().tolist()


def test_arithmetic_gives_the_reward_and_its_terms_are_kept():
    study = table(gain=[90, 90, 40], loss=[0, -400, -10]).drop(columns="reward")
    trials = answered(study)
    assert trials["file_reward"].tolist() == [90, -310, 30]
    assert trials["loss"].tolist() == [0, -400, -10]
    assert pb.read_trials(study, reward="Gain + LOSS")["file_reward"].tolist() == [90, -310, 30]
    assert (trials["file_reward_low"] + trials["file_reward_span"] * trials["reward"]).tolist() == [90, -310, 30]
    unsigned = study.rename(columns={"loss": "Amount lost"}).assign(**{"Amount lost": [None, 400, 10]})
    assert pb.read_trials(unsigned, reward="gain - `Amount lost`.fillna(0)")["file_reward"].tolist() == [90, -310, 30]


def test_a_minus_sign_is_not_taken_for_punctuation_in_a_name():
    assert pb.read_trials(table(shock=[1, 0, 0]), reward="-shock")["reward"].tolist() == [0, 1, 1]


def test_text_in_a_file_is_never_evaluated(tmp_path):
    code = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    study = table(phase=[code, "main", "main", "main"], **{code: [1, 2, 3, 4], "1 + 1": [5, 6, 5, 6]})
    assert len(pb.read_trials(study, where="phase == 'main'")) == 3
    assert pb.read_trials(study, reward="1 + 1")["file_reward"].tolist() == [5, 6, 5, 6]
    assert not (tmp_path / "ran").exists()


def test_where_ignores_letter_case_and_catches_a_slip():
    study = table(phase=["Practice", "practice ", "Main", "Main", "main"])
    assert len(pb.read_trials(study, where="phase != 'practice'")) == 3
    with pytest.raises(InputError, match="Did you mean 'practice'"):
        pb.read_trials(study, where="phase != 'practise'")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "stage == 1"}, "'stage' is not defined"),
        ({"where": "n = 1"}, "write =="),
        ({"where": "n > 9"}, "keeps no rows"),
        ({"forced": "n"}, "neither yes nor no"),
        ({"forced": "n + 1"}, "must be true or false"),
        ({"positions": ["0", "1"]}, "--positions needs --offered"),
        ({"reward_range": (1, 0)}, "the lowest reward and then the highest"),
        ({"reward_range": (0, 0.5)}, "row 0, column 'reward': '1' is outside --reward-range"),
        ({"reward_values": ["win"]}, "takes pairs"),
        ({"reward_values": {1: "much"}}, "must give a number"),
        ({"cue": "pair"}, "There is no column 'pair'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        pb.read_trials(table(n=[1, 2, 3, 4]), **options)


def test_cues_stay_in_time_order_and_count_their_own_arms():
    trials = pb.read_trials(table(pair=list("xyxyxy"), choice=list("ACBDAD")), cue="pair")
    assert trials["cue"].tolist() == list("xyxyxy")
    assert trials["choice"].tolist() == [0, 0, 1, 1, 0, 1]
    assert trials["file_choice"].tolist() == list("ACBDAD")
    assert trials.attrs["arms"] == ["A or C", "B or D"]


def test_a_cue_may_span_columns_have_fewer_arms_and_count_its_own_trials():
    study = table(shape=list("ooooxx"), hue=list("rgrgrr"), trial=[1, 1, 2, 2, 1, 2])
    trials = pb.read_trials(study, cue=["shape", "hue"])
    assert trials["cue"].tolist() == ["o / r", "o / g", "o / r", "o / g", "x / r", "x / r"]
    assert trials["trial"].tolist() == [1, 2, 3, 4, 5, 6]
    unequal = pb.read_trials(table(pair=list("xxxyy"), choice=list("ABCDE")), cue="pair")
    assert on_offer(unequal) == [[1, 1, 1]] * 3 + [[1, 1, 0]] * 2


def test_overlapping_offers_become_masks_and_fixed_pairs_cues():
    study = table(left=list("ABCA"), right=list("BCAC"), choice=list("BBAC"))
    trials = pb.read_trials(study, offered=["left", "right"])
    assert on_offer(trials) == [[1, 1, 0], [0, 1, 1], [1, 0, 1], [1, 0, 1]]
    assert trials["choice"].tolist() == [1, 1, 0, 2]
    pairs = table(left=list("ACBD"), right=list("BDAC"), choice=["f", "j", "f", None])
    trials = pb.read_trials(pairs, offered=["left", "right"], positions=["f", "j"])
    assert trials["cue"].tolist() == ["A / B", "C / D"] * 2
    assert values(trials["choice"]) == [0, 1, 1, None]
    assert "offered_0" not in trials


def test_offers_in_other_forms():
    one_side = table(on_left=list("ABBA"), choice=list("LLRR"))
    assert pb.read_trials(one_side, offered="on_left", positions=["L", "R"])["file_choice"].tolist() == list("ABAB")
    digits = table(kind=[12, 21, 13, 32], choice=[1, 1, 0, 0])
    trials = pb.read_trials(digits, offered=["kind // 10", "kind % 10"], positions=[1, 0])
    assert trials["file_choice"].tolist() == ["1", "2", "3", "2"]
    flags = table(a=[1, 1, 0], b=[1, 0, 1], c=[0, 1, 1], choice=[1, 3, 2])
    assert on_offer(pb.read_trials(flags, offered=["a", "b", "c"])) == [[1, 1, 0], [1, 0, 1], [0, 1, 1]]
    alone = table(left=["A", None, "B"], right=["B", "A", "A"], choice=list("BAA"))
    assert pb.read_trials(alone, offered=["left", "right"])["forced"].tolist() == [False, True, False]


def test_a_choice_that_is_not_on_offer_may_be_a_place():
    study = table(left=list("ABA"), right=list("BAB"), choice=["left", "left", "right"])
    assert answered(study, offered=["left", "right"])["file_choice"].tolist() == list("ABB")


def test_a_schedule_follows_its_option_from_place_to_place():
    study = table(left=list("AB"), right=list("BA"), choice=list("LR"), pl=[0.8, 0.3], pr=[0.2, 0.7])
    trials = pb.read_trials(study, offered=["left", "right"], positions=["L", "R"], schedule=["pl", "pr"])
    assert trials["p_0"].tolist() == [0.8, 0.7]


def test_forced_trials_a_transfer_phase_and_forgone_outcomes():
    study = table(told=["yes", "no", "", "no"], phase=list("aaab"), reward=[10, 0, 0, 99], other=[0, None, 10, 10])
    trials = pb.read_trials(study, forced="told", no_feedback="phase == 'b'", forgone="other")
    assert trials["forced"].tolist() == [True, False, False, False]
    assert trials["no_feedback"].tolist() == [False, False, False, True]
    assert values(trials["reward"]) == [1, 0, 0, None]
    assert values(trials["forgone"]) == [0, None, 1, None]


def test_values_carry_into_a_block_without_feedback_only_if_the_user_says_so():
    study = table(block=[1, 1, 1, 2, 2], trial=[1, 2, 3, 1, 2])
    assert answered(study, no_feedback="block == 2")["block"].tolist() == [1] * 5


def test_a_file_s_own_column_is_not_mistaken_for_the_engine_s():
    names = ["cue", "forced", "forgone", "no_feedback", "offered_0", "p_0", "sd", "reward_if_1", "reward_low"]
    trials = pb.read_trials(table(onset=[0.5, 2.5, 4.5], **dict.fromkeys(names, [1, 0, 1])), ignore=names)
    assert not set(names) & set(trials)
    assert trials.attrs["other_columns"] == ["onset", *(f"{name} (file)" for name in names)]


@pytest.mark.parametrize("options", [{"cue": "valence"}, {"condition": "valence"}])
def test_gains_and_losses_are_coded_apart(options):
    study = table(valence=["gain", "loss"] * 4, reward=[10, 0, 0, -10, 10, -10, 0, 0], n=range(8))
    trials = pb.read_trials(study, **options).sort_values("n")
    assert trials["reward"].tolist() == [1, 1, 0, 0, 1, 0, 0, 1]
    assert trials["file_reward_low"].tolist() == [0, -10] * 4
    assert "win_above" not in trials


def test_so_are_points_and_unlabelled_blocks():
    points = np.random.default_rng(0).integers(0, 50, 30)
    study = table(frame=["gain"] * 30 + ["loss"] * 30, reward=[*points, *(points - 100)], choice=[0, 1] * 30)
    trials = pb.read_trials(study, condition="frame")
    assert trials["reward"][:30].tolist() == trials["reward"][30:].tolist()
    assert trials["win_above"].nunique() == 1
    alike = pb.read_trials(study.assign(reward=[*points, *(points + 1)]), condition="frame")
    assert alike["file_reward_span"].unique().tolist() == [np.ptp(points) + 1]
    blocks = table(block=[1] * 12 + [2] * 12, reward=[1, 0] * 6 + [0, -1] * 6)
    assert pb.read_trials(blocks)["reward"].tolist() == [1, 0] * 12


def test_a_condition_that_goes_with_the_cue_leaves_the_trials_interleaved():
    study = table(pair=list("xyxy"), valence=list("glgl"), reward=[1, 0, 0, -1])
    trials = pb.read_trials(study, cue="pair", condition="valence")
    assert trials["condition"].tolist() == list("glgl")
    assert trials["block"].nunique() == 1


def test_a_stated_range_makes_a_person_s_rewards_independent_of_the_others():
    study = table(subject=list("aaabbb"), reward=[20, 60, 40, 5, 95, 50])
    for part in (study, study[:3]):
        assert pb.read_trials(part, reward_range=(0, 100))["reward"][:3].tolist() == [0.2, 0.6, 0.4]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [([0, 1, 1], 11), ([0, 1, 1], 2), ([0, 1, 1], 0.1), ([-1, 1, 1], 0), ([-1, 0, 1], 2), (range(20, 60), 550)],
)
def test_one_odd_reward_never_rescales_a_study(usual, odd):
    rewards = np.random.default_rng(1).choice(usual, 120).astype(float)
    clean = pb.read_trials(table(reward=rewards))
    rewards[7] = odd
    with pytest.raises(Question, match=f"row 7, column 'reward': '{odd}'"):
        pb.read_trials(table(reward=rewards))
    assert answered(table(reward=rewards))["reward"].drop(7).tolist() == clean["reward"].drop(7).tolist()
    assert pb.read_trials(table(reward=rewards), ignore="reward")["file_reward"][7] == odd


def test_words_and_codes_become_rewards():
    assert pb.read_trials(table(reward=["Win", "lose", "WIN"]))["reward"].tolist() == [1, 0, 1]
    coins = table(reward=["coin", "rock", "coin"])
    with pytest.raises(Question, match="--reward-values coin=1 rock=0"):
        pb.read_trials(coins)
    assert pb.read_trials(coins, reward_values=["Coin=0", "rock=1"])["reward"].tolist() == [0, 1, 0]
    assert pb.read_trials(table(reward=[1.0, 2.0, 2.0]), reward_values={1: 1, 2: 0})["reward"].tolist() == [1, 0, 0]
    assert pb.read_trials(table(reward=[5, None, 5]), reward_values={"": 0})["reward"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("amounts", [(0, 1), (-5, 10), (0, 0.1)])
@pytest.mark.parametrize("start", [0, 2000])
@pytest.mark.parametrize("restarts", [["subject"], ["subject", "block"]])
def test_the_steps_of_a_running_total_are_the_rewards(amounts, start, restarts):
    rng = np.random.default_rng(2)
    study = table(
        subject=np.repeat(range(6), 60), block=np.tile(np.repeat([1, 2], 30), 6), choice=rng.integers(0, 2, 360)
    )
    paid = pd.Series(rng.choice(amounts, 360))
    study["reward"] = start + paid.groupby([study[name] for name in restarts]).cumsum()
    assert answered(study)["file_reward"].tolist() == pytest.approx(paid.tolist())


def test_not_responding_can_be_a_choice():
    assert answered(table(choice=["space", None, None, "space"]))["choice"].tolist() == [1, 0, 0, 1]


@pytest.mark.slow
def test_guessing_is_scored_among_the_arms_on_offer_and_on_free_trials_only():
    study = table(left=[1, 3, 2, 1], right=[2, 4, 4, 3], choice=[1, 3, 2, 3], told=[1, 0, 0, 0])
    trials = pb.read_trials(study, offered=["left", "right"], forced="told")
    guessing = pb.log_likelihood(pb.models.QL(), trials, learning_rate=0.3, beta=1e-9)
    assert guessing.item() == pytest.approx(3 * np.log(1 / 2))
