"""What a fit says about how well the choices determine it."""

import numpy as np
import pytest
from examples import learners
from statsmodels.tools.numdiff import approx_hess3

import psybandit as pb


class Unused(pb.models.QL):
    parameters = {**pb.models.QL.parameters, "spare": pb.Parameter()}


class Product(pb.models.QL):
    parameters = {**pb.models.QL.parameters, "size": pb.Parameter(low=0)}

    def logits(self, p, state):
        return p.size * super().logits(p, state)


@pytest.mark.parametrize(("by", "method"), [("subject", "map"), (None, "ml")])
@pytest.mark.parametrize(
    ("model", "flat"),
    [
        (pb.models.Kalman(as_published=True), ["volatility", "stochasticity"]),
        (Product(), ["beta", "size"]),
        (Unused(), ["spare"]),
        (pb.models.Kalman(), []),
        (pb.models.QLP(), []),
    ],
)
def test_flat_directions_are_flagged_and_get_no_standard_error(model, flat, by, method):
    fit = pb.fit(model, learners(), by=by, method=method, starts=1)
    assert (fit.flat == fit.flat.columns.isin(flat)).all(axis=None)
    assert fit.flags.str.contains(f"flat in {', '.join(flat)}").tolist() == [bool(flat)] * len(fit.flags)
    assert fit.standard_errors[flat].isna().all(axis=None)


def test_one_person_s_standard_errors_are_those_of_the_natural_scale_s_hessian():
    model, trials = pb.models.QLP(), learners(subjects=1, trials=360)
    fit = pb.fit(model, trials, by=None, starts=2)

    def loss(values):
        return -pb.log_likelihood(model, trials, **dict(zip(fit.parameters, values, strict=True))).sum()

    covariance = np.linalg.inv(approx_hess3(fit.parameters.iloc[0].to_numpy(), loss))
    np.testing.assert_allclose(fit.standard_errors.iloc[0], np.sqrt(covariance.diagonal()), rtol=1e-3)


def test_model_recovery_names_the_model_that_played():
    agents = {
        "values": pb.with_parameters(pb.models.RW1(), learning_rate=0.5, beta=6),
        "alternates": pb.with_parameters(pb.models.LIN(1), weights=[[2, -4, 0, 0]]),
    }
    evidence = pb.recover_models(agents, pb.tasks.restless(subjects=11, trials=150, arms=2), starts=1)
    assert evidence.groupby("simulated").sum().idxmax(axis=1).to_dict() == {name: name for name in agents}
