"""Training 1991 controllers: one stream of steps each, reset only where an episode ends."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from animat import controller
from animat.agents.controller import CuriousController
from animat.controller.policies import VITALS
from animat.controller.scaling import get_desired_rewards
from animat.envs.pool import EnvPool, JaxPool
from animat.errors import AnimatError
from animat.rollout.collector import EpisodePlan, OpenEpisode
from animat.rollout.compiled_actor import CompiledActor
from animat.seeding import Stream, make_generator, sample_seed
from animat.serialization.checkpoint import Arrays, select_prefixed
from animat.timestep import FIRST, LAST, Rows
from animat.training.run import Run
from animat.training.schedule import TrainingSchedule

# The steps over which pain is averaged, to choose the weights that `policy()` returns.
WINDOW_STEPS = 5000


class ControllerProgress:
    """The sums of one run. They are sequential, so they do not depend on the size of a call."""

    def __init__(self, run: Run, horizon: int) -> None:
        self.run, self.agent, self._horizon = run, cast(CuriousController, run.agent), horizon
        self._desired = get_desired_rewards(self.agent.design)
        reward_count, saved = len(self._desired), run.schedule_arrays
        self.window_steps = int(saved.get("window_steps", 0))
        self.episode_steps = int(saved.get("episode_steps", 0))
        # Pain in this window; and rewards and vitals since the last row of metrics.
        self.sums = saved.get("sums", np.zeros(2 * reward_count + len(VITALS))).copy()
        self._rewards, self._vitals = (
            slice(reward_count, 2 * reward_count),
            slice(2 * reward_count, None),
        )
        # The number of episodes that have ended since that row, and their part of the rewards.
        self.episode_totals = saved.get("episode_totals", np.zeros(1 + reward_count)).copy()
        if not saved:
            self.agent.least_pain = None  # an earlier run may have had another environment

    def get_arrays(self) -> Arrays:
        counts = {
            "window_steps": np.array(self.window_steps),
            "episode_steps": np.array(self.episode_steps),
        }
        return counts | {"sums": self.sums, "episode_totals": self.episode_totals}

    def add_rows(self, rows: Rows, vitals: np.ndarray) -> None:
        """Add consecutive `rows` and their `vitals`. An endless episode counts once per horizon."""
        positions, is_step = np.arange(len(rows)), rows[:, FIRST] == 0
        step_numbers = positions - np.maximum.accumulate(
            np.where(is_step, -1 - self.episode_steps, positions)
        )
        self.episode_steps = int(step_numbers[-1])
        has_ended = ((rows[:, LAST] > 0) | (step_numbers % self._horizon == 0))[is_step]
        rewards = rows[:, self.agent.encoder.reward_columns]
        # The distance of each reward from its desired value, in its own unit and up to a constant.
        pain = np.where(np.isfinite(self._desired), abs(rewards - self._desired), -rewards)
        values, agent, metrics = (
            np.hstack([pain, rewards, vitals])[is_step],
            self.agent,
            self.run.metrics,
        )
        while len(values):
            count = (
                max(metrics.next_row_step - agent.steps, 1) if self.run.directory else len(values)
            )
            sums = np.cumsum(np.vstack([self.sums, values[:count]]), axis=0)[1:]
            if len(ends := np.flatnonzero(has_ended[:count])):
                self.episode_totals = np.append(
                    self.episode_totals[0] + len(ends), sums[ends[-1], self._rewards]
                )
            self.sums, values, has_ended = sums[-1], values[count:], has_ended[count:]
            agent.steps, self.window_steps = agent.steps + len(sums), self.window_steps + len(sums)
            if agent.steps >= metrics.next_row_step:
                self.add_metrics_row()
        if self.window_steps == WINDOW_STEPS:
            self._end_window()

    def discard_episode(self) -> None:
        self.sums[self._rewards] = self.episode_totals[1:]

    def add_metrics_row(self) -> None:
        if self.run.directory and (step_count := self.agent.steps - self.run.metrics.last_step):
            means = dict(zip(VITALS, self.sums[self._vitals] / step_count, strict=True))
            self.run.metrics.add_row(self.agent.steps, self.episode_totals, means)
            self.sums[self._rewards] -= self.episode_totals[1:]
            self.sums[self._vitals], self.episode_totals = 0, np.zeros_like(self.episode_totals)

    def _end_window(self) -> None:
        agent, params = self.agent, self.agent.state.params
        pain = self.sums[: self._rewards.start] / WINDOW_STEPS
        extents = np.maximum(params.statistics.max_reward - params.statistics.min_reward, 1e-30)
        if agent.least_pain is None or ((pain - agent.least_pain) / extents).sum() <= 0:
            agent.best_params, agent.least_pain = params, tuple(pain.tolist())
        self.sums[: self._rewards.start], self.window_steps = 0, 0


class ControllerSchedule(TrainingSchedule):
    """Each of `runs` has one environment. Several need a `JaxPool`, and run under `vmap`."""

    is_episodic = False

    def __init__(self, runs: Sequence[Run], pool: EnvPool) -> None:
        if pool.num_envs > 1:
            raise AnimatError(
                f"A controller learns from one stream, so num_envs must be 1; got {pool.num_envs}."
            )
        # `vmap` rounds in its own way, so a run that resumes alone gets its earlier lane and width.
        lanes = [
            run.schedule_arrays.get("lane", (index, len(runs))) for index, run in enumerate(runs)
        ]
        lanes = lanes if isinstance(pool, JaxPool) else [(0, 1)]
        width, horizon = int(lanes[0][1]), runs[0].agent.get_horizon(pool.env)
        self._progress = {
            int(lane[0]): ControllerProgress(run, horizon)
            for run, lane in zip(runs, lanes, strict=True)
        }
        self._bound = runs[0].agent.get_bound_policy()
        controller.check_size(cast(CuriousController, runs[0].agent).design, width)
        super().__init__(
            runs,
            pool,
            CompiledActor(self._bound.policy, width, min_batch_size=1 if width > 1 else None),
        )
        for index, progress in self._progress.items():
            progress.agent.reset()
            self.actor.set_packed_state(index, progress.agent.compiled_actor.get_packed_state(0))

    def get_step_count(self, index: int) -> int:
        return self._progress[index].agent.steps

    def plan_episode(self, index: int) -> EpisodePlan | None:
        if not (progress := self._progress.get(index)):
            return None
        run, step = progress.run, progress.agent.steps
        run.action_log.open_episode(step, 0)
        return EpisodePlan(
            self._bound, sample_seed(make_generator(run.seed, Stream.TRAINING, step))
        )

    def allocate_steps(self, indices: Sequence[int], max_steps: int) -> Sequence[int]:
        each = (self._progress[index] for index in indices)
        return [min(x.run.remaining_steps, WINDOW_STEPS - x.window_steps, max_steps) for x in each]

    def add_steps(self, indices: np.ndarray, rows: Rows, outputs: np.ndarray) -> None:
        progress = self._progress[index := int(indices[0])]
        progress.agent.compiled_actor.set_packed_state(0, self.actor.get_packed_state(index))
        if not isinstance(self.pool, JaxPool) and not rows[0, FIRST]:
            progress.run.action_log.add_actions(rows[:, self.encoder.action_columns])
        progress.add_rows(rows, outputs[:, self.encoder.layout.action :])

    def restore_state(self) -> Mapping[int, OpenEpisode]:
        episodes = {}
        for index, progress in self._progress.items():
            if arrays := select_prefixed("episode/", progress.run.schedule_arrays):
                log, length = progress.run.action_log, progress.episode_steps
                log.open_episode(progress.agent.steps - length, length)
                episodes[index] = OpenEpisode(self._bound, arrays, log.read_actions())
        return episodes

    def discard_episode(self, index: int) -> None:
        self._progress[index].discard_episode()

    def get_arrays(self, run: Run) -> Arrays:
        index, progress = next(item for item in self._progress.items() if item[1].run is run)
        episode = {
            f"episode/{key}": x for key, x in self.collector.get_episode_arrays(index).items()
        }
        return progress.get_arrays() | episode | {"lane": np.array([index, self.actor.num_envs])}

    def finish_training(self) -> None:
        for progress in self._progress.values():
            progress.add_metrics_row()
