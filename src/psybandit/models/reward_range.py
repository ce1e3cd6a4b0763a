"""The checks of a model that is told the lowest and highest reward."""

import numpy as np


def check_reward_range(reward_range: tuple[float, float]) -> None:
    """Refuse a setting that is not two finite numbers in order."""
    low, high = reward_range
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"reward_range must be (lowest, highest), not {reward_range}.")


def check_within_range(rewards: np.ndarray, reward_range: tuple[float, float], model_name: str) -> None:
    """Refuse `rewards` that the model would misread."""
    low, high = reward_range
    if np.any((rewards < low) | (rewards > high)):
        raise ValueError(
            f"Rewards run from {rewards.min():g} to {rewards.max():g}, but {model_name} expects {reward_range}. "
            "Rescale them, or give it the task's reward_range=(lowest, highest)."
        )
