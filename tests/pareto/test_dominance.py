import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from animat.pareto.dominance import find_most_crowded, find_nondominated, rank_policies


def test_point_is_kept_if_nondominated_with_or_without_discount():
    discounted, undiscounted = [(5, 1), (4, 0), (1, 1)], [(5, 1), (6, 0), (1, 1)]
    returns = np.stack([discounted, undiscounted], axis=1).astype(float)
    assert find_nondominated(returns).tolist() == [True, True, False]


@settings(derandomize=True, deadline=None)
@given(arrays(int, (7, 3), elements=st.integers(-4, 4)), st.sampled_from([1e-3, 1, 1e3]))
def test_front_is_exactly_the_nondominated_points_in_any_unit(points, unit):
    kept = points[find_nondominated(np.stack([points * (unit, 1, 1)] * 2, axis=1))]
    expected = {
        tuple(p) for p in points if not any((q >= p).all() and (q > p).any() for q in points)
    }
    assert sorted(map(tuple, kept)) == sorted(expected)


def test_most_crowded_point_is_not_an_extreme():
    assert find_most_crowded(np.array([(0, 10), (0.1, 9.9), (5, 5), (10, 0)])) == 1


def test_ranking_gives_extremes_then_the_middle_then_dominated_points_then_duplicates():
    points = np.array([(4, 6), (1, 1), (5, 5), (0, 10), (10, 0), (5, 5), (9.99, 0.01)])
    assert rank_policies(points[:, None], 0.1) == ([4, 3, 2, 0, 1, 5, 6], 4)
    assert rank_policies(points[:, None])[1] == 5
