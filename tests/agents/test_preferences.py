import gymnasium
import jax
import numpy as np
import pytest

from animat import Animat, AnimatError, Curiosity, Reward
from tests.probes import SMALL, Probe, choose_meal, compute_episode_return, run_own_loop


@pytest.fixture
def deep_sea_env(deep_sea_agent):
    """Training `deep_sea_agent` registers the environment."""
    return gymnasium.make("deep-sea-treasure-concave-v0", disable_env_checker=True)


@pytest.mark.parametrize(
    ("preference", "expected"),
    [
        ({"maximize": "treasure", "at_least": {"time": -10}}, [16, -9]),
        ({"maximize": "treasure", "at_least": {"time": -9}}, [16, -9]),
        ({"maximize": "time", "at_least": {"treasure": 17}}, [24, -13]),
        ({"at_least": {"treasure": 60}}, [74, -17]),
        ({"weights": {"time": 1}, "at_least": {"treasure": 4}}, [5, -7]),
        ({"maximize": "time"}, [1, -1]),
        ({"weights": {"treasure": 1, "time": 1}}, [124, -19]),
        ({"weights": {"treasure": 1, "time": 10}}, [1, -1]),
        ({"weights": {"treasure": 1, "time": 5}, "arbiter": "chebyshev"}, [50, -14]),
        ({"arbiter": lambda choice: choice.values[1]}, [1, -1]),
        ({}, [124, -19]),
    ],
)
def test_one_training_run_satisfies_every_preference(
    deep_sea_agent, deep_sea_env, preference, expected
):
    assert compute_episode_return(deep_sea_agent.policy(**preference), deep_sea_env) == expected


@pytest.mark.parametrize(
    ("preference", "message"),
    [
        ({"maximize": "treasur"}, "nearest is 'treasure'"),
        ({"weights": {"tiem": 1}}, "nearest is 'time'"),
        ({"at_least": {"treasure": 20, "time": -9}}, "nearest gets treasure=16, time=-9"),
        ({"weights": {"time": 1}, "maximize": "time"}, "not both"),
        ({"weights": {"time": -1}}, "0 or more"),
        ({"weights": {"time": 0}}, "above 0"),
        ({"weights": [1, 2]}, "by name"),
        ({"at_least": {"time": np.nan}}, "finite"),
        ({"arbiter": "chebychev"}, "nearest is 'chebyshev'"),
        ({"arbiter": "strongest", "at_least": {"time": -5}}, "works with the arbiter"),
    ],
)
def test_invalid_preference_is_rejected_and_changes_nothing(
    deep_sea_agent, deep_sea_env, preference, message
):
    policy = deep_sea_agent.policy(maximize="time")
    with pytest.raises(AnimatError, match=message):
        policy.prefer(**preference)
    assert compute_episode_return(policy, deep_sea_env) == [1, -1]


def test_preference_changes_compile_nothing(deep_sea_agent, deep_sea_env):
    policy, compilations = deep_sea_agent.policy(), []
    compute_episode_return(policy, deep_sea_env)
    jax.monitoring.register_event_duration_secs_listener(
        lambda name, *_, **__: compilations.append(name)
    )
    for preference in (
        {"weights": {"time": 2}, "arbiter": "strongest"},
        {"weights": {"time": 2}, "arbiter": "chebyshev"},
        {"at_least": {"time": -8}},
    ):
        observation, done = deep_sea_env.reset(seed=0)[0], False
        while not done:
            policy.prefer(**preference)
            observation, reward, *flags, _ = deep_sea_env.step(policy.act(observation))
            policy.observe(observation, reward, *flags)
            done = any(flags)
    jax.monitoring.clear_event_listeners()
    assert compilations == []


def test_agent_in_the_users_loop_follows_urgencies_then_a_preference():
    env = Probe(choose_meal)
    motives = [Reward("food"), Reward("water", urgency=2), Curiosity()]
    agent = Animat.for_env(env, motives=motives, **SMALL)
    assert run_own_loop(agent, env, 600)[-100:].count(2) > 85
    agent.prefer({"food": 1})
    assert run_own_loop(agent, env, 100).count(0) > 85
    agent.prefer()
    assert run_own_loop(agent, env, 100).count(2) > 85
    assert set(run_own_loop(agent.policy(), env, 100)) == {2}
