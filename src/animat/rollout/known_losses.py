"""Losses that training met, and how exposed an evaluation episode was to them.

A loss in 1 episode of 100 is often absent from a policy's own episodes. The transitions of training
show where it can occur: at which step index, observation and action.
"""

import numpy as np
from jaxtyping import Bool, Float, Int

from animat.timestep import TimeStep

# A reward this many interquartile ranges under the lower quartile is rare (Tukey's outer fence).
OUTLIER_FENCE = 3.0

Keys = Int[np.ndarray, "transitions"]


class MinimumTable:
    """The columnwise minimum of the `values` that share each of `keys`."""

    def __init__(self, keys: Keys, values: Float[np.ndarray, "transitions columns"]) -> None:
        self._keys, groups = np.unique(keys, return_inverse=True)
        # The last row answers unknown keys.
        self._minima = np.full((len(self._keys) + 1, values.shape[1]), np.inf)
        np.minimum.at(self._minima, groups, values)
        self._keys = np.append(self._keys, np.iinfo(np.int64).max)

    def get_minima(self, keys: Keys) -> Float[np.ndarray, "transitions columns"]:
        """Return the minima for `keys`, which are infinite for an unknown key."""
        indices = np.searchsorted(self._keys, keys)
        return self._minima[np.where(self._keys[indices] == keys, indices, -1)]


class KnownLosses:
    def __init__(
        self,
        timesteps: TimeStep,
        reward_indices: Int[np.ndarray, "objectives"],
        discrete_entries: Bool[np.ndarray, "action"],
        use_history: bool = False,
    ) -> None:
        """`timesteps` are consecutive, and begin an episode. `discrete_entries` are the action's.

        With `use_history`, a state is the whole episode so far, as it is for a policy with memory.
        """
        self._use_history = use_history
        self._reward_indices, self._discrete_entries = reward_indices, discrete_entries
        is_step = ~np.asarray(timesteps.first[1:])
        state_keys, action_keys = (keys[is_step] for keys in self._compute_keys(timesteps))
        rewards = np.asarray(timesteps.reward[1:, reward_indices], float)[is_step]
        successors = _hash_rows(timesteps.observation[1:])[is_step] >> 12  # exact in float64
        terminated = np.asarray(timesteps.terminal[1:], float)[is_step]
        columns = np.column_stack([rewards, successors, -successors, -terminated])
        self._by_state = MinimumTable(state_keys, columns)
        self._by_action = MinimumTable(action_keys, rewards)
        self._is_rare = np.zeros(len(reward_indices), bool)
        if len(rewards):
            lower, upper = np.percentile(rewards, [25, 75], axis=0)
            self._is_rare = rewards.min(axis=0) < lower - OUTLIER_FENCE * (upper - lower)

    def compute_losses(self, timesteps: TimeStep) -> Float[np.ndarray, "3 objectives"]:
        """Return by how much one step of an episode could have lowered its returns.

        The rows are those of `EpisodeResults.worst_cases`. Where training has the same transition,
        the step could have had that transition's worst reward, or have terminated if that did.
        Where it has not, or has seen several successors, the worst reward of the action applies.
        """
        state_keys, action_keys = self._compute_keys(timesteps)
        rewards = np.asarray(timesteps.reward[1:, self._reward_indices], float)
        *_, min_successor, negated_max_successor, negated_terminated = (
            minima := self._by_state.get_minima(state_keys)
        ).T
        later_rewards = rewards[::-1].cumsum(axis=0)[::-1] - rewards
        forfeited = (negated_terminated < 0)[:, None] * np.maximum(later_rewards, 0)
        attributed = (rewards - minima[:, :-3] + forfeited).max(axis=0, initial=0)
        is_uncertain = min_successor != -negated_max_successor
        shortfalls = rewards - self._by_action.get_minima(action_keys)
        possible = np.maximum(attributed, shortfalls[is_uncertain].max(axis=0, initial=0))
        return np.array([attributed, np.where(self._is_rare, possible, attributed), possible])

    def _compute_keys(self, timesteps: TimeStep) -> tuple[Keys, Keys]:
        indices = np.arange(len(timesteps.first))
        step_indices = indices - np.maximum.accumulate(indices * np.asarray(timesteps.first))
        parts = step_indices[:-1, None], timesteps.observation[:-1], timesteps.action[1:]
        state_keys = _hash_rows(np.concatenate(parts, axis=1, dtype=np.float32))
        for index in np.flatnonzero(step_indices[:-1]) if self._use_history else ():
            state_keys[index] = hash(state_keys[index - 1 : index + 1].tobytes())
        return state_keys, _hash_rows(timesteps.action[1:, self._discrete_entries])


def _hash_rows(rows: object) -> Keys:
    """Return a 64-bit hash of each float32 row, as collisions among 100,000 rows must be rare."""
    words = (np.asarray(rows) + np.float32(0)).view(np.uint32)  # adding zero turns -0.0 into 0.0
    words = words + np.arange(1, words.shape[1] + 1, dtype=np.uint64) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # from SplitMix64
        words = (words ^ (words >> 30)) * np.uint64(multiplier)
    return (words ^ (words >> 31)).sum(axis=1, dtype=np.uint64).view(np.int64)
