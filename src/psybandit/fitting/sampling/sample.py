"""`sample`: the checks, the store's key, and the call of the sampler."""

import dataclasses
import hashlib
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...data.trials import encode
from ...engine.encoding import encode_for
from ...engine.identity import describe
from ...models.base import Model
from ...runtime.parallel import worker_count
from ...runtime.store import Store, Work, check_rescored, obtain
from .covariates import by_subject
from .design import Design, design_of
from .likelihood import log_likelihoods
from .posterior import Posterior, tidy_posterior
from .priors import Priors
from .run import Request, Settings, run

VERSION = 3  # raise it when the sampler's draws change, to retire stored posteriors
FEW_PEOPLE = 64  # up to here a call of the engine costs about the same for eight chains as for four
MOST_QUANTITIES = 30
LEAST_LIMIT = 100


class ConvergenceWarning(UserWarning):
    """The sampler reached its limit before it converged."""


def sample(
    model: Model,
    trials: pd.DataFrame,
    *,
    effects: str | Mapping[str, str] | None = None,
    people: pd.DataFrame | None = None,
    guessers: bool = True,
    priors: Priors | None = None,
    ess: int = 400,
    limit: int = 20_000,
    until: str = "everyone",
    chains: int | None = None,
    keep_people: bool = False,
    arms: int | None = None,
    seed: int = 0,
    store: Store | None = None,
    workers: int | None = None,
) -> Posterior:
    """Draw from the posterior of a population of people with correlated parameters, by MCMC.

    Args:
        model: Any model but a network.
        trials: A trials table.
        effects: A formula for every parameter, such as "group + age", or a dict with one for some parameters. A column
            that varies within a person, such as "condition", also gets a personal effect.
        people: A row for each person, with the IDs in its index or a column `subject`. The formulas' columns come from
            here or from `trials`.
        guessers: Allow that some people choose at random, so that they do not distort the population.
        priors: Any that should differ from the defaults.
        ess: The effective sample size that every quantity of the population must reach, with an R-hat below 1.01.
        limit: The most iterations of each chain. If they are not enough, there is a `ConvergenceWarning`, and the
            result's `failure` says for whom.
        until: "everyone" waits for each person's parameters to converge too, and "population" does not.
        chains: By default 4, or 8 for up to 64 people.
        keep_people: Keep each person's draws for `to_arviz`, and not only their summaries. They are large.
        arms: Give it only if nobody ever chose the highest one.
        seed: One seed gives one result on one kind of processor, whatever the number of workers.
        store: Where to keep the result, and to look for it.
        workers: The most threads that a large study may use.
    """
    if model.network:
        raise ValueError(f"{model.name} is a network, and has too many weights for each person to have their own.")
    plain = encode(trials, arms=arms)
    subjects = pd.Index(plain.subjects, name="subject")
    if len(subjects) < 2:
        raise ValueError("A population needs at least two people. For one, use pb.fit.")
    chains = (8 if len(subjects) <= FEW_PEOPLE else 4) if chains is None else chains
    if until not in ("everyone", "population"):
        raise ValueError(f'until must be "everyone" or "population", not {until!r}.')
    if chains < 2 or ess < 1 or limit < LEAST_LIMIT:
        raise ValueError(f"The sampler needs at least 2 chains, a positive ess, and a limit of at least {LEAST_LIMIT}.")
    settings = Settings(int(chains), int(ess), int(limit), until, bool(keep_people))
    people = None if people is None else by_subject(people, "people")
    design = design_of(model, plain.arms, trials, subjects, effects, people, priors or Priors(), guessers)
    if design.hierarchy.size > MOST_QUANTITIES:
        raise ValueError(
            f"Each person would have {design.hierarchy.size} parameters and personal effects, and the limit is "
            f"{MOST_QUANTITIES}. Use a smaller model, or let fewer parameters vary within people."
        )
    data = encode_for(design.model, trials, plain.arms)
    request = Request(design, data, settings, seed, store, workers)
    return posterior_of(request, None if people is None else people.index)


def posterior_of(request: Request, listed: pd.Index | None = None) -> Posterior:
    """Sample, or find the result in the store. `listed` holds the IDs in the table of people."""
    design = request.design
    data = request.data
    key = {
        "kind": "sample",
        "data": data.fingerprint(),
        "model": describe(design.model, data.arms, data),
        "settings": dataclasses.asdict(request.settings) | {"design": _digest(design), "version": VERSION},
        "seed": request.seed,
    }
    task = (design, data, request.settings, request.seed, worker_count(request.workers))
    work = Work(key, run, lambda: [task], 1)
    record = obtain(work, request.store)
    if request.store:
        check_rescored(work, record["log_likelihood"], log_likelihoods(design.model, data, record["natural_mean"]))
    posterior = tidy_posterior(request, record, listed)
    if posterior.failure:
        warnings.warn(posterior.failure, ConvergenceWarning, stacklevel=3)
    return posterior


def _digest(design: Design) -> str:
    """Of the hierarchy, rounded so that it is the same on any processor."""
    hierarchy = design.hierarchy
    arrays = hierarchy.offset, hierarchy.loadings, hierarchy.to_theta, hierarchy.sd_scale
    digest = hashlib.sha256()
    for array in (*arrays, np.array([hierarchy.sd_df, *(hierarchy.guessers or ())], float)):
        digest.update((array.round(5) + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()
