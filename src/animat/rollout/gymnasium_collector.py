"""The collector for Gymnasium environments: one step of every copy in each call."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from animat.envs.encoding import InvalidStepError
from animat.envs.pool import EnvPool
from animat.rollout.collector import Collector, OpenEpisode, Schedule
from animat.rollout.compiled_actor import CompiledActor
from animat.serialization.checkpoint import Arrays
from animat.timestep import LAST, Rows


class GymnasiumCollector(Collector):
    def __init__(self, pool: EnvPool, actor: CompiledActor, schedule: Schedule) -> None:
        super().__init__(actor, schedule)
        self._pool = pool
        self._actions = np.zeros((actor.num_envs, self.encoder.layout.action), np.float32)
        self._checksums = [0] * actor.num_envs  # of an episode whose rows are not stored

    def _advance_envs(self) -> None:
        counts = self._row_counts.tolist()
        if waiting := {index for index in self.plans if not counts[index]}:
            seeds = {index: self.plans[index].seed for index in sorted(waiting)}
            indices, rows = self._reset_envs(seeds, len(waiting) == len(self.plans))
            if indices:
                waiting.difference_update(indices)
                self._select_actions(
                    indices, rows, np.zeros((len(rows), self.encoder.layout.rewards))
                )
        active = sorted(self.plans.keys() - waiting)
        allowed = self.schedule.allocate_steps(active, 1)
        indices = [index for index, steps in zip(active, allowed, strict=True) if steps]
        self._request_steps(indices, actions := self._actions[indices])
        self.schedule.update_learner()
        rows, rewards = self._receive_steps(indices, actions)
        counts, has_ended = self._row_counts.tolist(), rows[:, LAST].tolist()
        ended = [
            i
            for i, index in enumerate(indices)
            if has_ended[i] or counts[index] >= self.plans[index].max_steps
        ]
        if ended:
            rows[ended, LAST] = 1
        self._select_actions(indices, rows, rewards)
        for position in ended:
            self._end_episode(indices[position], cut=not has_ended[position])

    def _reset_envs(self, seeds: Mapping[int, int], may_reset_all: bool) -> tuple[list[int], Rows]:
        results = self._pool.reset_envs(seeds, may_reset_all)
        observations = [observation for observation, _ in results.values()]
        masks = [info.get("action_mask") for _, info in results.values()]
        try:
            return [*results], self.encoder.encode_resets(observations, masks)
        except InvalidStepError as error:
            raise self._locate_error(error, [*results][error.index]) from None

    def _request_steps(self, indices: list[int], actions: np.ndarray) -> None:
        self._pool.step_async(indices, self.encoder.decode_actions(actions))

    def _receive_steps(self, indices: list[int], actions: np.ndarray) -> tuple[Rows, np.ndarray]:
        results = self._pool.step_wait()
        try:
            return self.encoder.encode_steps(actions, results)
        except InvalidStepError as error:
            raise self._locate_error(error, indices[error.index], error.index) from None

    def _select_actions(self, indices: list[int], rows: Rows, rewards: np.ndarray) -> None:
        outputs, array = self.actor.select_actions(indices, rows), np.array(indices)
        self._actions[array] = actions = outputs[:, : self.encoder.layout.action]
        try:
            self.encoder.check_actions(actions)
        except InvalidStepError as error:
            raise self._locate_error(error, indices[error.index]) from None
        positions = self._row_counts[array]
        self._store_rows(array, positions, rows, rewards)
        self._row_counts[array] = positions + 1
        if not self.schedule.is_episodic:
            for index, position, row in zip(indices, positions, rows, strict=True):
                self._checksums[index] = zlib.crc32(row, self._checksums[index] if position else 0)
        self.schedule.add_steps(array, rows, outputs)

    def _get_env_arrays(self, index: int) -> Arrays:
        return {"next_action": self._actions[index], "checksum": np.array(self._checksums[index])}

    def _restore_envs(self, episodes: Mapping[int, OpenEpisode]) -> set[int]:
        """An environment cannot be saved, so each episode is replayed from its seed and actions.

        The replays start so that they end together, because a pool may step all copies at once.
        """
        episodes = {i: x for i, x in episodes.items() if "next_action" in x.arrays}
        lengths = {index: int(x.arrays["row_count"]) - 1 for index, x in episodes.items()}
        columns, checksums, actions = (
            self.encoder.action_columns,
            dict[int, int](),
            dict[int, Any](),
        )

        def compare_rows(indices: list[int], rows: Rows, steps_left: int) -> None:
            for index, row in zip(indices, rows, strict=True):
                expected = episodes[index].arrays["rows"][lengths[index] - steps_left :][:1]
                checksums[index] = zlib.crc32(row, checksums.get(index, 0))
                if row[LAST] or (row != expected).any():
                    del checksums[index]

        for steps_left in range(max(lengths.values(), default=-1), -1, -1):
            if indices := sorted(checksums):
                taken = np.array([next(actions[index], self._actions[index]) for index in indices])
                self._request_steps(indices, taken)
                compare_rows(indices, self._receive_steps(indices, taken)[0], steps_left)
            if starting := [index for index, length in lengths.items() if length == steps_left]:
                for index in starting:
                    _, arrays, logged = episodes[index]
                    actions[index] = iter(arrays["rows"][1:, columns] if logged is None else logged)
                seeds = {index: int(episodes[index].arrays["seed"]) for index in starting}
                compare_rows(*self._reset_envs(seeds, not checksums), steps_left)
        for index, checksum in [*checksums.items()]:
            arrays = episodes[index].arrays
            self._actions[index], self._checksums[index] = arrays["next_action"], checksum
            if not self.schedule.is_episodic and checksum != arrays["checksum"]:
                del checksums[index]
        return set(checksums)
