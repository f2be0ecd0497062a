import re

import numpy as np
import pytest

from animat import AnimatError
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.limits import confirm_limits, require_limits
from animat.pareto.results import Criteria, EpisodeResults

CRITERIA = Criteria(("a", "b", "c"))


def make_points(means, rng, episode_count=50):
    """Points with unit Gaussian noise, and independent selection episodes."""
    points = []
    for mean in means:
        reported, selection = (
            rng.normal(mean, 1, (episode_count, 1, 3)).repeat(2, axis=1) for _ in range(2)
        )
        worst_cases = np.full((3, 3), np.inf)
        results = EpisodeResults(reported, np.ones(episode_count), 0, np.zeros(3), worst_cases)
        points.append(EvaluatedPolicy.from_results(None, CRITERIA, results, False, selection))
    return points


def test_many_points_just_under_a_limit_are_rarely_confirmed():
    rng, limits = np.random.default_rng(0), np.array([1e-9, -np.inf, -np.inf])
    fronts = [make_points(np.zeros((12, 3)), rng) for _ in range(300)]
    assert np.mean([confirm_limits(points, limits, 0.95).any() for points in fronts]) <= 0.06
    assert np.mean([confirm_limits(points, limits, 0.5).any() for points in fronts]) > 0.99


@pytest.mark.parametrize("limit_count", [1, 2, 3])
def test_limits_with_a_margin_of_three_standard_errors_are_confirmed(limit_count):
    rng, accepted = np.random.default_rng(0), []
    for _ in range(100):
        points = make_points(rng.dirichlet(np.ones(3), 8) * 5, rng)
        limits = points[0].scores - 3 * points[0].estimate.standard_error
        limits[limit_count:] = -np.inf
        accepted.append(confirm_limits(points, limits, 0.95).any())
    assert np.mean(accepted) >= 0.9


@pytest.mark.parametrize("seed", range(20))
def test_limit_suggested_by_the_error_is_confirmed(seed):
    rng = np.random.default_rng(seed)
    points = make_points(rng.dirichlet(np.ones(3), 8), rng)
    best = max(points, key=lambda point: point.scores[0])
    limits = np.append(best.scores[:2], -np.inf)
    with pytest.raises(AnimatError, match=r"mean over 50 episodes.*env=env") as error_info:
        require_limits(points, limits, 0.95, np.ones(3))
    suggested = re.search(r"confirmed limit is a=(\S+), b=(\S+)\. ", str(error_info.value)).groups()
    limits[:2] = suggested
    assert len(require_limits(points, limits, 0.95, np.ones(3)))
    assert limits[0] > best.scores[0] - 1
