import itertools
import math
from dataclasses import dataclass

import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest

import animat
from animat.envs.encoding import TimeStepEncoder
from animat.envs.environments import open_env
from animat.envs.metadata import get_horizon, get_jax_env
from animat.envs.pool import EnvPool
from animat.envs.vectorization import open_pool
from animat.pareto.evaluated import summarize_results
from animat.pareto.results import Criteria
from animat.protocols import BoundPolicy, Params, Policy
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.evaluator import Budget, Evaluator
from animat.spaces import Codec
from animat.timestep import Layout
from tests.probes import SMALL, Probe


@dataclass(frozen=True)
class ScriptedPolicy(Policy):
    """Cycles through the six actions in its preference."""

    row_layout: Layout

    @property
    def layout(self):
        return self.row_layout

    def init_state(self):
        return np.zeros((), np.int32)

    def select_action(self, params, state, timestep, preference, key):
        step = jnp.where(timestep.first, 0, state + 1)
        return step, preference[step % 6][None]


def sample_scripts(
    env, scripts, episode_count, budget=math.inf, names=Probe.reward_names, expected_steps=0
):
    pool = env if isinstance(env, EnvPool) else EnvPool(env)
    encoder = TimeStepEncoder(
        Codec.of(pool.env.observation_space), Codec.of(pool.env.action_space), names
    )
    policy = ScriptedPolicy(encoder.layout)
    policies = [
        BoundPolicy(policy, Params(None, None), np.resize(np.float32(x), 6)) for x in scripts
    ]
    evaluator = Evaluator(pool, encoder, Criteria(names, 0.9), 100, Budget(budget))
    evaluator.assume_stochastic(None, expected_steps)
    return evaluator.sample_episodes(policies, itertools.count(), episode_count)


def measure_script(env, actions, names=Probe.reward_names, episodes=5):
    (results,) = sample_scripts(env, [actions], episodes, names=names)
    return summarize_results(Criteria(names, 0.9), results, deterministic=False)


def test_policies_share_their_seeds():
    env = Probe(lambda state, action, rng: (0, (rng.random() + action, 0), True))
    first, second = sample_scripts(env, [[0], [1]], 40)
    assert len(set(first.returns[:, 1, 0])) == 40
    np.testing.assert_allclose(second.returns[:, 1, 0] - first.returns[:, 1, 0], 1, atol=1e-6)


@pytest.mark.parametrize(
    ("budget", "counts"), [(9, []), (25, [1, 1]), (30, [1] * 3), (125, [4] * 3)]
)
def test_the_budget_admits_policies_in_order_and_counts_whole_episodes_only(budget, counts):
    env = Probe(lambda *_: (0, (1, 0), False), limit=10)
    results = sample_scripts(env, [[0], [1], [2]], 100, budget)
    assert [own.lengths.tolist() for own in results] == [[10] * count for count in counts]
    assert env.steps <= budget


@pytest.mark.parametrize(
    ("env_id", "names"), [("risky-path-v0", ("reward",)), ("FrozenLake-v1", ("reward",))]
)
def test_a_batch_gives_the_same_episodes_as_one_policy_at_a_time(env_id, names, monkeypatch):
    run_batch, batch_sizes, results = CompiledActor._run_batch, [], []

    def record_batch(self, program, indices, inputs):
        batch_sizes.append(len(indices))
        return run_batch(self, program, indices, inputs)

    monkeypatch.setattr(CompiledActor, "_run_batch", record_batch)
    for expected_steps in 0, math.inf:
        with open_pool(env_id) as pool:
            scripts = [[1], [0, 1], [1, 1, 0]]
            results.append(sample_scripts(pool, scripts, 21, 1e6, names, expected_steps))
        assert max(batch_sizes, default=0) == (16 if expected_steps else 0)
    np.testing.assert_equal(*results)
    assert len(set(results[0][0].lengths)) > 1


@pytest.mark.parametrize(
    ("source", "capacity"),
    [
        ("CartPole-v1", 16),
        (lambda: gymnasium.make("CartPole-v1"), 1),
        (gymnasium.make("CartPole-v1"), 1),
    ],
)
def test_only_the_ids_of_gymnasium_and_mo_gymnasium_are_copied_by_default(source, capacity):
    with open_pool(source) as pool:
        assert (pool.num_envs, pool.capacity) == (1, capacity)


@pytest.mark.parametrize(
    ("longest", "horizon"), [(0, 1000), (1000, 1000), (1001, 2000), (4500, 8000)]
)
def test_the_default_horizon_covers_known_episodes_and_limits(longest, horizon):
    env = Probe(None)
    assert get_horizon(env, None, longest) == horizon
    env.max_steps = longest  # as MiniGrid keeps it
    assert get_horizon(env, None) == horizon
    assert get_horizon(env, 7) == get_horizon(gymnasium.wrappers.TimeLimit(env, 7), None) == 7


def test_returns_are_in_the_environments_units_and_the_same_when_repeated():
    with open_env("deep-sea-treasure-v0") as env:
        first, second = (measure_script(env, [3, 1, 1], ("treasure", "time")) for _ in range(2))
    assert first == second
    assert first.returns == {"treasure": 8.2, "time": -3}
    assert first.discounted == pytest.approx({"treasure": 6.642, "time": -2.71})
    assert first.standard_error == {"treasure": 0, "time": 0}


def test_short_episodes_are_not_over_represented():
    class Alternating(Probe):
        def reset(self, **options):
            self.limit = 11 - (self.limit or 10)
            return super().reset(**options)

    result = measure_script(Alternating(lambda *_: (0, (1, 0), False)), [0], episodes=4)
    assert result.length == result.returns["food"] == 5.5
    assert result.spread["food"] == pytest.approx(np.std([1, 10, 1, 10], ddof=1))


def test_an_endless_environment_is_measured_up_to_a_stated_horizon():
    agent = animat.train(Probe(lambda *_: (0, (1, 2), False)), steps=300, horizon=50, **SMALL)
    front = agent.front()
    assert (front.horizon, front[0].returns) == (50, {"food": 50, "water": 100})
    assert front.cut == front[0].cut == front[0].episodes
    assert "episodes cut" in repr(front) and "had not ended" in front._repr_html_()


def test_both_collectors_give_the_same_episodes():
    bare, wrapped = (
        gymnasium.make("bonus-world-v0"),
        gymnasium.Wrapper(gymnasium.make("bonus-world-v0")),
    )
    assert get_jax_env(bare) and not get_jax_env(wrapped)
    results, scripts = [], [[1], [0]]
    for env in bare, wrapped:
        with open_pool(env) as pool:
            results.append(sample_scripts(pool, scripts, 2, names=("row", "column", "time")))
    np.testing.assert_equal(*results)
    assert len({own.returns.tobytes() for own in results[0]}) == 2
