"""A policy that follows a stored action sequence while the episode matches it, and else another."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from animat.hashing import hash_vectors
from animat.policies.config import MAX_SEQUENCE_LENGTH, ActionSequence, unpack_config
from animat.policies.progress import EpisodeProgress, init_progress, update_progress
from animat.protocols import Key, Params, Policy
from animat.specs.agent import AgentSpec
from animat.timestep import Layout, Rows, TimeStep

# In place of a checksum: the action is taken in any state, if all earlier ones were taken.
ANY_STATE = -2
CHECKSUM_BITS = 24  # which a float32 holds exactly


class SequenceState(NamedTuple):
    fallback: Any
    progress: EpisodeProgress
    match_count: Int[Array, ""]  # the episode's steps that matched the sequence


@dataclass(frozen=True)
class ActionSequencePolicy(Policy):
    """`fallback` runs at every step, so that its state is current when the sequence ends."""

    spec: AgentSpec
    fallback: Policy

    @property
    def layout(self) -> Layout:
        return self.spec.layout

    def init_state(self) -> SequenceState:
        zero: Any = np.zeros((), np.int32)
        return SequenceState(self.fallback.init_state(), init_progress(self.spec), zero)

    def select_action(
        self, params: Params, state: SequenceState, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[SequenceState, Array]:
        spec, config = self.spec, unpack_config(self.spec, preference)
        inner, output = self.fallback.select_action(
            params, state.fallback, timestep, preference, key
        )
        if not spec.is_enumerated:
            return state._replace(fallback=inner), output
        progress = update_progress(spec, state.progress, timestep, jnp.ones(()), config.horizon)
        index = progress.step_index
        match_count = jnp.where(index == 0, 0, state.match_count)
        checksum, point = config.action_sequence[jnp.minimum(index, MAX_SEQUENCE_LENGTH)]
        matches = checksum == compute_state_checksum(timestep.observation, progress.returns[1])
        if spec.memory_size:  # the same observation may be another state after another history
            matches &= match_count == index
        matches |= (checksum == ANY_STATE) & (match_count == index)
        point = point.astype(int)
        is_allowed = spec.grid.expand_mask(timestep.allowed)[point]
        stored, own = spec.grid.to_actions(point[None], None), output[: spec.actions.size]
        output = output.at[: len(own)].set(jnp.where(matches & is_allowed, stored, own))
        return SequenceState(inner, progress, match_count + matches), output


def compute_state_checksum(observation: Any, returns: Any) -> Any:
    """Hash `observation` and the undiscounted `returns` so far, in NumPy or JAX."""
    xp = observation.__array_namespace__()
    state = xp.concatenate([observation, returns], axis=-1)
    return hash_vectors(state, CHECKSUM_BITS).astype(np.float32)


def make_action_sequence(spec: AgentSpec, rows: Rows) -> ActionSequence:
    """Return the sequence that repeats the episode of `rows`."""
    timesteps = spec.layout.unpack(rows[: MAX_SEQUENCE_LENGTH + 1])
    returns = np.cumsum(timesteps.reward[:, spec.reward_indices], axis=0, dtype=np.float32)
    checksums = compute_state_checksum(timesteps.observation, returns)
    return np.stack([checksums[:-1], spec.find_action_points(timesteps, None)[1:, 0]], axis=1)
