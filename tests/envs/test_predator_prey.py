import jax
import jax.numpy as jnp
import numpy as np
import pytest

from animat.envs.builtin.predator_prey import PredatorPrey, PredatorPreyState

UP, DOWN, LEFT, RIGHT, NOOP = range(5)
step_batch = jax.jit(jax.vmap(PredatorPrey().step, (None, None, 0)))


def sample_transitions(action, cell, prey, predator):
    state = PredatorPreyState(*map(jnp.array, (cell, prey, predator)))
    return jax.device_get(step_batch(state, action, jax.random.split(jax.random.key(0), 2000)))


def test_caught_prey_gives_food_and_respawns():
    state, reward, terminated = sample_transitions(RIGHT, (4, 4), (4, 5), (0, 0))
    assert (reward == [1, 0, -1]).all() and not terminated.any()
    assert abs(state.prey - state.cell).min() == 2


def test_prey_flees_and_predator_pursues_with_the_move_probability():
    state, reward, terminated = sample_transitions(NOOP, (4, 4), (4, 5), (3, 4))
    prey_distances = abs(state.prey - state.cell).sum(axis=1)
    assert set(prey_distances) == {1, 2}
    assert [np.mean(prey_distances == 2), terminated.mean()] == pytest.approx([0.4, 0.4], abs=0.04)
    assert (reward == np.outer(terminated, [0, -1, 0])).all()


def test_moving_onto_the_predator_terminates_the_episode():
    assert sample_transitions(UP, (4, 4), (8, 8), (3, 4))[2].all()
