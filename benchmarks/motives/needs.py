"""ManyNeeds: the distance from the set points during one episode of online learning."""

from functools import partial

import gymnasium
import jax
import numpy as np

import animat
from animat import Body, Reward
from animat.algorithms.q_learning.critic import CriticOutputs
from animat.envs.builtin.needs import SET_POINT
from animat.exploration.history import init_recurrent_state, update_recurrent_state
from animat.networks.linear_head import apply_head
from benchmarks.rollouts import run_episode

STEP_COUNT = 30_000
# The best of a small search, for all three learners.
SETTINGS = {"gamma": 0.7, "blends": 0, "updates": 16, "readout_rate": 0.015}


def make_urgency(need_index):
    return Body(need_index, sated=SET_POINT, desperate=0, power=1, both_sides=True)


def run_shared_learner(env, seed):
    """Run one agent with a motive for each need of `env`. Return the observations."""
    motives = [Reward(name, make_urgency(i)) for i, name in enumerate(env.unwrapped.reward_names)]
    agent = animat.Animat.for_env(env, motives=motives, seed=seed, **SETTINGS)
    return run_episode(agent, env, seed, STEP_COUNT).observations[1:]


def run_scalarized_learner(env, seed):
    """Run one agent on the sum of `env`'s rewards. Return the observations."""
    spaces = env.observation_space, env.action_space
    agent = animat.Animat(*spaces, [Reward("sum")], seed=seed, **SETTINGS)
    env = gymnasium.wrappers.TransformReward(env, np.sum)
    return run_episode(agent, env, seed, STEP_COUNT).observations[1:]


@partial(jax.jit, static_argnums=0)
def compute_q_values(spec, params, row):
    """Return each action's value at the time step `row`, for one motive and no memory."""
    timestep = spec.layout.unpack(row)
    _, latent = update_recurrent_state(spec, params, init_recurrent_state(spec), timestep)
    outputs = CriticOutputs.from_vector(spec, apply_head(params.network.value_head, latent))
    return outputs.values[:, 0, 0]


def run_independent_learners(env, seed):
    """Run an agent for each need, and maximize the sum of their Q-values (Dulberg et al. 2023)."""
    spaces, rng = (env.observation_space, env.action_space), np.random.default_rng(seed)
    agents = [
        animat.Animat(*spaces, [Reward("own")], seed=100 * seed + need_index, **SETTINGS)
        for need_index in range(env.unwrapped.reward_dim)
    ]
    observations = [env.reset(seed=seed)[0]]
    for _ in range(STEP_COUNT):
        for agent in agents:
            agent.act(observations[-1])
        q_values = sum(
            np.asarray(compute_q_values(agent.spec, agent.learner.params.inference, agent.row))
            for agent in agents
        )
        is_random = rng.random() < agents[0].settings.noise
        action = rng.integers(len(q_values)) if is_random else q_values.argmax()
        observation, rewards, *_ = env.step(action)
        for agent, reward in zip(agents, rewards, strict=True):
            agent.observe(observation, reward, False, False, action=action)
        observations.append(observation)
    return np.array(observations[1:])


LEARNERS = {
    "animat": run_shared_learner,
    "one summed reward": run_scalarized_learner,
    "independent learners": run_independent_learners,
}


def measure_many_needs(need_count, variant, seed):
    observations = LEARNERS[variant](gymnasium.make("many-needs-v0", needs=need_count), seed)
    distances = np.abs(observations[:, :need_count] - SET_POINT).mean(axis=1)
    return {"distance": distances.mean(), "in the last 5,000 steps": distances[-5000:].mean()}
