"""The contract of every algorithm, with one environment and with several."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper

import animat
from animat import AnimatError, Caution, Reward, Tank
from animat.algorithms.factory import ALGORITHMS
from animat.timestep import FIRST
from tests.probes import (
    SMALL,
    Probe,
    choose_meal,
    compute_episode_return,
    count_to_three,
    run_own_loop,
)

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)
with_each_num_envs = pytest.mark.parametrize("num_envs", [1, 2])  # as many as the objectives


def train_probe(algorithm, env, steps, **arguments):
    return animat.train(
        env, steps=steps, evaluation_steps=200, algorithm=algorithm, **SMALL, **arguments
    )


def get_initial_values(agent, mask=None, observation=0):
    """Each objective's value at the start, by the latest parameters."""
    policy = agent.policy({"food": 1, "water": 1}, arbiter="strongest")
    policy.act(observation, mask=mask)
    return [policy.introspection.values[name] for name in Probe.reward_names]


def get_stored_episodes(agent):
    rows = agent.learner.get_episode_rows()
    return [*map(agent.layout.unpack, np.split(rows, np.flatnonzero(rows[:, FIRST])[1:]))]


def get_stored_pairs(agent):
    episodes = (episode.observation[:, 0].tolist() for episode in get_stored_episodes(agent))
    return {pair for states in episodes for pair in zip(states, states[1:], strict=False)}  # noqa: RUF007


@with_each_num_envs
def test_truncation_does_not_end_a_value(algorithm, num_envs):
    env = partial(Probe, lambda *_: (0, (1, 2), False), limit=5)
    agent = train_probe(algorithm, env, 5000, gamma=0.9, num_envs=num_envs)
    assert get_initial_values(agent) == pytest.approx([10, 20], rel=0.02)


@with_each_num_envs
@pytest.mark.parametrize("limit", [None, 1], ids=["terminated", "both flags"])
def test_termination_ends_a_value(algorithm, num_envs, limit):
    env = partial(Probe, lambda *_: (0, (1, 2), True), limit=limit)
    agent = train_probe(algorithm, env, 600, gamma=0.9, num_envs=num_envs)
    assert get_initial_values(agent) == pytest.approx([1, 2], rel=0.01)


class VectorRewardEnv(SyncVectorEnv):
    """Gymnasium's vector environment, with room for two rewards."""

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self._rewards = np.zeros((self.num_envs, 2))


class NoPartialReset(VectorWrapper):
    def reset(self, *, seed=None, options=None):
        if options:
            raise ValueError("This environment does not support partial resets.")
        return self.env.reset(seed=seed)


@pytest.mark.parametrize("num_envs", [1, 3])
@pytest.mark.parametrize(
    ("mode", "wrapper"),
    [
        *((mode, VectorWrapper) for mode in AutoresetMode),
        (AutoresetMode.NEXT_STEP, NoPartialReset),
        (AutoresetMode.SAME_STEP, NoPartialReset),
    ],
)
def test_only_real_transitions_are_stored_in_every_autoreset_mode(
    algorithm, num_envs, mode, wrapper
):
    # The limits differ, so that the copies' episodes end at different steps.
    factories = [partial(Probe, count_to_three, limit=limit) for limit in (None, 2, 1)[:num_envs]]
    agent = train_probe(algorithm, wrapper(VectorRewardEnv(factories, autoreset_mode=mode)), 120)
    assert get_stored_pairs(agent) == {(0, 1), (1, 2), (2, 3)}
    episodes = get_stored_episodes(agent)
    assert sum(len(episode.first) - 1 for episode in episodes) == agent.steps == 120
    # The statistics are updated from these rows alone.
    assert agent.learner.row_count == 120 + len(episodes)
    for episode in episodes:
        assert episode.reward[1:, 0].tolist() == episode.observation[:-1, 0].tolist()


