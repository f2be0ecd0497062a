import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from animat.envs.builtin.cart_pole import CartPole
from benchmarks.controller.scripted_policies import make_random_policy, run_policy

ENV = CartPole()


@pytest.fixture(scope="module")
def random_steps():
    return run_policy(ENV, make_random_policy(ENV), 20_000)


def test_dynamics_and_termination_match_gymnasium(random_steps):
    timesteps = jax.tree.map(lambda array: array[:300], random_steps)
    reference = CartPoleEnv()
    for index in np.flatnonzero(~timesteps.first):
        reference.reset()
        reference.state, reference.force_mag = (
            timesteps.observation[index - 1],
            timesteps.action[index, 0],
        )
        observation, _, terminated, *_ = reference.step(1)
        np.testing.assert_allclose(timesteps.observation[index], observation, atol=1e-5)
        assert timesteps.terminal[index] == terminated
    assert timesteps.terminal.any()


def test_rewards_depend_on_angle_position_and_force():
    state = jnp.array([0.6, 0, -np.radians(6), 0])
    _, reward, _ = jax.jit(ENV.step)(state, jnp.array([3.0]), None)
    np.testing.assert_allclose(reward, [0.5, 0.75, -0.09], atol=1e-6)


def test_random_policy_fails_early_and_linear_controller_never_fails(random_steps):
    def apply_linear_feedback(env_state, _):
        return jnp.array([[1.0, 2.5, 35.0, 9.0]]) @ env_state.state

    assert (~random_steps.first).sum() / random_steps.last.sum() == pytest.approx(27, abs=2)
    controlled_steps = run_policy(ENV, apply_linear_feedback, 5005)
    assert np.flatnonzero(controlled_steps.last).tolist() == [1000, 2001, 3002, 4003, 5004]
    assert not controlled_steps.terminal.any()


def test_no_velocities_variant_observes_position_and_angle():
    full_observation, _ = gymnasium.make("cart-pole-v0").reset(seed=1)
    partial_observation, _ = gymnasium.make("cart-pole-no-velocities-v0").reset(seed=1)
    np.testing.assert_array_equal(partial_observation, full_observation[[0, 2]])
