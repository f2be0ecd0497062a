"""The collector for a `JaxEnv`: several steps of every copy in each compiled call."""

from collections.abc import Mapping

import numpy as np

from animat.envs.encoding import InvalidStepError
from animat.envs.jax_env import JaxEnv
from animat.rollout.collector import Collector, OpenEpisode, Schedule
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.programs import UnrollProgram, get_env_packer
from animat.serialization.checkpoint import Arrays
from animat.timestep import FIRST, LAST, TERMINAL, Rows

# The most time steps in one call, if it stops at the end of an episode and if it does not.
EPISODIC_UNROLL_LENGTH, CONTINUING_UNROLL_LENGTH = 32, 2048


class JaxCollector(Collector):
    def __init__(self, env: JaxEnv, actor: CompiledActor, schedule: Schedule) -> None:
        super().__init__(actor, schedule)
        length = EPISODIC_UNROLL_LENGTH if schedule.is_episodic else CONTINUING_UNROLL_LENGTH
        self._program, self.max_steps_per_call = (
            UnrollProgram(env, length, schedule.is_episodic),
            length,
        )
        self._env_states = np.zeros((actor.num_envs, get_env_packer(env).size), np.int32)

    def _advance_envs(self) -> None:
        active, schedule = sorted(self.plans), self.schedule
        allowed = schedule.allocate_steps(active, self.max_steps_per_call)
        headers = {
            index: (
                not self._row_counts[index],
                self.plans[index].seed,
                steps,
                self.plans[index].max_steps,
            )
            for index, steps in zip(active, allowed, strict=True)
            if steps
        }
        indices = [*headers]
        inputs = np.hstack([np.array([*headers.values()], np.int32), self._env_states[indices]])
        results = self.actor.run_program(self._program, indices, inputs)
        end, width = 1 + self._env_states.shape[1], self.encoder.layout.width
        self._env_states[indices] = results[:, 1:end]
        records = results[:, end:].view(np.float32).reshape(len(indices), self._program.length, -1)
        for index, count, own in zip(indices, results[:, 0], records, strict=True):
            self._add_rows(index, own[:count, :width], own[:count, width:])
        schedule.update_learner()

    def _add_rows(self, index: int, rows: Rows, outputs: np.ndarray) -> None:
        try:
            # Non-finite actions make later rows invalid, and invalid rows the actions at them.
            valid_count = np.append(np.isfinite(rows).all(axis=1), False).argmin()
            self.encoder.check_actions(outputs[:valid_count, : self.encoder.layout.action])
            self.encoder.check_finite(rows)
        except InvalidStepError as error:
            offset = np.count_nonzero(rows[: error.index, FIRST] == 0)
            raise self._locate_error(error, index, int(offset)) from None
        positions = self._row_counts[index] + np.arange(len(rows))
        self._store_rows(index, positions, rows, rows[:, self.encoder.reward_columns])
        self._row_counts[index] += len(rows)
        self.schedule.add_steps(np.full(len(rows), index), rows, outputs)
        if self.schedule.is_episodic and rows[-1, LAST]:
            has_ended = rows[-1, TERMINAL] or positions[-1] == self._program.env.max_episode_steps
            self._end_episode(index, cut=not has_ended)

    def _get_env_arrays(self, index: int) -> Arrays:
        return {"env_state": self._env_states[index]}

    def _restore_envs(self, episodes: Mapping[int, OpenEpisode]) -> set[int]:
        states = {index: x.arrays.get("env_state", ()) for index, x in episodes.items()}
        restored = {
            index for index, state in states.items() if len(state) == self._env_states.shape[1]
        }
        for index in restored:
            self._env_states[index] = states[index]
        return restored
