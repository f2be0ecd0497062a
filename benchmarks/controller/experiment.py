"""Compiled training and evaluation of controllers in a JaxEnv, vectorized over seeds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from animat.controller import (
    Design,
    Parameters,
    Settings,
    State,
    frozen_tick,
    init,
    init_recurrent_state,
    make_design,
    tick,
)
from animat.envs.jax_env import JaxEnv
from animat.envs.jax_state import EnvState, reset_env, step_or_reset_env
from animat.spaces import Codec
from animat.timestep import TimeStep


class RunState(NamedTuple):
    agent_state: State
    env_state: EnvState


def make_env_design(env: JaxEnv, settings: Settings, **overrides: Any) -> Design:
    """Return the Design for the spaces of `env` and `settings`. `overrides` go to `make_design`."""
    codecs = Codec.of(env.observation_space), Codec.of(env.action_space)
    bounds = env.reward_space.low, env.reward_space.high
    return make_design(settings, *codecs, env.reward_names, *bounds, **overrides)


def init_run(env: JaxEnv, design: Design, seed: jax.Array) -> RunState:
    """Initialize a controller of `design` and reset `env`, both from `seed`."""
    agent_key, env_key = jax.random.split(jax.random.PRNGKey(seed))
    return RunState(init(design, agent_key), reset_env(env, env_key))


def get_timestep(run: RunState) -> TimeStep:
    """Return the timestep that the agent of `run` receives next."""
    return run.env_state.timestep


def run_steps(
    env: JaxEnv,
    design: Design,
    run: RunState,
    step_count: int,
    record: Callable[[RunState], Any] = lambda _: None,
    agent_step: Callable = tick,
) -> tuple[RunState, Any]:
    """Advance `run` in `env` by `step_count` calls of `agent_step` with `design`.

    Returns the final state, and the stacked results of `record` after each step.
    """

    def run_step(run: RunState, _: None) -> tuple[RunState, Any]:
        agent_state, action = agent_step(design, run.agent_state, get_timestep(run))
        run = RunState(agent_state, step_or_reset_env(env, run.env_state, action))
        return run, record(run)

    return jax.lax.scan(run_step, run, length=step_count)


def evaluate_policy(
    env: JaxEnv, design: Design, params: Parameters, key: jax.Array, step_count: int
) -> TimeStep:
    """Return `step_count` timesteps of the frozen `design` and `params`. `key` resets `env`."""
    run = RunState(State(params, init_recurrent_state(design, key)), reset_env(env, key))
    return run_steps(env, design, run, step_count, get_timestep, frozen_tick)[1]


class _TracedSettings(NamedTuple):
    """A proxy for Settings with some fields traced, so that variants share one compilation."""

    static: Settings
    traced: dict[str, jax.Array]

    def __getattr__(self, name: str) -> Any:
        return self.traced[name] if name in self.traced else getattr(self.static, name)


def run_experiment(
    env: JaxEnv,
    design: Design,
    seeds: Sequence[int],
    run_epoch: Callable[[Design, RunState], tuple[RunState, Any]],
    epoch_count: int,
    variants: Sequence[dict[str, float]] = ({},),
) -> Any:
    """Return the metrics of `run_epoch`, with leading axes (variant, seed, epoch).

    Each of the `variants` overrides numeric settings of `design`, and runs in `env` for
    `epoch_count` epochs from each of the `seeds`.
    """

    def run_seed(seed: jax.Array, overrides: dict[str, jax.Array]) -> Any:
        traced = replace(design, settings=_TracedSettings(design.settings, overrides))
        run = init_run(env, traced, seed)
        return jax.lax.scan(lambda run, _: run_epoch(traced, run), run, length=epoch_count)[1]

    run_seeds = jax.jit(jax.vmap(run_seed, in_axes=(0, None)))
    names = {name for variant in variants for name in variant}
    defaults = {name: getattr(design.settings, name) for name in names}
    metrics = [
        run_seeds(np.array(seeds), jax.tree.map(np.float32, defaults | variant))
        for variant in variants
    ]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *metrics)
