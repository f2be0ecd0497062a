import jax.numpy as jnp
import numpy as np
import pytest

from animat.errors import AnimatError
from animat.motives.mismatch import find_mapping, linear, near_miss


def test_linear_returns_the_ratio():
    np.testing.assert_allclose(linear(jnp.array([0.0, 0.5, 3.0])), [0, 0.5, 3])


def test_near_miss_peaks_at_one_and_vanishes_at_both_ends():
    values = near_miss(jnp.array([0.0, 1.0, 2.0, 1e30]))
    np.testing.assert_allclose(values, [0, 1, 4 / np.e**2, 0], rtol=1e-6)
    assert near_miss(jnp.linspace(0, 5, 501)).argmax() == 100


def test_find_mapping_accepts_a_name_or_a_function():
    assert find_mapping("near-miss") is near_miss
    assert find_mapping(jnp.tanh) is jnp.tanh
    with pytest.raises(AnimatError, match="nearest is 'near-miss'"):
        find_mapping("near_miss")
