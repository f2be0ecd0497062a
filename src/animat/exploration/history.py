"""The recurrent state of an episode: its recent state hashes and actions, and the memory."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from animat.motives.signals import ActionCounts
from animat.networks.world_model import InferenceParams, encode_timestep
from animat.specs.agent import AgentSpec
from animat.timestep import TimeStep

# A state is new to an episode if its hash is not among this many before it.
HISTORY_LENGTH = 256

# The state hashes, and the grid points of the actions that led to them. The newest is first.
type History = Int[Array, "1+dimensions length"]


class RecurrentState(NamedTuple):
    history: History
    memory: Float[Array, "memory+observation"] | None  # followed by the latest observation


def init_recurrent_state(spec: AgentSpec) -> RecurrentState:
    """Return the state of `spec`'s agent before any time step."""
    length = 1 + max(HISTORY_LENGTH, spec.architecture.learn_every)
    history = np.full((1 + spec.grid.dimension_count, length), -1, np.int32)
    memory = np.zeros(spec.memory_size + spec.observations.size, np.float32)
    return RecurrentState._make([history, memory if spec.memory_size else None])


def update_recurrent_state(
    spec: AgentSpec, params: InferenceParams, state: RecurrentState, timestep: TimeStep
) -> tuple[RecurrentState, Float[Array, "latent"]]:
    """Return `state` after `timestep`, and the latent state."""
    state_hash = params.observations.hash_states(spec.features, timestep.observation)
    points = spec.find_action_points(timestep, params.observations.action_scale)
    history = extend_history(state.history, state_hash, points, timestep.first)
    stored = timestep.observation if state.memory is None else state.memory
    memory, previous = jnp.split(stored, [spec.memory_size])
    latent, memory = encode_timestep(spec, params, previous, memory, timestep)
    kept = None if state.memory is None else jnp.concatenate([memory, timestep.observation])
    return RecurrentState(history, kept), latent


def make_replay_extras(spec: AgentSpec, state: RecurrentState) -> Float[Array, "1+memory"]:
    """Return what the replay buffer stores of `state` (the stored state of Kapturowski 2019)."""
    memory = () if state.memory is None else (state.memory[: spec.memory_size],)
    return jnp.hstack([count_repeats(state.history), *memory], dtype=jnp.float32)


def extend_history(
    history: History, state_hash: Array, points: Array, first: Array | bool
) -> Array:
    """Prepend `state_hash` and the action's `points` to `history`, which `first` clears."""
    return jnp.column_stack([jnp.append(state_hash, points), jnp.where(first, -1, history[:, :-1])])


def count_repeats(history: History) -> Int[Array, ""]:
    """Return how often the current state occurs earlier in `history`."""
    return (history[0, 1:] == history[0, 0]).sum()


def find_tried_actions(spec: AgentSpec, history: History) -> Bool[Array, "points length-1"]:
    """Mark the grid points of each step in `history` that began in the current state."""
    began_here = history[0, 1:] == history[0, 0]
    return began_here & (history[1:, None, :-1] == np.arange(spec.grid.size)[:, None]).any(axis=0)


def count_actions(
    spec: AgentSpec, params: InferenceParams, counts: Array, history: History
) -> ActionCounts:
    """Return the counts of the actions in the current state, from replay's `counts`."""
    tried = find_tried_actions(spec, history)
    # Replay may not have counted the latest steps yet.
    pending = tried[:, : spec.architecture.learn_every].sum(axis=1)
    has_random_starts = params.observations.has_random_starts
    return ActionCounts(counts[history[0, 0]] + pending, tried.sum(axis=1), has_random_starts)
