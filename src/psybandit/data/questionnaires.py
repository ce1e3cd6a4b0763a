"""Scoring of the GAD-7 and the Apathy Motivation Index (AMI). `answers` has a column per item, in order."""

import numpy as np
import pandas as pd

AMI_SUBSCALES = {  # item numbers, from Ang et al. (2017)
    "behavioural": (5, 9, 10, 11, 12, 15),
    "social": (2, 3, 4, 8, 14, 17),
    "emotional": (1, 6, 7, 13, 16, 18),
}


def score_gad7(answers: pd.DataFrame) -> pd.Series:
    """The sum of seven answers from 0 to 3. It is missing if any answer is."""
    return _checked(answers, "GAD-7", items=7, highest=3).sum(axis=1, skipna=False).rename("anxiety")


def score_ami(answers: pd.DataFrame) -> pd.DataFrame:
    """Subscale sums of 18 answers from 0 (completely true) to 4 (completely untrue), and their `total`.

    `apathy` is the score that Yan et al. analyse, which leaves the emotional subscale out.
    """
    answers = _checked(answers, "AMI", items=18, highest=4)
    sums = {
        name: answers.iloc[:, np.array(items) - 1].sum(axis=1, skipna=False) for name, items in AMI_SUBSCALES.items()
    }
    return pd.DataFrame(sums).eval("apathy = behavioural + social").eval("total = apathy + emotional")


def screen(answers: pd.DataFrame) -> pd.DataFrame:
    """Yan et al.'s screen: `suspicious` needs an `item_sd` over 2, and `jumps` of 3 or more on over 60% of steps."""
    answers = answers.astype(float)
    steps = answers.diff(axis=1).abs()
    table = pd.DataFrame({"item_sd": answers.std(axis=1), "jumps": (steps >= 3).sum(axis=1) / steps.count(axis=1)})
    return table.assign(suspicious=(table["item_sd"] > 2) & (table["jumps"] > 0.6))


def _checked(answers: pd.DataFrame, name: str, items: int, highest: int) -> pd.DataFrame:
    if answers.shape[1] != items:
        raise ValueError(f"The {name} has {items} items, and the table has {answers.shape[1]} columns.")
    bad = answers.notna() & ~answers.isin(range(highest + 1))
    if bad.any(axis=None):
        row, column = np.argwhere(bad.to_numpy())[0]
        where = f"row {answers.index[row]}, column {answers.columns[column]}"
        raise ValueError(
            f"{name} answers are whole numbers from 0 to {highest}, unlike {answers.iat[row, column]} in {where}."
        )
    return answers.astype(float)
