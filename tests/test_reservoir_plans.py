import numpy as np
import pytest

from benchmarks.control.reservoir import DAY_COUNT, TASK, OptimalPolicy
from benchmarks.fronts.envs import make_evaluation_env
from benchmarks.rollouts import run_episode


def test_a_flood_averse_plan_floods_only_by_the_inflow_of_one_day():
    # An empty reservoir floods by the inflow above 50, which is 10 * 0.08332 on average.
    assert OptimalPolicy(1000, spacing=0.5).expected_return[0] == pytest.approx(
        -0.8332 * DAY_COUNT, abs=0.1
    )


def test_the_mean_return_of_a_plan_is_its_expected_return():
    plan, env = OptimalPolicy(0.3, spacing=0.5), make_evaluation_env(TASK, 0)
    returns = np.array([run_episode(plan, env, seed).rewards.sum(axis=0) for seed in range(200)])
    standard_error = returns.std(axis=0) / np.sqrt(len(returns))
    assert (abs(returns.mean(axis=0) - plan.expected_return) < 3 * standard_error).all()
