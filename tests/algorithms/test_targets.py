import jax
import numpy as np
import pytest
from gymnasium import spaces

from animat.algorithms.q_learning.batch import compute_targets
from animat.algorithms.q_learning.critic import CriticOutputs, get_value_head_size
from animat.algorithms.targets import compute_lambda_returns, compute_masked_mean
from animat.data.return_statistics import ReturnStatistics
from animat.motives.signals import ActionCounts
from animat.timestep import TimeStep
from tests.algorithms.shared import init_algorithm

compute_targets_jit = jax.jit(compute_targets, static_argnums=0)


@pytest.mark.parametrize(("trace", "expected"), [(0, 1 + 0.5 * 10), (1, 1 + 0.5 * 12), (0.5, 6.5)])
def test_trace_mixes_the_next_value_with_the_next_target(trace, expected):
    rewards, next_values = np.float32([1, 2]), np.float32([10, 20])
    targets = compute_lambda_returns(rewards, np.full(2, 0.5), next_values, np.full(2, trace))
    assert targets.tolist() == [expected, 12]


def test_masked_mean_ignores_padding():
    values, valid = np.float32([2, 4, 99, np.nan]), np.array([True, True, False, False])
    assert compute_masked_mean(values, valid) == 3


def compute_first_target(next_values, *, terminal=False, continues=False):
    """Return the target of a step with reward 1 at gamma 0.9. The row after it has the value 100.

    That row is reached by action 0 if the episode `continues`, and is otherwise padding.
    """
    spec, state = init_algorithm(
        spaces.Discrete(5), spaces.Discrete(3), gamma=0.9, trace=1, hasty_gamma=None
    )
    returns = ReturnStatistics(np.full((3, 1), 100.0), np.zeros((3, 1)), np.zeros(1))
    timesteps = TimeStep(
        observation=np.zeros((2, 1)),
        action=np.zeros((2, 1)),
        reward=np.float32([[1], [0]]),
        allowed=np.ones((2, 3), bool),
        first=np.array([False, not continues]),
        last=np.array([not continues, False]),
        terminal=np.array([terminal, False]),
    )
    vector = np.float32([next_values, [100] * 3])[..., None].repeat(get_value_head_size(spec), -1)
    targets = compute_targets_jit(
        spec,
        state.params._replace(returns=returns),
        timesteps,
        CriticOutputs.from_vector(spec, vector),
        ActionCounts(np.zeros((2, 3), int), np.zeros((2, 3), int), np.zeros(2, bool)),
        np.float32([1, continues]),
    )
    return targets.values[0].item()


def test_truncation_bootstraps_from_the_last_observation_and_not_from_padding():
    assert compute_first_target([5, 5, 5]) == pytest.approx(5.5)


def test_termination_does_not_bootstrap():
    assert compute_first_target([5, 5, 5], terminal=True) == 1


def test_trace_continues_only_through_the_greedy_action():
    assert compute_first_target([5, 4, 4], continues=True) == pytest.approx(1 + 0.9 * 0.9 * 100)
    assert compute_first_target([4, 5, 4], continues=True) == pytest.approx(5.5)
