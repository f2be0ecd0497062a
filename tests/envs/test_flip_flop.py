import re

import jax.numpy as jnp
import numpy as np
import pytest

from animat.envs.builtin.flip_flop import B, FlipFlop
from benchmarks.controller.scripted_policies import make_random_policy, run_policy

ENV = FlipFlop()


def test_zero_action_is_penalised_only_at_the_first_b_after_an_a():
    timesteps = run_policy(ENV, lambda *_: jnp.zeros(1), 10_000)
    events = "".join("ABC"[event] for event in timesteps.observation[:-1].argmax(axis=1))
    expected_indices = [match.end() - 1 for match in re.finditer("AC*B", events)]
    assert np.flatnonzero(timesteps.reward[1:]).tolist() == expected_indices
    assert timesteps.reward.mean() == pytest.approx(-1 / 6, abs=0.01)
    np.testing.assert_allclose(timesteps.observation.mean(axis=0), 1 / 3, atol=0.02)
    assert not timesteps.last.any()


def test_random_policy_scores_minus_half_and_optimal_policy_zero():
    def select_target(env_state, _):
        return jnp.array([env_state.state.armed & (env_state.state.event == B)], float)

    assert run_policy(ENV, make_random_policy(ENV), 10_000).reward.mean() == pytest.approx(
        -0.5, abs=0.01
    )
    assert not run_policy(ENV, select_target, 1000).reward.any()
