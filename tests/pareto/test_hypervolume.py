import moocore
import numpy as np
import pytest

from animat import AnimatError
from animat.pareto.hypervolume import compute_hypervolume, format_hypervolume


def test_hypervolume_ignores_duplicates_dominated_points_and_those_past_the_reference():
    points = np.array([(1, 3), (2, 2), (3, 1), (2, 2), (1, 1), (-1, 9)], float)
    assert compute_hypervolume(points, (0, 0)) == (6, 0)


def test_reference_of_the_wrong_length_is_rejected():
    with pytest.raises(AnimatError, match="needs 2 finite numbers"):
        compute_hypervolume(np.ones((4, 2)), (0, 0, 0))


@pytest.mark.parametrize("point_count", [8, 12])
def test_few_points_in_many_objectives_are_exact(point_count):
    corners = 1 + np.eye(20)[:point_count]  # each adds a volume of 1 to the shared unit cube
    assert compute_hypervolume(corners, [0] * 20) == (1 + point_count, 0)
    assert format_hypervolume(corners, [0] * 20, 0.9).startswith(f"{1 + point_count} from")


def test_estimate_is_within_its_stated_error_in_any_units():
    units = 10.0 ** np.arange(-10, 10)
    value, error = compute_hypervolume((1 + np.eye(20)) * units, [0] * 20)
    assert value == pytest.approx(21 * units.prod(), abs=3 * error)
    assert 0 < error < 0.01 * value
    text = format_hypervolume(1 + np.eye(20), [0] * 20, 1)
    assert text.startswith("about 2") and "(standard error 0.1" in text


def test_estimate_agrees_with_the_exact_value():
    points = np.random.default_rng(0).dirichlet(np.ones(10), 50)
    value, error = compute_hypervolume(points, [0] * 10)
    expected = moocore.hypervolume(points, ref=[0] * 10, maximise=True)
    assert error > 0 and value == pytest.approx(expected, rel=3 * error / value, abs=0)


def test_hypervolume_of_too_many_objectives_is_rejected():
    assert compute_hypervolume(np.ones((1, 31)), [0] * 31).value == 1
    with pytest.raises(AnimatError, match="at most 31"):
        compute_hypervolume(np.ones((1, 32)), [0] * 32)
