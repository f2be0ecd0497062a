"""Training on MO-Gymnasium's environments: pytest benchmarks/learning/test_mo_gymnasium.py"""

import numpy as np
import pytest

import animat
from tests.probes import SMALL


@pytest.mark.parametrize("env_id", ["breakable-bottles-v0", "fishwood-v0"])
def test_environments_that_violate_their_declared_spaces_train(env_id):
    front = animat.train(env_id, steps=1000, **SMALL).front()
    assert np.isfinite([list(point.returns.values()) for point in front]).all() and front
