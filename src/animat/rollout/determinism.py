"""Whether everything seen so far is consistent with a deterministic environment."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from animat.serialization.checkpoint import Arrays
from animat.timestep import FIRST, TERMINAL, Layout, Rows

MAX_TRANSITIONS = 2**17  # later ones are checked against these, and not stored
RESET_KEY = 0


class DeterminismMonitor:
    """Maps (step index, observation, return so far, action) to the outcome that followed.

    The first key with a second outcome makes the environment stochastic for good. The step index
    and the return are in the key so that a clock or an inventory that the observation omits does
    not count as chance.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.deterministic = True
        self.episode_count = 0  # while deterministic
        self._outcomes: dict[int, int] = {}
        # By environment: the step index and the return so far, and the latest observation's hash.
        self._progress: dict[int, np.ndarray] = {}
        self._observation_hashes: dict[int, int] = {}

    def add_rows(self, env_indices: Iterable[int], rows: Rows) -> None:
        """Check the transitions into `rows`, which are from the environments `env_indices`."""
        if not self.deterministic:
            return
        action_start = self.layout.observation
        action_end = action_start + self.layout.action
        # Adding zero turns -0.0 into 0.0.
        for index, row in zip(map(int, env_indices), rows + np.float32(0), strict=True):
            observation_hash = _hash_bytes(row[:action_start].tobytes())
            reward = row[action_end : action_end + self.layout.rewards]
            outcome = _hash_bytes(b"%d %d " % (observation_hash, row[TERMINAL]) + reward.tobytes())
            if row[FIRST]:
                key, self._progress[index] = RESET_KEY, np.zeros(1 + self.layout.rewards)
                self.episode_count += 1
            else:
                progress = self._progress.setdefault(index, np.zeros(1 + self.layout.rewards))
                state = b"%d " % self._observation_hashes.get(index, 0) + progress.tobytes()
                key = _hash_bytes(state + row[action_start:action_end].tobytes())
                progress[0] += 1
                progress[1:] += reward
            self._observation_hashes[index] = observation_hash
            if self._outcomes.get(key, outcome) != outcome:
                self.mark_stochastic()
                return
            if len(self._outcomes) < MAX_TRANSITIONS:
                self._outcomes[key] = outcome

    def mark_stochastic(self) -> None:
        self.deterministic = False
        for table in self._outcomes, self._progress, self._observation_hashes:
            table.clear()

    def get_state(self) -> Arrays:
        return {
            "deterministic": np.array(self.deterministic),
            "episode_count": np.array(self.episode_count),
            "progress": np.reshape([*self._progress.values()], (-1, 1 + self.layout.rewards)),
            "observation_hashes": _stack_items(self._observation_hashes),
            "outcomes": _stack_items(self._outcomes),
        }

    def set_state(self, state: Arrays) -> None:
        self.deterministic, self.episode_count = (
            bool(state["deterministic"]),
            int(state["episode_count"]),
        )
        self._outcomes = dict(state["outcomes"].tolist())
        self._observation_hashes = dict(state["observation_hashes"].tolist())
        self._progress = dict(zip(self._observation_hashes, state["progress"].copy(), strict=True))


def _stack_items(table: dict[int, int]) -> np.ndarray:
    return np.array([*table.items()], np.uint64).reshape(-1, 2)


def _hash_bytes(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest())
