"""Pareto dominance, with every objective maximised.

A view is one vector of scores for a policy, such as its discounted or its undiscounted mean
returns. A policy is on the front if it is non-dominated in at least one view.
"""

import moocore
import numpy as np
from jaxtyping import Bool, Float, Int

# Returns are float64 sums. Smaller relative differences come from the order of summation.
RELATIVE_TOLERANCE = 1e-12

Views = Float[np.ndarray, "policies views objectives"]


def is_at_least(values: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Compare elementwise, within RELATIVE_TOLERANCE."""
    return values + RELATIVE_TOLERANCE * np.abs(values) >= threshold


def weakly_dominates(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether `points` are at least `others` in every score, along the last axis."""
    return is_at_least(points, others).all(axis=-1)


def find_nondominated(views: Views) -> Bool[np.ndarray, "policies"]:
    """Mark the policies that are non-dominated in any view. Of equal ones, the first is marked."""
    nondominated = np.zeros(len(views), bool)
    for scores in views.swapaxes(0, 1) if len(views) else ():
        magnitude = np.abs(scores).max(axis=0)
        grid = np.round(scores / np.where(magnitude > 0, magnitude, 1) / RELATIVE_TOLERANCE)
        nondominated |= moocore.is_nondominated(grid, maximise=True)
    return nondominated


def order_by_diversity(points: Float[np.ndarray, "points axes"]) -> Int[np.ndarray, "points"]:
    """Order the best point of each axis first, and the others by farthest-point sampling."""
    extent = np.ptp(points, axis=0)
    scaled = (points - points.min(axis=0)) / np.where(extent > 0, extent, 1)
    extremes = [*dict.fromkeys(points.argmax(axis=0).tolist())]
    order: list[int] = []
    distances = np.full(len(points), np.inf)
    while len(order) < len(points):
        order.append(extremes.pop(0) if extremes else int(distances.argmax()))
        distances = np.minimum(distances, np.abs(scaled - scaled[order[-1]]).sum(axis=1))
        distances[order[-1]] = -1
    return np.array(order)


def rank_policies(views: Views, resolution: np.ndarray | float = 0.0) -> tuple[list[int], int]:
    """Order policies by non-dominated sorting, and by diversity within each rank.

    A policy that differs from an earlier one by at most `resolution` in every score is a
    near-duplicate, and comes last. `resolution` broadcasts against `views`. Returns the order, and
    the number of its leading policies that form the front.
    """
    resolution = np.broadcast_to(resolution + RELATIVE_TOLERANCE * np.abs(views), views.shape)
    order: list[int] = []
    duplicates: list[int] = []
    remaining, front_size = np.arange(len(views)), 0
    while len(remaining):
        nondominated = find_nondominated(views[remaining])
        rank, remaining = remaining[nondominated], remaining[~nondominated]
        for index in rank[order_by_diversity(views[rank].reshape(len(rank), -1))].tolist():
            tolerance = np.maximum(resolution[order], resolution[index])
            is_near = (np.abs(views[order] - views[index]) <= tolerance).all(axis=(1, 2))
            (duplicates if is_near.any() else order).append(index)
        front_size = front_size or len(order)
    return order + sorted(duplicates), front_size


def find_most_crowded(points: Float[np.ndarray, "points objectives"]) -> int:
    """Return the index of the point nearest to another, excluding the best of each objective."""
    extent = np.ptp(points, axis=0)
    scaled = points / np.where(extent > 0, extent, 1)
    distances = np.abs(scaled[:, None] - scaled).sum(axis=-1)
    np.fill_diagonal(distances, np.inf)
    distances[points.argmax(axis=0)] = np.inf
    return int(distances.min(axis=1).argmin())
