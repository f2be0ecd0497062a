import jax
import jax.numpy as jnp
import numpy as np
import pytest

from animat.envs.builtin.risky_path import RiskyPath
from benchmarks.builtin_envs import compute_risky_path_statistics, run_episodes


@jax.jit
def sample_returns(actions):
    def select_action(env, state, policy_state, key):
        return actions[state.stage], policy_state

    return run_episodes(RiskyPath(), select_action, 10_000, 8)[1]


@pytest.mark.parametrize(
    ("actions", "percentile"), [((0,) * 6, 6), ((0,) * 5 + (1,), 7), ((1,) * 6, -8)]
)
def test_sampled_returns_match_the_exact_distribution(actions, percentile):
    returns = np.asarray(sample_returns(jnp.array(actions)))
    mean, exact_percentile = compute_risky_path_statistics(RiskyPath(), actions)
    assert np.percentile(returns, 5) == exact_percentile == percentile
    assert returns.mean() == pytest.approx(mean, abs=0.2)
