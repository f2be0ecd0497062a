"""The benchmark tasks. An epoch is a training phase followed by a frozen evaluation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from animat.controller import (
    Design,
    Parameters,
    Settings,
    State,
    frozen_tick,
    init_recurrent_state,
    tick,
)
from animat.envs.builtin.cart_pole import CartPoleWithoutVelocities
from animat.envs.builtin.flip_flop import FlipFlop
from animat.envs.builtin.playground import BORDER, LEARNABLE, Playground, region
from animat.timestep import TimeStep
from benchmarks.controller.experiment import RunState, evaluate_policy, get_timestep, run_steps
from benchmarks.controller.scripted_policies import run_policy

FLIP_FLOP, CART_POLE, PLAYGROUND = FlipFlop(), CartPoleWithoutVelocities(), Playground()
MODEL_ERROR_THRESHOLD = 0.2  # RMS error on the playground's signal, whose own RMS is 0.7
SOLVED_ERROR_RATE = 0.005  # the flip-flop is solved below this fraction of wrong outputs

# Tuned on seeds from 100 up. All reported figures use seeds from 0.
BALANCING = Settings(
    curiosity=0.0,
    feel_endings=False,
    noise=0.2,
    model_rate=0.004,
    prediction_rate=0.1,
    controller_rate=0.00015,
)
EXPLORING = Settings(
    curiosity=1.0,
    ideal_mismatch=0.085,
    introspection=0.2,
    predict_changes=False,
    controller_hidden=0,
    model_hidden=10,
    model_iterations=3,
    controller_weight=0.05,
    model_weight=0.6,
    controller_rate=0.001,
    model_rate=0.003,
    head_start=1000,
)


def run_flip_flop_epoch(
    design: Design, run: RunState, train_steps: int, evaluation_steps: int
) -> tuple[RunState, jax.Array]:
    """Train `run` of `design` for `train_steps`, and measure its error rate on `evaluation_steps`.

    An error is an output of the frozen policy on the wrong side of 1/2.
    """
    run, _ = run_steps(FLIP_FLOP, design, run, train_steps)
    params, key = run.agent_state.params, run.env_state.key
    rewards = evaluate_policy(FLIP_FLOP, design, params, key, evaluation_steps).reward
    return run, (rewards <= -0.5).mean()


def measure_balancing_steps(
    design: Design, params: Parameters, key: jax.Array, episode_count: int
) -> jax.Array:
    """Return the steps balanced by `design` and `params` in `episode_count` episodes from `key`."""

    def run_episode(key: jax.Array) -> jax.Array:
        timesteps = evaluate_policy(CART_POLE, design, params, key, CART_POLE.max_episode_steps)
        last_index = timesteps.last.argmax()
        return last_index + 1 - timesteps.terminal[last_index]

    return jax.lax.map(run_episode, jax.random.split(key, episode_count))


def run_cart_pole_epoch(design: Design, run: RunState, train_steps: int) -> tuple[RunState, tuple]:
    """Train `run` of `design` for `train_steps`.

    The metrics are whether the frozen policy reaches the time limit in 5 of 5 episodes, and the
    length of the longest training episode.
    """

    def get_episode_length(run: RunState) -> jax.Array:
        return run.env_state.step_count - get_timestep(run).terminal

    run, lengths = run_steps(CART_POLE, design, run, train_steps, get_episode_length)
    steps = measure_balancing_steps(design, run.agent_state.params, run.env_state.key, 5)
    return run, ((steps == CART_POLE.max_episode_steps).all(), lengths.max())


@dataclass(frozen=True)
class NoiselessPlayground(Playground):
    """The playground with the position clipped to exclude the noisy region."""

    def step(self, state: Any, action: jax.Array, key: jax.Array) -> tuple:
        state, *outcome = super().step(state, action, key)
        return state._replace(position=jnp.maximum(state.position, -BORDER)), *outcome


class PlaygroundMetrics(NamedTuple):
    model_error: jax.Array  # the frozen model's RMS error on the evaluation trajectory
    region_fractions: jax.Array  # the fraction of training steps in each region
    curiosity: jax.Array  # the mean over the evaluation trajectory
    expected_curiosity: jax.Array
    effort: jax.Array


def record_trajectory(env: Playground) -> TimeStep:
    """Return a fixed trajectory through random positions in the learnable region of `env`."""

    def move_to_random_target(env_state, key):
        target = jax.random.uniform(key, (1,), minval=BORDER + 0.01, maxval=1)
        return jnp.clip(4 * (target - env_state.state.position), -1, 1)

    return run_policy(env, move_to_random_target, 300)


def record_evaluation_trajectories() -> TimeStep:
    """Return the trajectories before and after the playground's rule change, stacked."""
    before, after = record_trajectory(PLAYGROUND), record_trajectory(Playground(0))
    return jax.tree.map(lambda *leaves: np.stack(leaves), before, after)


def run_playground_epoch(
    design: Design,
    run: RunState,
    train_steps: int,
    env: Playground,
    trajectories: TimeStep,
    agent_step: Callable = tick,
) -> tuple[RunState, PlaygroundMetrics]:
    """Train `run` of `design` in `env` for `train_steps` calls of `agent_step`.

    The model is then evaluated on the one of `trajectories` that matches the current rule.
    """
    rule_changed = (env.change_at is not None) & (run.env_state.state.steps_to_change == 0)
    run, timesteps = run_steps(env, design, run, train_steps, get_timestep, agent_step)
    trajectory = jax.tree.map(lambda leaf: jnp.where(rule_changed, leaf[1], leaf[0]), trajectories)

    def collect_diagnostics(state: State, timestep: TimeStep):
        state, _ = frozen_tick(design, state, timestep)
        return state, state.carried.diagnostics

    initial_state = State(run.agent_state.params, init_recurrent_state(design, run.env_state.key))
    _, diagnostics = jax.lax.scan(collect_diagnostics, initial_state, trajectory)
    in_region = slice(10, None)  # the first 10 steps travel to the learnable region
    errors = (diagnostics.expected_observation - trajectory.observation)[in_region, 1]
    regions = region(timesteps.observation[:, 0])
    return run, PlaygroundMetrics(
        model_error=jnp.sqrt((errors**2).mean()),
        region_fractions=jax.nn.one_hot(regions, LEARNABLE + 1).mean(axis=0),
        curiosity=diagnostics.curiosity[in_region].mean(),
        expected_curiosity=diagnostics.expected_curiosity[in_region].mean(),
        effort=-timesteps.reward.mean(),
    )


def count_steps_to_success(success: np.ndarray, steps_per_epoch: int) -> np.ndarray:
    """Return `steps_per_epoch` times the number of epochs to the first `success`, or infinity.

    Epochs are on the last axis.
    """
    return np.where(success.any(axis=-1), (success.argmax(axis=-1) + 1) * steps_per_epoch, np.inf)
