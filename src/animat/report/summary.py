"""Sweep statistics: interquartile means over seeds (Agarwal et al. 2021)."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from animat.pareto.measurement import FrontRecord

BOOTSTRAP_RESAMPLE_COUNT = 10_000


class Estimate(msgspec.Struct, frozen=True):
    """An interquartile mean and its 95% percentile-bootstrap interval, None for a single seed."""

    mean: float
    low: float | None
    high: float | None
    seeds: int


class Summary(msgspec.Struct, frozen=True):
    """The result of a sweep."""

    variants: dict[str, dict[str, Estimate]]  # keyed by variant name, then by measure name
    failures: dict[str, str]  # error messages, keyed by trial directory
    ran: int  # the number of trials that were run, excluding those that had already finished
    reference: list[float] | None  # the hypervolume's reference point

    def to_rows(self) -> list[list[Any]]:
        """Return a header row, followed by one row per variant and measure."""
        rows = [
            [variant, measure, *msgspec.structs.astuple(estimate)]
            for variant, measures in self.variants.items()
            for measure, estimate in measures.items()
        ]
        return [["variant", "measure", *Estimate.__struct_fields__], *rows]


def compute_interquartile_mean(samples: np.ndarray) -> Any:
    """Average the last axis of `samples`, without its n // 4 lowest and n // 4 highest values."""
    count = samples.shape[-1]
    return np.sort(samples)[..., count // 4 : count - count // 4].mean(axis=-1)


def estimate_interquartile_mean(
    samples: Sequence[float], resample_count: int = BOOTSTRAP_RESAMPLE_COUNT
) -> Estimate:
    """Return the interquartile mean of `samples`, bootstrapped with `resample_count` resamples."""
    values = np.sort(samples)
    mean = float(compute_interquartile_mean(values))
    if len(values) == 1:
        return Estimate(mean, None, None, 1)
    resamples = np.random.default_rng(0).choice(values, (resample_count, len(values)))
    low, high = np.percentile(compute_interquartile_mean(resamples), [2.5, 97.5]).tolist()
    return Estimate(mean, low, high, len(values))


def estimate_measures(
    fronts: Sequence[FrontRecord], reference: Sequence[float] | None
) -> dict[str, Estimate]:
    """Estimate each measure over `fronts`, which has one front per seed.

    The measures are the hypervolume from `reference` unless that is None, the highest mean return
    of each objective, and the number of points.
    """
    samples: dict[str, list[float]] = {}
    for front in fronts:
        measures = {}
        if reference is not None:
            measures["hypervolume"] = front.compute_hypervolume(reference).value
        for name in front.objectives:
            measures[f"best {name}"] = max(point.returns[name] for point in front.points)
        measures["points"] = len(front.points)
        for measure, value in measures.items():
            samples.setdefault(measure, []).append(value)
    return {measure: estimate_interquartile_mean(values) for measure, values in samples.items()}