class ReusedArrays(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(Probe(count_to_three))
        self._observation, self._reward = np.zeros((), int), np.zeros(2)

    def reset(self, **arguments):
        self._observation[...], info = self.env.reset(**arguments)
        return self._observation, info

    def step(self, action):
        self._observation[...], self._reward[:], *rest = self.env.step(action)
        return self._observation, self._reward, *rest


@with_each_num_envs
def test_an_environment_may_reuse_its_arrays(algorithm, num_envs):
    agent = train_probe(algorithm, ReusedArrays, 120, num_envs=num_envs)
    assert get_stored_pairs(agent) == {(0, 1), (1, 2), (2, 3)}
    assert agent.front()[0].returns == {"food": 3, "water": 0}


class RandomLength(Probe):
    def __init__(self):
        super().__init__(lambda *_: (0, (1, 2), False))

    def reset(self, *, seed=None, options=None):
        self.limit = (1, 10)[seed % 2]
        return super().reset(seed=seed)


@with_each_num_envs
def test_evaluation_is_not_biased_toward_short_episodes(algorithm, num_envs):
    agent = train_probe(algorithm, RandomLength, 100, num_envs=num_envs)
    measurement = agent.evaluate(agent.policy(), RandomLength, episodes=200, num_envs=num_envs)
    # Counting the first episodes to finish would give a mean length of 1.8.
    assert measurement.length == pytest.approx(5.5, abs=1)
    assert measurement.returns == pytest.approx(
        {"food": measurement.length, "water": 2 * measurement.length}
    )


def test_a_reset_in_one_environment_leaves_the_state_of_another(algorithm):
    factories = [partial(Probe, lambda *_: (0, (1, 2), False), limit=limit) for limit in (1, 10)]
    agent = train_probe(algorithm, VectorRewardEnv(factories), 120)
    assert {len(x.first) - 1 for x in get_stored_episodes(agent) if x.last[-1]} == {1, 10}
    # The state is always 0, so the episode's earlier visits to it are the step index.
    extras = np.asarray(agent.learner.state.training.replay.extras)
    assert set(extras[:, 0].tolist()) == set(range(11))


class MaskedProbe(Probe):
    """The first action would pay 100, and is masked in state 1."""

    def __init__(self):
        super().__init__(self.take_step)

    def take_step(self, state, action, rng):
        assert state == 0 or action != 0
        return state + 1, (100 * (action == 0) if state == 0 else action, 0), state == 1

    def step(self, action):
        *result, _ = super().step(action)
        return *result, {"action_mask": np.int8([0, 1, 1])}


@with_each_num_envs
def test_a_masked_action_is_never_taken_and_never_in_a_target(algorithm, num_envs):
    agent = train_probe(algorithm, MaskedProbe, 1500, gamma=0.9, noise=1, num_envs=num_envs)
    assert get_initial_values(agent, mask=[0, 1, 1])[0] == pytest.approx(0.9 * 2, abs=0.1)


def choose_scaled_meal(state, action, rng):
    state, (food, water), terminated = choose_meal(state, action, rng)
    return state, (1000 * food, water), terminated


@with_each_num_envs
def test_the_unit_of_a_reward_does_not_change_the_front(algorithm, num_envs):
    # Without stored action sequences, only the network can find the points.
    agent = train_probe(
        algorithm, partial(Probe, choose_scaled_meal), 1000, routes=False, num_envs=num_envs
    )
    returns = [
        compute_episode_return(point.policy(), Probe(choose_meal)) for point in agent.front()
    ]
    assert returns == [[0, 10], [4, 4], [10, 0]]


class OffsetObservations(gymnasium.ObservationWrapper):
    """Shows one of two cues as 1000.0 or 1000.5. The action that equals the cue is rewarded."""

    def __init__(self):
        super().__init__(
            Probe(
                lambda state, action, rng: (state, np.eye(3)[action, :2] * (action == state), True)
            )
        )
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        self.env.reset(seed=seed)
        self.env.state = seed % 2
        return self.observation(self.env.state), {}

    def observation(self, observation):
        return np.float32([1000 + observation / 2])


@with_each_num_envs
def test_an_offset_of_the_observations_does_not_matter(algorithm, num_envs):
    agent = train_probe(algorithm, OffsetObservations, 800, num_envs=num_envs)
    policy = agent.policy({"food": 1, "water": 1})
    returns = [compute_episode_return(policy, OffsetObservations(), seed) for seed in (0, 1)]
    assert returns == [[1, 0], [0, 1]]


@with_each_num_envs
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_reward_is_an_error_before_any_update(algorithm, num_envs, value):
    copies = []

    def make_env():
        index = len(copies)

        def take_step(*_):
            is_due = index == num_envs - 1 and copies[index].steps == 40
            return 0, (1, value if is_due else 2), False

        copies.append(Probe(take_step, limit=5))
        return copies[-1]

    agent = animat.Animat.for_env(Probe(None), algorithm=algorithm, **SMALL)
    location = "At step 41" if num_envs == 1 else "At step 82 in environment 1"
    with pytest.raises(AnimatError, match=f"{location}, reward 'water' is {value}"):
        animat.train(make_env, steps=200, agent=agent, num_envs=num_envs)
    assert np.isfinite(agent.learner.get_episode_rows()).all()
    assert np.isfinite(get_initial_values(agent)).all()


def take_random_step(state, action, rng):
    return int(rng.integers(5)), (action * rng.random(), state), rng.random() < 0.1


def get_saved_bytes(agent):
    return {key: array.tobytes() for key, array in agent.get_saved_state()[1].items()}


STATEFUL_SETTINGS = {
    "memory": True,
    "memory_size": 8,
    "memory_span": 4,
    "motives": [Reward("food", Tank()), Reward("water"), Caution("water")],
}


@pytest.mark.parametrize("settings", [{}, STATEFUL_SETTINGS], ids=["default", "stateful"])
def test_saving_and_loading_in_the_own_loop_changes_nothing(algorithm, settings, tmp_path):
    unbroken, first = (
        animat.Animat.for_env(Probe(None), algorithm=algorithm, **SMALL, **settings)
        for _ in range(2)
    )
    expected, env = run_own_loop(unbroken, Probe(take_random_step), 200), Probe(take_random_step)
    actions = run_own_loop(first, env, 100)
    first.save(tmp_path)
    second = animat.load(tmp_path)
    assert actions + run_own_loop(second, env, 100) == expected
    assert get_saved_bytes(second) == get_saved_bytes(unbroken)


@pytest.mark.parametrize("num_envs", [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(algorithm, num_envs, tmp_path):
    env = partial(Probe, take_random_step)
    unbroken = train_probe(algorithm, env, 200, num_envs=num_envs, out=tmp_path / "unbroken")
    train_probe(algorithm, env, 100, num_envs=num_envs, out=tmp_path / "resumed")
    resumed = animat.resume(tmp_path / "resumed", 200, env)
    assert get_saved_bytes(resumed) == get_saved_bytes(unbroken)
    assert (
        len({(tmp_path / name / "metrics.csv").read_text() for name in ("unbroken", "resumed")})
        == 1
    )
