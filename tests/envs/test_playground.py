import jax
import jax.numpy as jnp
import numpy as np
import pytest

from animat.envs.builtin.playground import CONSTANT, LEARNABLE, NOISY, Playground, region
from benchmarks.controller.scripted_policies import make_random_policy, run_policy

ENV = Playground()


def test_random_policy_visits_all_regions_and_each_follows_its_rule():
    timesteps = run_policy(ENV, make_random_policy(ENV), 50_000)
    (position, signal), next_signal = timesteps.observation[:-1].T, timesteps.observation[1:, 1]
    regions = np.asarray(jax.jit(region)(position))
    assert not next_signal[regions == CONSTANT].any()
    assert set(next_signal[regions == NOISY]) == {-1, 1}
    assert abs((next_signal * signal)[regions == NOISY].mean()) < 0.03
    expected = np.sin(3 * signal + 2 * position)
    np.testing.assert_allclose(
        next_signal[regions == LEARNABLE], expected[regions == LEARNABLE], atol=1e-5
    )
    np.testing.assert_allclose(np.bincount(regions) / len(regions), [0.22, 0.56, 0.22], atol=0.04)
    assert timesteps.reward.mean() == pytest.approx(-1 / 3, abs=0.01)


def test_zero_action_gives_zero_reward_and_observation():
    timesteps = run_policy(ENV, lambda *_: jnp.zeros(1), 100)
    assert not timesteps.reward.any()
    assert not timesteps.observation.any()


def test_learnable_signal_is_negated_after_change_at():
    timesteps = run_policy(Playground(change_at=20), lambda *_: jnp.ones(1), 40)
    position, signal = timesteps.observation.T
    signs = np.sign(signal[1:] * np.sin(3 * signal + 2 * position)[:-1])
    assert signs.tolist() == [0] * 3 + [1] * 17 + [-1] * 19
