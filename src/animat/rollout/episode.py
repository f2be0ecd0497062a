"""A finished episode, and its returns."""

import math
from functools import cached_property

import numpy as np
from jaxtyping import Float

from animat.pareto.results import FLOAT32_ROUNDING
from animat.timestep import Layout, Rows


class Episode:
    def __init__(
        self,
        layout: Layout,
        rows: Rows,
        rewards: Float[np.ndarray, "steps rewards"] | None = None,
        cut: bool = False,
    ) -> None:
        """`rewards` are in the environment's precision, and by default are read from `rows`.

        `cut` means that a step limit ended an episode which the environment had not.
        """
        self.rows, self.timesteps, self.cut = rows, layout.unpack(rows), cut
        self.rewards = np.asarray(self.timesteps.reward[1:] if rewards is None else rewards, float)

    @property
    def length(self) -> int:
        return len(self.rows) - 1

    @property
    def terminated(self) -> bool:
        return bool(self.timesteps.terminal[-1])

    @cached_property
    def rounding(self) -> Float[np.ndarray, "rewards"]:
        """A bound on each return's error from rewards that were rounded to float32."""
        rewards = self.rewards
        is_rounded = (rewards == self.timesteps.reward[1:]) & (rewards != rewards.round())
        return FLOAT32_ROUNDING * np.abs(rewards * is_rounded).sum(axis=0)

    def compute_returns(self, gamma: float) -> Float[np.ndarray, "2 rewards"]:
        """Sum the rewards in float64, discounted by `gamma` and undiscounted.

        Each sum is the shortest decimal within `rounding`, so that float32(8.2) gives 8.2.
        """
        discounts = np.array([[gamma], [1.0]]) ** np.arange(self.length)
        sums, errors = (discounts @ self.rewards).tolist(), self.rounding.tolist()
        return np.array([[*map(_round_within, row, errors, strict=True)] for row in sums])


def _round_within(value: float, error: float) -> float:
    if not error:
        return value
    decimals = math.floor(-math.log10(2 * error))
    coarse = round(value, decimals)
    return coarse if abs(coarse - value) <= error else round(value, decimals + 1)
