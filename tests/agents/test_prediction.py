import numpy as np
import pytest

import animat
from animat import Animat, AnimatError
from tests.probes import SMALL, Probe, choose_meal, run_own_loop
from tests.serialization.test_saving import assert_equal_states


@pytest.fixture(scope="module")
def agent():
    env = Probe(choose_meal)
    agent = Animat.for_env(env, noise=1, **SMALL)
    run_own_loop(agent, env, 1000)
    return agent


@pytest.mark.parametrize(("action", "rewards"), [(0, (10, 0)), (1, (4, 4)), (2, (0, 10))])
def test_agent_and_policy_predict_the_next_observation_and_the_rewards(agent, action, rewards):
    for actor in agent, agent.policy():
        prediction = actor.predict(0, action)
        assert prediction.observation == 1
        np.testing.assert_allclose(prediction.probabilities[0], [0, 1, 0, 0, 0], atol=0.05)
        assert [*prediction.rewards.values()] == pytest.approx(rewards, abs=0.5)


def test_prediction_changes_no_state(agent, tmp_path):
    agent.save(tmp_path)
    agent.predict(0, 1)
    assert_equal_states(agent, animat.load(tmp_path))


def test_invalid_action_is_rejected(agent):
    with pytest.raises(AnimatError, match="not in the action space"):
        agent.predict(0, 3)
