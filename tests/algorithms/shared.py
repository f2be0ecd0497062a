"""Environments and helpers for the tests of the algorithm, here and in benchmarks/learning."""

from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformReward

from animat import Animat, Reward
from animat.algorithms.factory import make_algorithm
from animat.algorithms.q_learning.critic import CriticOutputs
from animat.networks.linear_head import apply_head
from animat.networks.world_model import encode_timestep
from animat.spaces import Codec
from animat.specs.agent import Hyperparameters
from tests.probes import SMALL, Probe, run_own_loop

SMALL_MEMORY = SMALL | {"memory_size": 32, "memory_span": 6}

NESTED_ACTIONS = spaces.Dict(
    gear=spaces.Discrete(3, start=-1),
    parts=spaces.Tuple(
        [spaces.Box(np.float32([0, -3]), np.float32([10, 1])), spaces.MultiBinary(2)]
    ),
    grid=spaces.MultiDiscrete([[2, 3], [4, 2]]),
    knob=spaces.Box(0, 1000, (), np.int32),
)
NESTED_MASK = {
    "gear": np.array([1, 1, 0]),
    "parts": (None, np.array([0, 2])),
    "grid": ((np.ones(2), np.ones(3)), (np.array([1, 1, 1, 0]), np.ones(2))),
    "knob": None,
}


def init_algorithm(observation_space, action_space, motives=None, **settings):
    """Return a spec and its initial `LearnerState` in NumPy, without compiling a program."""
    codecs = Codec.of(observation_space), Codec.of_actions(action_space)
    algorithm, parsed = make_algorithm(*codecs, motives or [Reward("food")], None, SMALL | settings)
    hyperparameters = np.float32(Hyperparameters.from_settings(parsed))
    return algorithm.spec, algorithm.init_state(hyperparameters, np.random.default_rng(0))


def iterate_steps(agent, env, step_count):
    """Run `agent` in `env` from seed 0, and yield each step's observation and reward."""
    observation, _ = env.reset(seed=0)
    for _ in range(step_count):
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        agent.observe(observation, reward, terminated, truncated)
        yield observation, reward
        if terminated or truncated:
            observation, _ = env.reset()


def learn_initial_values(env, step_count, **settings):
    """Return the `CriticOutputs` in state 0 after `step_count` steps in `env` at gamma 0.9."""
    agent = Animat.for_env(env, gamma=0.9, **SMALL, **settings)
    run_own_loop(agent, env, step_count)
    return _compute_initial_values(agent.spec, agent.learner.params.inference)


@partial(jax.jit, static_argnums=0)
def _compute_initial_values(spec, params):
    timestep = spec.layout.unpack(jnp.zeros(spec.layout.width))
    latent, _ = encode_timestep(spec, params, timestep.observation, jnp.zeros(0), timestep)
    return CriticOutputs.from_vector(spec, apply_head(params.network.value_head, latent))


def keep_first_reward(env):
    env.reward_names = ("reward",)
    return TransformReward(env, lambda reward: reward[0])


def advance_lock(state, action, rng):
    """A combination lock: one action advances, another in each state, and the others restart."""
    return (min(state + 1, 11) if action == state % 3 else 0), (0, 0), False


def recall_cue(state, action, rng):
    """A cue (1 or 2) precedes a corridor (3, 5 or 4, 6), at whose end it tells the food action."""
    if state == 0:
        return int(rng.integers(1, 3)), (0, 0), False
    if state < 5:
        return state + 2, (0, 0), False
    is_correct = action == state - 5
    return 0, (0, 1) if action == 2 else (2 * is_correct - 1, 0), True


class CueCorridor(Probe):
    """All states of `recall_cue`'s corridor have the same observation."""

    def __init__(self):
        super().__init__(recall_cue, states=4)

    def step(self, action):
        state, *rest = super().step(action)
        return min(state, 3), *rest


class Bandit(gymnasium.Env):
    """Episodes of one step, with the reward `compute_reward(action)`."""

    observation_space = spaces.Discrete(1)

    def __init__(self, action_space, compute_reward, reward_names=("reward",), mask=None):
        self.action_space, self.compute_reward = action_space, compute_reward
        self.reward_names, self.actions_taken = reward_names, []
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self.info

    def step(self, action):
        assert action in self.action_space
        self.actions_taken.append(action)
        return 0, np.float32(self.compute_reward(action)), True, False, self.info


class PatternOrNoise(gymnasium.Env):
    """Action 0 gives a deterministic observation, and action 1 a uniformly random one."""

    observation_space, action_space = spaces.Box(-4, 4, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = np.zeros(1, np.float32)
        return self.observation, {}

    def step(self, action):
        noise = self.np_random.uniform(-1, 1, 1)
        self.observation = np.float32(noise if action else np.cos(2 * self.observation))
        return self.observation, 0.0, False, False, {}


def eat_or_drink(state, action, rng):
    """A continuing task whose actions give food, water and nothing."""
    return 0, [(1, 0), (0, 1), (0, 0)][action], False
