"""What the learner stores of the steps in an environment."""

import gymnasium
import jax
import numpy as np
import pytest

import animat
from animat.data import replay
from tests.probes import SMALL, Probe, count_to_three, run_own_loop


class ReusedArrays(gymnasium.Wrapper):
    """Returns the same observation array and reward array at every step."""

    def __init__(self, env):
        super().__init__(env)
        self.observation, self.reward = np.zeros((), int), np.zeros(2, np.float32)

    def reset(self, **options):
        self.observation[()], info = self.env.reset(**options)
        return self.observation, info

    def step(self, action):
        self.observation[()], self.reward[:], *rest = self.env.step(action)
        return self.observation, self.reward, *rest


def get_stored_transitions(agent):
    """Return each (observation, next observation, reward) that a replayed sequence can hold."""
    buffer = jax.device_get(agent.learner.state.training.replay)
    indices = replay.find_sequences(agent.spec, buffer, np.arange(buffer.size))
    batch = replay.gather_sequences(agent.spec, buffer, np.asarray(indices))
    timesteps = agent.layout.unpack(batch.rows)
    observations, rewards = timesteps.observation[..., 0], timesteps.reward[1:, :, 0]
    transitions = np.stack([observations[:-1], observations[1:], rewards], axis=-1)
    return set(map(tuple, transitions[batch.valid].tolist()))


@pytest.mark.parametrize("wrapper", [gymnasium.Wrapper, ReusedArrays])
def test_replay_holds_the_steps_taken(wrapper):
    agent = animat.train(wrapper(Probe(count_to_three)), steps=120, **SMALL)
    assert get_stored_transitions(agent) == {(0, 1, 0), (1, 2, 1), (2, 3, 2)}
    assert agent.learner.params.inference.observations.values.mean == pytest.approx(1.5)
    assert agent.learner.params.counts.sum() == 120


def test_abandoned_episode_is_stored_as_truncated():
    env = Probe(count_to_three)
    agent = animat.Animat.for_env(env, **SMALL)
    for _ in range(16):
        run_own_loop(agent, env, 2)
        agent.reset()
    assert get_stored_transitions(agent) == {(0, 1, 0), (1, 2, 1)}
    timesteps = agent.layout.unpack(agent.learner.get_episode_rows())
    assert timesteps.last.tolist() == [False, False, True] * 16
    assert not timesteps.terminal.any()
