"""Small simulated stand-ins for the published data, with the same columns. They describe nobody."""

import numpy as np
import pandas as pd

from . import models, tasks
from .agents import with_parameters
from .datasets import GROUPS
from .simulation import simulate

PER_GROUP = 5
SEED = 0


def dezfouli2019_people() -> pd.DataFrame:
    rng, size = np.random.default_rng(SEED), len(GROUPS) * PER_GROUP
    group = pd.Categorical(np.repeat(GROUPS, PER_GROUP), GROUPS)
    return pd.DataFrame(
        {
            "subject": tasks.subject_names(size),
            "group": group,
            "hdrs": rng.poisson(np.array([3, 14, 9])[group.codes]),
            "ymrs": rng.poisson(np.array([2, 3, 5])[group.codes]),
            "scanner": (np.arange(size) % 2 == 0) & (group != "Depression"),
            "simulated": True,
        }
    )


def dezfouli2019() -> pd.DataFrame:
    """GQL agents that tend to switch after a reward, and perseverate less from one group to the next."""
    people = dezfouli2019_people().set_index("subject")
    noise = np.random.default_rng(SEED).normal(0, 0.3, len(people))
    stickiness = 2.6 - 0.5 * people["group"].cat.codes + noise
    agents = with_parameters(
        models.GQL(1),
        learning_rate=0.5,
        history_rate=0.5,
        value_weight=2,
        history_weight=stickiness,
        interaction=-3,
    )
    task = tasks.dezfouli2019(subjects=len(people), trials=50).join(people["group"], on="subject")
    return simulate(agents, task.assign(half=(task["block"] > 6) + 1), seed=SEED)
