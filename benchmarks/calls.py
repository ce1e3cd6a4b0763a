"""A call of every public function whose work depends on its input. Settings are fixed, so only the size changes."""

import functools
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import psybandit as pb


def drawn(draw):
    """A figure costs little until it is rendered."""

    def call():
        draw().figure.savefig(io.BytesIO())
        plt.close("all")

    return call


def bids_folder(trials, folder):
    """An events file for each person, and the table that is read from them."""
    folder.mkdir()
    for number, (_, rows) in enumerate(trials.groupby("subject")):
        events = rows.drop(columns="subject").assign(onset=2.0 * rows["trial"], duration=1)
        events.to_csv(folder / f"sub-{number:05}_task-bandit_events.tsv", sep="\t", index=False)
    return folder, pb.read_trials(folder)


def calls(trials, file):
    """Each name starts with the function's own."""
    trials = trials[["subject", "block", "trial", "choice", "reward"]]
    trials.to_csv(file, index=False)
    model, network, one = pb.models.RW1(perseveration=True), pb.models.LSTM(5, 10), {"workers": 1}
    fit, task = pb.fit(model, trials, by="subject", starts=1), pb.tasks.replay(trials)
    people = pb.behaviour.indices(trials).join(fit.theta).dropna()
    folds = pd.Series(np.arange(len(fit.theta)) % 2, fit.theta.index)
    steps, measures, scores = pb.behaviour.annotate(trials), people.iloc[:, :4], people.iloc[:, 4:]
    stays = steps.groupby(["subject", "reward"], as_index=False)["stay"].mean()
    count, length, one_group = len(fit.theta), trials["trial"].max(), steps.assign(group="all")
    answers = pd.DataFrame(np.random.default_rng(7).integers(4, size=(count, 18)))
    points, draws = pb.manifold.embed(people, "pca"), pb.population(fit, folds.index, count)
    rates = pd.DataFrame({"explore_to_exploit": 0.2, "exploit_to_explore": 0.1}, fit.theta.index)
    history = pb.behaviour.stay_by_rewards(one_group), pb.behaviour.stay_by_repeats(one_group)
    probes = pb.probe(fit, "0001122000", [2]).assign(model="RWP", probe="one win")
    runs = pb.behaviour.runs(trials).query("previous <= 10").groupby(["subject", "previous"], as_index=False)
    medians = runs["length"].median().assign(group="all", model="people")
    sessions = trials.assign(session=trials["trial"] > length // 2, block=1 + (trials["trial"] > length // 2))
    short_run = {"ess": 100, "until": "population", **one}
    posterior = functools.cache(lambda: pb.sample(model, trials, **short_run))  # made by the first, untimed call
    unrelated = answers.iloc[:, :3].set_axis(fit.theta.index)  # a large effect would cost another `sample`
    bids = functools.cache(lambda: bids_folder(trials, file.parent / "bids"))
    regressors = pb.regressors(fit, trials)
    is_odd = np.arange(len(measures)) % 2 == 1
    by_half = [rows for _, rows in trials.groupby(trials["subject"].astype(str).map(folds))]
    return {
        "scored": lambda: pb.scored(trials),
        "vary": lambda: pb.vary(model, sessions, learning_rate="session"),
        "events_with_regressors": lambda: pb.events_with_regressors(*bids(), regressors.reset_index(drop=True)),
        "sample, ESS 100": lambda: pb.sample(model, trials, **short_run),
        "score_test": lambda: pb.score_test(posterior(), unrelated),
        "compare": lambda: pb.compare({"a": posterior(), "b": posterior()}),
        "retest, 200 iterations": lambda: pb.retest(model, sessions, limit=200, chains=4, **one),
        "power, 200 studies": lambda: pb.power(
            model, task, population=posterior(), parameter="learning_rate", effect=0.5, people=[count], studies=200
        ),
        "tasks.reversals": lambda: pb.tasks.reversals(subjects=count, trials=length),
        "tasks.cue_pairs": lambda: pb.tasks.cue_pairs(subjects=count, trials=length // 3),
        "tasks.iowa": lambda: pb.tasks.iowa(subjects=count, trials=length),
        "behaviour.best_arm_share": lambda: pb.behaviour.best_arm_share(trials, by_schedule=False),
        "behaviour.guessing": lambda: pb.behaviour.guessing(trials),
        "plots.agreement": drawn(lambda: pb.plots.agreement(measures, measures, ("a", "b"))),
        "plots.learning_curves": drawn(lambda: pb.plots.learning_curves(trials, trials)),
        "read_trials": lambda: pb.read_trials(file),
        "read_study": lambda: pb.read_study(file, scores),
        "log_likelihood": lambda: pb.log_likelihood(model, trials, learning_rate=0.3, beta=3, perseveration=1),
        "score": lambda: pb.score(fit, trials),
        "predict": lambda: pb.predict(fit, trials),
        "trace": lambda: pb.trace(fit, trials),
        "regressors": lambda: pb.regressors(fit, trials),
        "with_parameters": lambda: pb.with_parameters(model, arms=3, **fit.parameters),
        "simulate": lambda: pb.simulate(fit, task),
        "probe": lambda: pb.probe(fit, "0001122???", [2]),
        "probe_adaptive": lambda: pb.probe_adaptive(draws, "0001122000", [2]),
        "tasks.stationary": lambda: pb.tasks.stationary([(0.7, 0.3)], subjects=count, trials=length),
        "tasks.dezfouli2019": lambda: pb.tasks.dezfouli2019(subjects=count, trials=length // 10),
        "tasks.restless": lambda: pb.tasks.restless(subjects=count, trials=length),
        "tasks.replay": lambda: pb.tasks.replay(trials),
        "fit, 1 start": lambda: pb.fit(model, trials, by="subject", starts=1, **one),
        "fit_seeds, LSTM, 10 steps": lambda: pb.fit_seeds(network, trials, by=None, seeds=[0], **one),
        "cross_validate, 2 folds": lambda: pb.cross_validate(model, trials, folds=2, starts=1, **one),
        "sweep, 2 folds": lambda: pb.sweep(network, trials, every=10, folds=2, **one),
        "population": lambda: pb.population(fit, folds.index),
        "score_adaptive, 100 draws": lambda: pb.score_adaptive(fit, trials, folds, draws=100, **one),
        "cross_validate_adaptive": lambda: pb.cross_validate_adaptive(model, trials, draws=100, starts=1, **one),
        "score_held_out": lambda: pb.score_held_out(network, *by_half, recall=True, **one),
        "pretrained": lambda: pb.score(pb.pretrained(trials), trials),
        "fit_hierarchical, 2 rounds": lambda: pb.fit_hierarchical([pb.models.RW1()], trials, iterations=2, **one),
        "halves": lambda: pb.halves(trials),
        "split_half": lambda: pb.split_half(pb.models.RW1(), trials, **one),
        "recover": lambda: pb.recover(model, task, truth=fit, starts=1, **one),
        "recover_models": lambda: pb.recover_models({"RWP": fit}, task, starts=1, **one),
        "fit_hmm, 3 restarts": lambda: pb.fit_hmm(trials, restarts=3),
        "hmm.simulate": lambda: pb.hmm.simulate(rates, trials=length),
        "behaviour.annotate": lambda: pb.behaviour.annotate(trials),
        "behaviour.stay_by_rewards": lambda: pb.behaviour.stay_by_rewards(steps),
        "behaviour.stay_by_repeats": lambda: pb.behaviour.stay_by_repeats(steps),
        "behaviour.indices": lambda: pb.behaviour.indices(trials),
        "behaviour.shuffled": lambda: pb.behaviour.shuffled(trials),
        "behaviour.stay_slopes": lambda: pb.behaviour.stay_slopes(trials),
        "behaviour.runs": lambda: pb.behaviour.runs(trials),
        "behaviour.sequence_counts": lambda: pb.behaviour.sequence_counts(trials),
        "questionnaires.score_gad7": lambda: pb.questionnaires.score_gad7(answers.iloc[:, :7]),
        "questionnaires.score_ami": lambda: pb.questionnaires.score_ami(answers, zero="completely true"),
        "questionnaires.screen": lambda: pb.questionnaires.screen(answers),
        "stats.mean_interval": lambda: pb.stats.mean_interval(people["switch"]),
        "stats.correlation": lambda: pb.stats.correlation(people, "beta", "switch", ["reward"]),
        "stats.correlations": lambda: pb.stats.correlations(measures, scores),
        "stats.combine_correlations": lambda: pb.stats.combine_correlations(pb.stats.correlations(measures, scores)),
        "stats.mixed_in_correlation": lambda: pb.stats.mixed_in_correlation(measures.iloc[:, :2], is_odd, [0.1, 0.2]),
        "stats.with_fdr": lambda: pb.stats.with_fdr(people.assign(p=people["switch"])),
        "stats.group_differences": lambda: pb.stats.group_differences(measures, folds),
        "stats.within_person": lambda: pb.stats.within_person({"1": measures, "2": measures**2}),
        "stats.classify": lambda: pb.stats.classify(measures, folds),
        "stats.mediation": lambda: pb.stats.mediation(people, "beta", "learning_rate", "switch"),
        "stats.mixed_model": lambda: pb.stats.mixed_model("stay ~ reward", stays),
        "stats.select_models": lambda: pb.stats.select_models(10 * scores),
        "manifold.embed, PCA": lambda: pb.manifold.embed(people, "pca"),
        "manifold.embed, t-SNE": lambda: pb.manifold.embed(people, "tsne"),
        "manifold.embed, UMAP": lambda: pb.manifold.embed(people, "umap"),
        "manifold.orient": lambda: pb.manifold.orient(points, people["switch"], people["beta"]),
        "manifold.prefix_slopes": lambda: pb.manifold.prefix_slopes(points, 10),
        "plots.raster": drawn(lambda: pb.plots.raster(trials)),
        "plots.dots": drawn(lambda: pb.plots.dots(stays, x="reward", y="stay")),
        "plots.stay_history": drawn(lambda: pb.plots.stay_history(*history, "")),
        "plots.policies": drawn(lambda: pb.plots.policies(probes, row="model", col="probe")),
        "plots.run_lengths": drawn(lambda: pb.plots.run_lengths(medians)),
        "plots.distributions": drawn(lambda: pb.plots.distributions(measures)),
        "plots.by_label": drawn(lambda: pb.plots.by_label(measures, folds[measures.index])),
        "plots.coloured_maps": drawn(lambda: pb.plots.coloured_maps(points, measures)),
    }
