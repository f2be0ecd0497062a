"""CPU time per step, compiled and in NumPy, on the same recorded flip-flop events."""

import time
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from animat.controller import Design, Settings, State, init, jit_one, tick
from animat.timestep import TimeStep
from benchmarks.controller import numpy_reference
from benchmarks.controller.experiment import make_env_design
from benchmarks.controller.scripted_policies import run_policy
from benchmarks.controller.tasks import FLIP_FLOP


def record_events(step_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `step_count` one-hot flip-flop events, and the target output for each."""
    # The reward is -|action - target|, so the action 0 reveals the target.
    timesteps = run_policy(FLIP_FLOP, lambda *_: jnp.zeros(1), step_count + 1)
    return timesteps.observation[:-1], -timesteps.reward[1:, 0]


def train_on_events(
    design: Design, state: State, events: jax.Array, targets: jax.Array
) -> tuple[State, jax.Array]:
    """Train `state` of `design` on `events` and `targets`. Return it and the actions."""

    def run_step(state: State, inputs: tuple[jax.Array, ...]) -> tuple[State, jax.Array]:
        event, previous_target, first = inputs
        action, done = state.carried.action, jnp.zeros((), bool)
        reward = -jnp.abs(action - previous_target) * ~first
        timestep = TimeStep(event, action, reward, jnp.zeros(0, bool), first, done, done)
        return tick(design, state, timestep)

    inputs = events, jnp.roll(targets, 1), jnp.arange(len(events)) == 0
    return jax.lax.scan(run_step, state, inputs, unroll=2)  # avoids copying the sensitivities


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the median CPU time of 5 calls of `function`, after one warm-up call."""
    durations = []
    for _ in range(6):
        start = time.process_time()
        jax.block_until_ready(function())
        durations.append(time.process_time() - start)
    return float(np.median(durations[1:]))


def measure_speed() -> None:
    """Print the microseconds per step of each implementation."""
    design = make_env_design(FLIP_FLOP, Settings(head_start=0))
    print(f"{design.model_shape[0]} model units, {design.controller_shape[0]} controller units")
    states = jax.jit(jax.vmap(partial(init, design)))(jax.random.split(jax.random.PRNGKey(0), 64))
    state = jax.tree.map(lambda leaf: leaf[0], states)
    step_count = 2000
    data = record_events(step_count)
    train = partial(train_on_events, design)
    fused, unfused = jit_one(design, train), jax.jit(train)
    batched = jax.jit(jax.vmap(unfused, in_axes=(0, None, None)))
    baseline = measure_cpu_seconds(
        lambda: numpy_reference.train_on_events(design, state.params, *data)
    )
    for name, seconds in {
        "NumPy": baseline,
        "compiled, 1 seed": measure_cpu_seconds(lambda: fused(state, *data)),
        "compiled, 1 seed, not fused": measure_cpu_seconds(lambda: unfused(state, *data)),
        "compiled, 64 seeds": measure_cpu_seconds(lambda: batched(states, *data)) / 64,
    }.items():
        microseconds = seconds / step_count * 1e6
        print(f"{name}: {microseconds:.1f} us per step and seed, {baseline / seconds:.1f}x")
