import gymnasium
import jax
import numpy as np
import pytest

import animat  # noqa: F401
from animat.envs.builtin.needs import ManyNeeds


def test_maps_are_gaussian_and_only_the_top_four_cells_give_intake():
    maps, intake_maps = map(np.array, jax.jit(ManyNeeds(5).compute_resource_maps)(0.3))
    row, column = np.meshgrid(*[np.linspace(-3, 3, 8)] * 2, indexing="ij")
    for need in range(5):
        angle = 0.3 + need * 2 * np.pi / 5
        density = np.exp(
            -((row - 3.5 * np.sin(angle)) ** 2 + (column - 3.5 * np.cos(angle)) ** 2) / 2
        )
        np.testing.assert_allclose(maps[need], density / density.sum(), atol=1e-6)
        assert sorted(intake_maps[need][intake_maps[need] > 0]) == sorted(maps[need].flat)[-4:]


def test_rewards_sum_to_the_error_decrease_and_patches_rotate_every_50_steps():
    env = gymnasium.make("many-needs-v0")
    initial_observation, _ = env.reset(seed=0)
    assert initial_observation[:4].tolist() == [0.5] * 4 and initial_observation.shape == (40,)
    observations, rewards, *_ = map(np.array, zip(*[env.step(0) for _ in range(120)], strict=True))
    assert observations[0, :4] == pytest.approx(0.49)
    assert rewards.sum(axis=0) == pytest.approx(4.5 - abs(observations[-1, :4] - 5), abs=1e-4)
    rotation_steps = 5 + np.flatnonzero(np.diff(observations[3:, 4:], axis=0).any(axis=1))
    assert rotation_steps.tolist() == [50, 100]
