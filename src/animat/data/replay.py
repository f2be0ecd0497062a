"""The replay buffer: one ring for all environments, in which each episode is a linked list.

Its shapes do not depend on the number of environments, so an agent can continue with any number.
It also counts its transitions by state hash and action.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from animat.data.observation_statistics import STATE_HASH_BITS, ObservationStatistics
from animat.settings import MAX_ENVS
from animat.specs.agent import AgentSpec
from animat.timestep import FIRST, Rows

# Transitions weighed for each sample, so that its cost is independent of the buffer's size.
SAMPLING_POOL_SIZE = 2048
# Old transitions counted again for each new one, because the state hash changes with the
# statistics.
RECOUNTS_PER_ROW = 8

type Indices = Int[Array, "*rows"]


class ReplayBuffer(NamedTuple):
    rows: Float[Array, "capacity width"]
    extras: Float[Array, "capacity 1+memory"]  # the episode's earlier visits, then the memory
    # The distances to the previous and the next row of the episode, or 0 if there is none.
    previous_offsets: Int[Array, "capacity"]
    next_offsets: Int[Array, "capacity"]
    # For the transition into each row: 1 + its flat index in `counts`, or 0 if it is not counted.
    count_indices: Int[Array, "capacity dimensions"]
    counts: Int[Array, "state_hashes points"]
    latest_ages: Int[Array, "envs"]  # the number of rows added after each environment's latest
    head: Int[Array, ""]  # the index of the next row
    size: Int[Array, ""]
    recount_index: Int[Array, ""]

    def find_previous(self, indices: Indices) -> Indices:
        """Return the rows before `indices` in their episodes, or `indices` if there are none."""
        capacity, offsets = len(self.rows), self.previous_offsets[indices]
        is_stored = (self.head - 1 - indices) % capacity + offsets < self.size
        return (indices - offsets * is_stored) % capacity

    def trace_back(self, indices: Indices, length: int) -> Int[Array, "length *rows"]:
        """Return the `length` rows before each of `indices`, the nearest first."""
        return jax.lax.scan(lambda i, _: (self.find_previous(i),) * 2, indices, length=length)[1]


RING_COUNT = 5  # the leading fields of a ReplayBuffer that have one entry for each row


class SequenceBatch(NamedTuple):
    """Time is the first axis. With memory, burn-in rows precede the sequences."""

    rows: Float[Array, "burn_in+time+1 sequences width"]
    memory: Float[Array, "sequences memory"]  # after the first of `rows`
    repeats: Float[Array, "time sequences"]
    valid: Bool[Array, "time sequences"]  # false after the episode's last stored row


def init_replay(spec: AgentSpec) -> ReplayBuffer:
    """Return an empty buffer for `spec`, in NumPy arrays."""
    capacity = spec.replay_capacity
    return ReplayBuffer._make(
        [
            np.zeros((capacity, spec.layout.width), np.float32),
            np.zeros((capacity, 1 + spec.memory_size), np.float32),
            *(np.zeros(capacity, np.int32) for _ in range(2)),
            np.zeros((capacity, spec.grid.dimension_count), np.int32),
            np.zeros((2**STATE_HASH_BITS, spec.grid.size), np.int32),
            np.full(MAX_ENVS, capacity, np.int32),
            *(np.zeros((), np.int32) for _ in range(3)),
        ]
    )


def resize_replay(replay: ReplayBuffer, length: int) -> ReplayBuffer:
    """Truncate or pad the rings to `length` in NumPy, so that a save holds only the filled rows."""

    def resize_ring(ring: Array) -> np.ndarray:
        kept = np.asarray(ring)[:length]
        padding = [(0, length - len(kept)), *[(0, 0)] * (kept.ndim - 1)]
        return kept if len(kept) == length else np.pad(kept, padding)

    return ReplayBuffer._make([*map(resize_ring, replay[:RING_COUNT]), *replay[RING_COUNT:]])


def get_episode_rows(replay: ReplayBuffer, env_indices: Any, pending: Any) -> Rows:
    """Return the episodes whose start is stored, with the `pending` rows from `env_indices`."""
    order = np.roll(np.arange(int(replay.size)), -int(replay.head))
    rows = np.vstack([np.asarray(replay.rows)[order], pending])
    new_offsets = _compute_offsets(np.asarray(replay.latest_ages), env_indices, pending)
    offsets = np.append(np.asarray(replay.previous_offsets)[order], new_offsets)
    roots = np.maximum(np.arange(len(rows)) - offsets, -1)
    roots = np.append(roots, -1)  # the root of the rows whose predecessor was overwritten
    for _ in range(len(rows).bit_length()):  # pointer jumping
        roots = roots[roots]
    kept = np.flatnonzero((roots[:-1] >= 0) & (rows[roots[:-1], FIRST] > 0))
    return rows[kept[np.argsort(roots[kept], kind="stable")]]


def append_rows(
    replay: ReplayBuffer, env_indices: Int[Array, "steps"], rows: Array, extras: Array
) -> tuple[ReplayBuffer, Indices]:
    """Store `rows` and their `extras`, and link each to its environment's previous row.

    Returns the buffer and the indices of the new rows. `update_counts` must follow.
    """
    capacity, positions = len(replay.rows), np.arange(len(rows))
    offsets = _compute_offsets(replay.latest_ages, env_indices, rows)
    offsets *= offsets <= capacity - len(rows)  # or that row is about to be overwritten
    indices = (replay.head + positions) % capacity
    linked = jnp.where(offsets > 0, (indices - offsets) % capacity, capacity)
    ages = jnp.minimum(replay.latest_ages + len(rows), capacity)
    replay = replay._replace(
        rows=replay.rows.at[indices].set(rows),
        extras=replay.extras.at[indices].set(extras),
        previous_offsets=replay.previous_offsets.at[indices].set(offsets),
        next_offsets=replay.next_offsets.at[indices].set(0).at[linked].set(offsets, mode="drop"),
        latest_ages=ages.at[env_indices].min(positions[::-1]),
        head=(replay.head + len(rows)) % capacity,
        size=jnp.minimum(replay.size + len(rows), capacity),
    )
    return replay, indices


def update_counts(
    spec: AgentSpec, statistics: ObservationStatistics, replay: ReplayBuffer, indices: Indices
) -> ReplayBuffer:
    """Count the transitions into the new rows at `indices`, and count some old ones again."""
    capacity = len(replay.rows)
    length = min(RECOUNTS_PER_ROW * len(indices), capacity)
    for group in indices, (replay.recount_index + jnp.arange(length)) % capacity:
        replay = _count_transitions(spec, statistics, replay, group)
    following = replay.recount_index + length
    return replay._replace(recount_index=jnp.where(following < replay.size, following, 0))


def sample_starts(replay: ReplayBuffer, samples: Float[Array, "2"], count: int) -> Indices:
    """Return `count` rows, sorted by age, by systematic sampling from two uniform `samples`.

    A transition's probability is inversely proportional to its count, so that a transition that
    occurred once is replayed as often as all those of a frequent state and action together.
    """
    fractions = (jnp.arange(SAMPLING_POOL_SIZE) + samples[0]) / SAMPLING_POOL_SIZE
    ages = jnp.minimum((fractions * replay.size).astype(jnp.int32), replay.size - 1)
    pool = (replay.head - 1 - ages) % len(replay.rows)
    count_indices = replay.count_indices[pool]
    weights = (count_indices > 0) / replay.counts.ravel()[count_indices - 1].clip(1)
    edges = jnp.cumsum(sum(weights.T))
    marks = (jnp.arange(count) + samples[1]) / count * edges[-1]
    drawn = jnp.searchsorted(edges, marks, side="right", method="scan_unrolled")
    return replay.find_previous(pool[jnp.minimum(drawn, SAMPLING_POOL_SIZE - 1)])


def find_sequences(spec: AgentSpec, replay: ReplayBuffer, starts: Indices) -> Array:
    """Return the indices of the burn-in, `starts` and the following rows, with time on axis 0.

    An index repeats where its episode has no earlier or no later row.
    """
    indices = [starts]
    for _ in range(spec.sequence_length):
        indices.append((indices[-1] + replay.next_offsets[indices[-1]]) % len(replay.rows))
    if not spec.memory_size:
        return jnp.stack(indices)
    burn_in = replay.trace_back(starts, spec.architecture.memory_span + 1)
    return jnp.concatenate([burn_in[::-1], jnp.stack(indices)])


def gather_sequences(spec: AgentSpec, replay: ReplayBuffer, indices: Array) -> SequenceBatch:
    """Return the batch at `indices`, which are from `find_sequences`."""
    arrivals = indices[-spec.sequence_length :]
    valid = arrivals != indices[-spec.sequence_length - 1 : -1]
    return SequenceBatch(
        replay.rows[indices], replay.extras[indices[0], 1:], replay.extras[arrivals, 0], valid
    )


def _compute_offsets(latest_ages: Any, env_indices: Any, rows: Any) -> Any:
    """Return the `previous_offsets` of the new `rows`, in NumPy or JAX."""
    xp, positions = rows.__array_namespace__(), np.arange(len(rows))
    is_earlier = (env_indices == env_indices[:, None]) & (positions < positions[:, None])
    previous = xp.where(is_earlier, positions, -1 - latest_ages[env_indices, None])
    return (positions - previous.max(axis=1, initial=-(2**30))) * (rows[:, FIRST] == 0)


def _count_transitions(
    spec: AgentSpec, statistics: ObservationStatistics, replay: ReplayBuffer, indices: Indices
) -> ReplayBuffer:
    """Count the transitions into `indices`, and remove what was counted for those rows before."""
    previous = replay.find_previous(indices)
    hashes = statistics.hash_states(spec.features, replay.rows[previous, : spec.layout.observation])
    timesteps = spec.layout.unpack(replay.rows[indices])
    points = spec.find_action_points(timesteps, statistics.action_scale)
    new = (previous != indices)[:, None] * (1 + hashes[:, None] * spec.grid.size + points)
    both = jnp.stack([new, replay.count_indices[indices]])
    changes = (both > 0) * np.array([1, -1], np.int32)[:, None, None]
    counts = replay.counts.at[jnp.divmod(both - 1, spec.grid.size)].add(changes)
    # A write that did not depend on the read before it would make XLA copy the whole array.
    count_indices = replay.count_indices.at[indices].add(new - both[1])
    return replay._replace(count_indices=count_indices, counts=counts)
