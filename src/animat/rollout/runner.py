"""Creating the collector for a pool, and running a fixed list of episodes through it."""

import math
from collections.abc import Sequence
from itertools import count, takewhile

import numpy as np

from animat.envs.encoding import TimeStepEncoder
from animat.envs.pool import EnvPool, JaxPool
from animat.rollout.collector import Collector, EpisodePlan, Schedule, divide_steps
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.episode import Episode
from animat.rollout.gymnasium_collector import GymnasiumCollector
from animat.rollout.jax_collector import JaxCollector
from animat.timestep import FIRST, Rows


def make_collector(pool: EnvPool, actor: CompiledActor, schedule: Schedule) -> Collector:
    """Return the collector that runs `schedule` with `actor` in `pool`."""
    if isinstance(pool, JaxPool):
        return JaxCollector(pool.jax_env, actor, schedule)
    return GymnasiumCollector(pool, actor, schedule)


class EpisodeRunner(Schedule):
    """Runs the episodes of frozen policies, each in the first environment that is idle."""

    def __init__(
        self,
        pool: EnvPool,
        actor: CompiledActor,
        encoder: TimeStepEncoder,
        keep_outputs: bool = False,
    ) -> None:
        self.encoder, self.step_count, self._longest_episode = encoder, 0, 0
        self._running: dict[int, int] = {}  # the number of each environment's plan
        self._finished: dict[int, Episode] = {}
        self.outputs: list[np.ndarray] | None = [] if keep_outputs else None  # of all episodes
        self._collector = make_collector(pool, actor, self)

    def run_episodes(
        self, plans: Sequence[EpisodePlan], max_steps: float = math.inf
    ) -> list[Episode]:
        """Return the episodes of the longest prefix of `plans` that finishes within `max_steps`.

        Only a prefix counts, because the first episodes to finish would be biased toward short
        ones.
        """
        self._pending, self._end_step = [*enumerate(plans)][::-1], self.step_count + max_steps
        self._running.clear()
        self._finished.clear()
        while self.step_count + 1 <= self._end_step and self._collector.collect_steps():
            pass
        self._collector.abandon_episodes()
        return [*map(self._finished.__getitem__, takewhile(self._finished.__contains__, count()))]

    def get_step_count(self, index: int) -> int:
        return self.step_count

    def plan_episode(self, index: int) -> EpisodePlan | None:
        if not self._pending:
            return None
        # Episodes that the budget ends are wasted, so concurrent ones must be likely to fit.
        max_steps = self._pending[-1][1].max_steps
        expected_steps = min(2 * self._longest_episode or max_steps, max_steps) * (
            len(self._running) + 1
        )
        if self._running and self.step_count + expected_steps > self._end_step:
            return None
        self._running[index], plan = self._pending.pop()
        return plan

    def allocate_steps(self, indices: Sequence[int], max_steps: int) -> Sequence[int]:
        return divide_steps(self._end_step - self.step_count, len(indices), max_steps)

    def add_steps(self, indices: np.ndarray, rows: Rows, outputs: np.ndarray) -> None:
        self.step_count += len(rows) - int(np.count_nonzero(rows[:, FIRST]))
        if self.outputs is not None:
            self.outputs.extend(outputs)

    def add_episode(self, index: int, episode: Episode) -> None:
        self._finished[self._running.pop(index)] = episode
        self._longest_episode = max(self._longest_episode, episode.length)
