"""The HMM against enumeration of every path through its full state space."""

import itertools

import numpy as np
import pandas as pd
import pytest
from examples import one_block, random_trials
from scipy import optimize

import psybandit as pb
from psybandit.data.trials import encode
from psybandit.hmm.fits import _batches
from psybandit.hmm.inference import decode, smooth


def matrices(enter, leave, arms):
    """State 0 explores, and state k + 1 exploits arm k."""
    transition = np.diag(np.r_[1 - enter, [1 - leave] * arms])
    transition[0, 1:], transition[1:, 0] = enter / arms, leave
    return transition, np.vstack([np.full(arms, 1 / arms), np.eye(arms)])


def every_path(choices, enter, leave, arms, free_start=False):
    transition, emission = matrices(enter, leave, arms)
    paths = np.array(list(itertools.product(range(arms + 1), repeat=len(choices))))
    first = transition[0] if free_start else np.eye(arms + 1)[0]
    return paths, first[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(axis=1) * emission[
        paths, choices
    ].prod(axis=1)


@pytest.mark.parametrize("arms", [2, 3, 4])
@pytest.mark.parametrize("seed", range(6))
def test_inference_matches_enumeration_with_blocks_misses_and_padding(arms, seed):
    trials = random_trials(seed, subjects=3, blocks=2, longest=7, arms=arms, misses=0.1)
    enter, leave = np.random.default_rng(seed).uniform(0.05, 0.95, (2, 3))
    for people, _, choices in _batches(encode(trials, arms=arms)):
        posterior = smooth(choices, enter[people], leave[people])
        for lane, person in enumerate(people):
            rows, real = trials[trials["subject"] == f"{person:03}"].dropna(), choices.real[:, lane]
            for free_start in (False, True):
                total, exploit, best = 0, [], []
                for _, block in rows.groupby("block"):
                    paths, joint = every_path(
                        block["choice"].astype(int), enter[person], leave[person], arms, free_start
                    )
                    total += np.log(joint.sum())
                    exploit += list(joint @ (paths > 0) / joint.sum())
                    best.append((paths > 0, joint))
                ours = decode(choices, enter[people], leave[people], free_start)[real, lane]
                for path, (exploits, joint) in zip(
                    np.split(ours, np.cumsum([e.shape[1] for e, _ in best])), best, strict=False
                ):
                    assert joint[(exploits == path).all(axis=1)].max() == pytest.approx(joint.max())
                if not free_start:
                    assert posterior.log_likelihood[lane] == pytest.approx(total)
                    np.testing.assert_allclose(posterior.exploit[real, lane], exploit, atol=1e-12)


def test_the_default_fit_is_the_maximum_of_the_enumerated_likelihood():
    blocks = [[0, 1, 1, 1, 1, 1], [2, 0, 1, 2, 2, 2], [1, 1, 1, 1, 0, 2], [0, 2, 1, 0, 0, 0]]
    fit = pb.fit_hmm(pd.concat([one_block(choices).assign(block=n) for n, choices in enumerate(blocks)]))
    expected = optimize.minimize(
        lambda x: -sum(np.log(every_path(choices, *x, 3)[1].sum()) for choices in blocks),
        [0.5, 0.5],
        bounds=[(1e-6, 1 - 1e-6)] * 2,
    )
    assert fit.converged.item()
    assert fit.log_likelihood.item() == pytest.approx(-expected.fun, abs=1e-4)
    np.testing.assert_allclose(fit.parameters.iloc[0, :2], expected.x, atol=5e-3)


def test_simulated_parameters_and_states_are_recovered():
    true = pd.DataFrame({"explore_to_exploit": [0.2, 0.4], "exploit_to_explore": [0.1, 0.05]}, ["a", "b"])
    trials = pb.hmm.simulate(true, trials=3000).sample(frac=1, random_state=0)
    fit = pb.fit_hmm(trials, restarts=2)
    np.testing.assert_allclose(fit.parameters[true.columns], true, rtol=0.25)
    assert (fit.states["explore"] == trials["explore"]).mean() > 0.85
    np.testing.assert_allclose(
        fit.parameters["stationary_explore"], trials.groupby("subject")["explore"].mean(), atol=0.03
    )


def test_odd_people_are_flagged_and_stop_nobody():
    people = {
        "absent": [np.nan] * 9,
        "cycles": [0, 1, 2] * 20,
        "plain": [0, 1, 2, 2, 2, 2, 2, 2, np.nan, 2, 0],
        "stuck": [1] * 40,
    }
    trials = pd.concat([one_block(choices, subject=name) for name, choices in people.items()], ignore_index=True)
    fit = pb.fit_hmm(trials)
    assert fit.flags.tolist() == ["too few answered trials", "no exploitation", "", "never switches"]
    assert fit.parameters.loc["absent"].isna().all()
    assert fit.parameters["p_explore"][["cycles", "stuck"]].tolist() == [1, 1 / 40]
    assert fit.states["explore"].isna().tolist() == trials["choice"].isna().tolist()


def test_the_published_procedure_needs_three_arms():
    with pytest.raises(ValueError, match="three arms"):
        pb.fit_hmm(random_trials(), as_published=True)
