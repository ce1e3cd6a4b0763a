"""The model of hierarchy.stan in JAX, for NumPyro and nutpie. It runs in the peers' environment.

python jax_samplers.py PEER DATA.json DRAWS.csv WARM_UP MOST_DRAWS

Like CmdStan, it writes a header once it has compiled, and then a line for each iteration, warm-up included.
"""

import json
import sys
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import solve_triangular
from numpyro.infer import NUTS
from numpyro.infer.util import initialize_model

RW1, PERSEVERATION, KALMAN = 1, 2, 3
DF = 4
FIRST_VALUE = 0.5
STEPS_A_CALL = 10  # NumPyro's iterations between returns to Python
SEED = 0


def delta_rule_values(rate, choice, reward):
    def step(value, trial):
        chosen, outcome = trial
        return value + chosen * rate * (outcome - value), value

    return jax.lax.scan(step, jnp.full(choice.shape[1:], FIRST_VALUE), (choice, reward))[1]


def kalman_values(volatility, choice, reward):
    def step(beliefs, trial):
        value, variance = beliefs
        chosen, outcome = trial
        predicted = variance + volatility
        gain = chosen * predicted / (predicted + 1)
        return (value + gain * (outcome - value), (1 - gain) * predicted), value

    first = jnp.full(choice.shape[1:], FIRST_VALUE), jnp.broadcast_to(volatility, choice.shape[1:])
    return jax.lax.scan(step, first, (choice, reward))[1]


def log_likelihood(theta, data):
    """All people at once. Arrays are (trials, arms, people), and only the learning is inside the loop."""
    choice = np.eye(data["arms"], dtype=np.float32)[np.array(data["choice"]) - 1].transpose(1, 2, 0)
    reward = np.array(data["reward"], np.float32).T
    if data["learner"] == KALMAN:
        values = kalman_values(jnp.exp(theta[0]), choice, reward)
    else:
        values = delta_rule_values(jax.nn.sigmoid(theta[0]), choice, reward)
    logits = jnp.exp(theta[1]) * values
    if data["learner"] == PERSEVERATION:
        logits += theta[2] * np.concatenate([0 * choice[:1], choice[:-1]])
    return jnp.sum(choice * jax.nn.log_softmax(logits, axis=1))


def hierarchy(data):
    size = 3 if data["learner"] == PERSEVERATION else 2
    average = numpyro.sample("average", dist.Normal(0, 2.5).expand([size]))
    effect = numpyro.sample("effect", dist.Normal(0, 1).expand([size]))
    spread = numpyro.sample("spread", dist.ImproperUniform(dist.constraints.positive, (), (size,)))
    root = numpyro.sample("root", dist.LKJCholesky(size, 1.0))
    personal = numpyro.sample("personal", dist.ImproperUniform(dist.constraints.real, (), (size, data["people"])))

    scale = spread[:, None] * root
    whitener = solve_triangular(scale, jnp.eye(size), lower=True)
    precision = jnp.sum(whitener**2, axis=0)
    log_prior = -(DF + size) * jnp.log(spread) - (DF + 2 * size) * jnp.log(jnp.diag(root))
    numpyro.factor("covariance", jnp.sum(log_prior - (DF + size) / 2 * jnp.log1p(DF * precision)))

    expected = average[:, None] + effect[:, None] * np.array(data["score"])
    if data["centred"]:
        theta = personal
        standard = whitener @ (theta - expected)
        numpyro.factor("people", -jnp.sum(standard**2) / 2 - data["people"] * jnp.sum(jnp.log(jnp.diag(scale))))
    else:
        theta = expected + scale @ personal
        numpyro.factor("people", -jnp.sum(personal**2) / 2)
    numpyro.factor("choices", log_likelihood(theta, data))


def reported(point):
    """From an unconstrained point, in the order of hierarchy.stan."""
    root = dist.biject_to(dist.constraints.corr_cholesky)(point["root"])
    correlations = (root @ root.T)[np.triu_indices(len(root), 1)]
    effects = jnp.column_stack([point["average"], point["effect"]]).ravel()
    return jnp.concatenate([effects, jnp.exp(point["spread"]), correlations])


def write_line(file, values):
    print(*values, sep=",", file=file, flush=True)


def write_header(file, first):
    write_line(file, ["divergent__", *(f"reported.{number}" for number in range(1, len(first) + 1))])


def run_numpyro(potential, start, file, warm_up, draws):
    kernel = NUTS(potential_fn=potential)
    state = jax.jit(lambda point: kernel.init(jax.random.key(SEED), warm_up, point, (), {}))(start)

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, jnp.append(state.diverging, reported(state.z))

    advance = jax.jit(lambda state: jax.lax.scan(step, state, length=STEPS_A_CALL)).lower(state).compile()
    write_header(file, jax.jit(reported)(start))
    for _ in range((warm_up + draws) // STEPS_A_CALL):
        state, rows = advance(state)
        for row in np.asarray(rows):
            write_line(file, row)


def run_nutpie(potential, start, file, warm_up, draws):
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    first, unravel = ravel_pytree(start)
    first = np.asarray(first)
    report = jax.jit(lambda flat: reported(unravel(flat)))

    @jax.jit
    def density_and_gradient(flat):
        return jnp.append(*jax.value_and_grad(lambda flat: -potential(unravel(flat)))(flat))

    def log_density(flat):
        both = np.asarray(density_and_gradient(flat.astype(np.float32)), float)
        return both[0], both[1:]

    def record(flat):
        """nutpie calls it after every iteration, but does not tell it of divergences."""
        values = np.asarray(report(flat.astype(np.float32)), float)
        write_line(file, [np.nan, *values])
        return {"reported": values}

    model = from_pyfunc(
        len(first),
        make_logp_fn=lambda: log_density,
        make_expand_fn=lambda *seeds: record,
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[report(first).shape],
        expanded_names=["reported"],
    )
    log_density(first)
    write_header(file, report(first))
    nutpie.sample(model, tune=warm_up, draws=draws, chains=1, cores=1, seed=SEED, progress_bar=False)


def main(peer, data_file, draws_file, warm_up, draws):
    model = partial(hierarchy, json.loads(Path(data_file).read_text()))
    prepared = initialize_model(jax.random.key(SEED), model, validate_grad=False)
    run = {"NumPyro": run_numpyro, "nutpie": run_nutpie}[peer]
    with open(draws_file, "w") as file:
        run(prepared.potential_fn, prepared.param_info.z, file, int(warm_up), int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])
