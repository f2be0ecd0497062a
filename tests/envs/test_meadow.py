import jax
import jax.numpy as jnp
import numpy as np
import pytest

from animat.envs.builtin.meadow import Meadow

UP, DOWN, LEFT, RIGHT, NOOP = range(5)
KEY = jax.random.key(0)
ENV = Meadow()
reset, step, observe = jax.jit(ENV.reset), jax.jit(ENV.step), jax.jit(ENV.observe)


def make_state(cell, needs=(0.5, 0.5), snakes=((0, 10), (10, 0)), age=0):
    """Build a state with food at (0, 0), (0, 0), (1, 2) and water at (7, 7), (7, 8), (10, 10)."""
    return reset(KEY)._replace(
        cell=jnp.array(cell),
        needs=jnp.array(needs),
        snakes=jnp.array(snakes),
        spots=jnp.array([(0, 0, 6), (0, 1, 15)]),
        age=jnp.array(age, jnp.int32),
    )


def test_observation_has_scents_only_within_range():
    observation = np.array(observe(make_state((1, 3), (0.25, 0.75))))
    assert observation[:4] == pytest.approx([0.25, 0.75, 0.1, 0.3])
    assert observation[4:].reshape(3, 5).tolist() == [[0.5, 0.5, 1, 0.5, 0.75], [0] * 5, [0] * 5]


@pytest.mark.parametrize(
    ("cell", "needs", "expected_reward", "expected_needs"),
    [
        ((1, 3), (0.5, 0.5), [1, 0, 0], [0.305, 0.5 + 1 / 150]),
        ((7, 9), (0.5, 0.0), [0, 1, 0], [0.505, 0]),
        ((5, 5), (0.5, 0.5), [0, 0, 0], [0.505, 0.5 + 1 / 150]),
    ],
    ids=["food", "water at zero thirst", "empty cell"],
)
def test_step_updates_needs_and_rewards(cell, needs, expected_reward, expected_needs):
    state, reward, terminated = step(make_state(cell, needs), LEFT, KEY)
    assert (reward.tolist(), terminated) == (expected_reward, False)
    assert state.needs.tolist() == pytest.approx(expected_needs)


def test_depleted_source_respawns_in_another_cell():
    state, food_rewards = make_state((1, 2)), []
    for _ in range(4):
        state, reward, _ = step(state, NOOP, KEY)
        food_rewards.append(reward[0])
    assert food_rewards == [1, 1, 1, 0]
    assert state.spots[0, 2] != 6 and state.portions[0].tolist() == [3, 3, 3]


def test_step_consumes_one_source_on_a_shared_cell():
    assert step(make_state((0, 0)), NOOP, KEY)[0].portions[0].tolist() == [2, 3, 3]


def test_snake_lowers_safety_and_a_bite_raises_needs():
    keys = [jax.random.key(seed) for seed in range(50)]
    initial_state = make_state((5, 5), snakes=((5, 5), (0, 10)))
    transitions = jax.device_get([step(initial_state, NOOP, key) for key in keys])
    outcomes = [(reward[2], state.needs[0]) for state, reward, _ in transitions]
    np.testing.assert_allclose(np.unique(outcomes, axis=0), [(-1, 0.605), (-0.25, 0.505)])


@pytest.mark.parametrize("needs", [(0.999, 0.0), (0.0, 0.999)])
def test_either_need_terminates_the_episode_at_one(needs):
    assert step(make_state((5, 5), needs), NOOP, KEY)[2]


def test_patches_move_one_corner_at_move_at():
    before, after = (
        Meadow(move_at=9).get_patch_origins(make_state((5, 5), age=age)) for age in (8, 9)
    )
    assert before.tolist() == [[0, 0], [7, 7]]
    next_layout = Meadow(layout=1).get_patch_origins(make_state((5, 5)))
    assert after.tolist() == next_layout.tolist() == [[0, 7], [7, 0]]
