"""The hypervolume indicator, with every objective maximised."""

from collections.abc import Sequence
from typing import NamedTuple

import moocore
import numpy as np
from jaxtyping import Float

from animat.errors import AnimatError

MAX_OBJECTIVES = 31  # moocore's limit
# moocore uses inclusion-exclusion up to this many points, whose cost is linear in the objectives.
MAX_INCLUSION_EXCLUSION_POINTS = 12
# For more points, a bound on points ** (objectives / 2) that takes about a second.
MAX_EXACT_COST = 3e8
SAMPLE_COUNT = 2**15

Points = Float[np.ndarray, "points objectives"]


class Hypervolume(NamedTuple):
    value: float
    standard_error: float  # of the Monte Carlo estimate; 0 if the value is exact


def compute_hypervolume(points: Points, reference: Sequence[float]) -> Hypervolume:
    """Compute the volume between `reference` and the `points` that dominate it."""
    if len(reference) != points.shape[1] or not np.isfinite(reference).all():
        raise AnimatError(
            f"The reference point needs {points.shape[1]} finite numbers, one for each reward; "
            f"got {list(reference)}."
        )
    corners = (points - reference)[(points > reference).all(axis=1)]
    if not len(corners):
        return Hypervolume(0.0, 0.0)
    if (objective_count := corners.shape[1]) > MAX_OBJECTIVES:
        raise AnimatError(f"A hypervolume takes at most {MAX_OBJECTIVES} objectives.")
    corners = corners[moocore.is_nondominated(corners, maximise=True)]
    if (
        objective_count <= 4
        or len(corners) <= MAX_INCLUSION_EXCLUSION_POINTS
        or len(corners) ** (objective_count / 2) <= MAX_EXACT_COST
    ):
        origin = np.zeros(objective_count)
        return Hypervolume(float(moocore.hypervolume(corners, ref=origin, maximise=True)), 0.0)
    return _estimate_union_volume(corners)


def format_hypervolume(points: Points, reference: Sequence[float], gamma: float) -> str:
    value, error = compute_hypervolume(points, reference)
    text = f"about {value:.4g} (standard error {error:.2g})" if error else f"{value:.6g}"
    return f"{text} from {list(reference)} at discount {gamma:g}"


def _estimate_union_volume(corners: Points) -> Hypervolume:
    """Estimate the volume of the union of the boxes [0, corner] (Karp and Luby 1983).

    Draw a box in proportion to its volume, and a point uniformly inside it. The union's volume is
    the boxes' total volume times the mean of 1 / (number of boxes that contain the point).
    """
    generator, volumes = np.random.default_rng(0), corners.prod(axis=1)
    boxes = generator.choice(len(corners), SAMPLE_COUNT, p=volumes / volumes.sum())
    samples = corners[boxes].T * generator.random((corners.shape[1], SAMPLE_COUNT))
    cover_counts = sum((samples <= corner[:, None]).all(axis=0) for corner in corners)
    estimates = volumes.sum() / cover_counts
    return Hypervolume(float(estimates.mean()), float(estimates.std() / SAMPLE_COUNT**0.5))
