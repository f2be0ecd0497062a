"""Summaries of evaluated policies, as they are shown and saved. Reading them needs no JAX."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np

NamedValues = dict[str, float]

if TYPE_CHECKING:
    from jaxtyping import Float

    from animat.pareto.hypervolume import Hypervolume

    ExtendedFloat = float
else:
    ExtendedFloat = float | None  # JSON writes an infinity as null


class Measurement(msgspec.Struct, frozen=True):
    """One policy's returns on episodes that did not select it."""

    returns: NamedValues  # mean undiscounted
    discounted: NamedValues
    standard_error: dict[str, ExtendedFloat]  # of `returns`
    episodes: int
    length: float
    cut: int  # episodes that had not ended at the horizon
    spread: NamedValues = {}  # the standard deviation of the undiscounted returns
    percentiles: dict[str, tuple[float, ...]] = {}  # of those: the 0th, 5th, ... 100th
    cautions: NamedValues = {}  # each Caution's percentile
    interval: dict[str, tuple[ExtendedFloat, ExtendedFloat]] = {}  # 95%, of `scores`
    open_loop: bool = False  # whether the policy ignores its observations

    def __post_init__(self) -> None:
        for name, error in self.standard_error.items():
            self.standard_error[name] = math.inf if error is None else error
        for name, (low, high) in self.interval.items():
            self.interval[name] = (
                -math.inf if low is None else low,
                math.inf if high is None else high,
            )

    @property
    def scores(self) -> NamedValues:
        """The coordinates on the front's axes."""
        return self.returns | self.cautions


class FrontRecord(msgspec.Struct, frozen=True):
    """A front's measurements, and the conditions of their evaluation."""

    points: tuple[Measurement, ...]
    objectives: tuple[str, ...]
    gamma: float
    horizon: int
    steps: int  # the agent's training steps at the time
    deterministic: bool = False  # whether the returns are exact

    def compute_hypervolume(self, reference: Sequence[float]) -> Hypervolume:
        """Compute the hypervolume of the returns at the discount `gamma`."""
        from animat.pareto.hypervolume import compute_hypervolume  # imports moocore, which is slow

        return compute_hypervolume(self.stack_discounted(), reference)

    def stack_discounted(self) -> Float[np.ndarray, "points objectives"]:
        points = np.array([[*point.discounted.values()] for point in self.points])
        return points.reshape(len(points), len(self.objectives))
