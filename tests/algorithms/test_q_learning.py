"""Short learning runs. Each compiles its own programs, and so covers several features."""

import jax
import numpy as np
import pytest
from gymnasium import spaces

import animat
from animat import Animat, Caution, Curiosity, Reward, Tank
from animat.motives.signals import SIGNALS
from tests.algorithms.shared import SMALL_MEMORY, Bandit, CueCorridor
from tests.probes import SMALL, compute_episode_return


@pytest.fixture(scope="module")
def recurrent_agent():
    return animat.train(CueCorridor(), steps=3000, memory=True, **SMALL_MEMORY)


def test_recurrent_agent_finds_the_front_that_requires_the_cue(recurrent_agent):
    front = recurrent_agent.front()
    assert front[0].returns == {"food": 0, "water": 1}
    assert front[-1].returns == {"food": 1, "water": 0}


def test_training_changes_the_recurrent_weights(recurrent_agent):
    initial, trained = (
        jax.tree.leaves(agent.learner.params.inference.network.encoder.cell)
        for agent in (recurrent_agent.make_untrained(0), recurrent_agent)
    )
    assert not any(np.allclose(*pair, atol=1e-5) for pair in zip(initial, trained, strict=True))


def test_memory_is_independent_of_the_previous_episode(recurrent_agent):
    memories = []
    for observation in (1, 3):
        policy = recurrent_agent.policy()
        policy.act(observation)
        policy.observe(2, (observation, 0), True, False)
        compute_episode_return(policy, CueCorridor())
        recurrent = policy.compiled_actor.get_state(0).policy_state.fallback.recurrent
        memories.append(recurrent.memory[: policy.spec.memory_size])
    assert memories[0].any() and np.array_equal(*memories)


def test_continuous_trade_off_is_learned_with_memory_urgency_and_caution():
    def compute_reward(action):
        return -((action[0] - 2) ** 2), -((action[0] - 8) ** 2)

    env = Bandit(spaces.Box(0, 10, (1,)), compute_reward, ("near", "far"))
    motives = [Reward("near", Tank()), Reward("far"), Curiosity(), Caution("far")]
    settings = SMALL | {"memory": True, "memory_span": 2, "front_size": 40}
    agent = animat.train(env, steps=2500, motives=motives, **settings)
    assert len(agent.front()) > 10
    for weights, expected in [({"near": 1}, 2), ({"near": 1, "far": 2}, 6)]:
        assert agent.policy(weights).act(0) == pytest.approx([expected], abs=0.5)
    constrained = agent.policy(maximize="far", at_least={"near": -9})
    assert compute_episode_return(constrained, env) == pytest.approx([-8, -10], abs=2)
    policy = agent.policy()
    policy.act(0)
    assert policy.introspection.proposals["far"] == pytest.approx([8], abs=0.5)
    assert agent.predict(0, [3.0]).rewards == pytest.approx({"near": -1, "far": -25}, abs=4)


def test_unbounded_action_is_learned_from_an_image_with_every_signal():
    curiosities = [Curiosity(signal, 0.01, name=signal) for signal in SIGNALS]
    image_space = spaces.Box(0, 255, (1, 12, 12), np.uint8)
    action_space = spaces.Box(-np.inf, np.inf, (1,))
    agent = Animat(image_space, action_space, [Reward("food"), *curiosities], noise=0.3, **SMALL)
    images, best_actions = np.zeros((2, 1, 12, 12), np.uint8), (-3, 3)
    images[0, :, 5], images[1, :, :, 5] = 255, 255
    for index in np.random.default_rng(0).integers(2, size=1000):
        error = abs(agent.act(images[index])[0] - best_actions[index])
        agent.observe(images[index], -min(error, 10), True, False)
    actions = [agent.policy({"food": 1}).act(image)[0] for image in images]
    assert actions == pytest.approx(best_actions, abs=1.5)
    assert all(-0.1 < agent.introspection.values[signal] < 1.1 for signal in SIGNALS)
    # A model error that was never computed would decay from 1 to 0.98 ** 500.
    error_scales = agent.learner.state.training.online.intrinsic.error_scales
    assert np.all((error_scales > 1e-4) & np.isfinite(error_scales))
