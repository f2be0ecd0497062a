"""The collector: it runs the episodes that a schedule plans, in a pool of environments."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from animat.envs.encoding import InvalidStepError, TimeStepEncoder
from animat.errors import AnimatError
from animat.protocols import BoundPolicy
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.episode import Episode
from animat.serialization.checkpoint import Arrays
from animat.timestep import Rows

NO_STEP_LIMIT = 2**31 - 1
INITIAL_EPISODE_CAPACITY = 64  # rows


class EpisodePlan(NamedTuple):
    policy: BoundPolicy
    seed: int  # of the environment
    max_steps: int = NO_STEP_LIMIT
    exploration_seed: int = 0


class Schedule(ABC):
    """Decides what the collector runs, and receives the results."""

    encoder: TimeStepEncoder
    # If false, no episode is stored or passed to `add_episode`, and a `JaxEnv` resets by itself.
    is_episodic: bool = True

    @abstractmethod
    def get_step_count(self, index: int) -> int:
        """Return the steps taken so far, to locate an error of the environment `index`."""

    @abstractmethod
    def plan_episode(self, index: int) -> EpisodePlan | None:
        """Return the next episode of the idle environment `index`, or None to leave it idle."""

    @abstractmethod
    def allocate_steps(self, indices: Sequence[int], max_steps: int) -> Sequence[int]:
        """Return the steps, up to `max_steps`, that each of the environments `indices` may take."""

    @abstractmethod
    def add_steps(
        self, indices: Int[np.ndarray, "steps"], rows: Rows, outputs: Float[np.ndarray, "steps _"]
    ) -> None:
        """Receive `rows` from the environments `indices`, and the policies' `outputs` at them."""

    def add_episode(self, index: int, episode: Episode) -> None:  # noqa: B027
        """Receive the `episode` that the environment `index` has finished."""

    def update_learner(self) -> None:  # noqa: B027
        """Learn from the steps received. Environments in other processes step meanwhile."""


def divide_steps(total: float, env_count: int, max_steps: int) -> list[int]:
    """Give `max_steps` to each of `env_count` environments in turn, until `total` is used up."""
    if total >= env_count * max_steps:
        return [max_steps] * env_count
    return [min(max(int(total) - max_steps * index, 0), max_steps) for index in range(env_count)]


class OpenEpisode(NamedTuple):
    """An episode that was under way at a checkpoint."""

    policy: BoundPolicy
    arrays: Arrays  # from `Collector.get_episode_arrays`
    actions: Iterable[np.ndarray] | None = None  # those taken, if the schedule is not episodic


class Collector(ABC):
    """The subclasses step Gymnasium environments from Python, and a `JaxEnv` in compiled code."""

    max_steps_per_call = 1  # of one environment

    def __init__(self, actor: CompiledActor, schedule: Schedule) -> None:
        self.actor, self.schedule, self.encoder = actor, schedule, schedule.encoder
        self.plans: dict[int, EpisodePlan] = {}  # of the environments that are not idle
        count, layout = actor.num_envs, self.encoder.layout
        self._row_counts = np.zeros(count, int)
        capacity = INITIAL_EPISODE_CAPACITY * schedule.is_episodic
        self._rows = np.zeros((count, capacity, layout.width), np.float32)
        self._rewards = np.zeros((count, capacity, layout.rewards))

    def collect_steps(self) -> bool:
        """Start episodes and step the environments. Returns False if the schedule has no more."""
        for index in range(self.actor.num_envs) if len(self.plans) < self.actor.num_envs else ():
            if index not in self.plans and (plan := self.schedule.plan_episode(index)):
                self.plans[index], self._row_counts[index] = plan, 0
                self.actor.bind_policy(index, plan.policy)
                self.actor.seed_episode(index, plan.exploration_seed)
        if not self.plans:
            return False
        self._advance_envs()
        return True

    def abandon_episodes(self) -> None:
        """Make all environments idle, without telling the schedule."""
        self.plans.clear()

    def get_episode_rewards(self, index: int) -> Float[np.ndarray, "steps rewards"]:
        """Return the rewards so far of the environment `index`'s open episode."""
        return self._rewards[index, 1 : self._row_counts[index]]

    def get_episode_arrays(self, index: int) -> Arrays:
        """Return the open episode of the environment `index`, without its policy's state."""
        if index not in self.plans or not (count := self._row_counts[index]):
            return {}
        _, seed, max_steps, _ = self.plans[index]
        arrays = {"seed": seed, "max_steps": max_steps, "row_count": count}
        arrays |= {"rows": self._rows[index, :count], "rewards": self._rewards[index, :count]}
        return {key: np.asarray(x) for key, x in (arrays | self._get_env_arrays(index)).items()}

    def restore_episodes(self, episodes: Mapping[int, OpenEpisode]) -> set[int]:
        """Continue `episodes`, by environment. Returns the ones that could be restored."""
        restored = self._restore_envs(
            {i: x for i, x in episodes.items() if i < self.actor.num_envs}
        )
        for index in restored:
            policy, arrays, _ = episodes[index]
            self.plans[index] = EpisodePlan(policy, int(arrays["seed"]), int(arrays["max_steps"]))
            self.actor.bind_policy(index, policy)
            self._store_rows(
                index, np.arange(len(arrays["rows"])), arrays["rows"], arrays["rewards"]
            )
            self._row_counts[index] = arrays["row_count"]
        return restored

    @abstractmethod
    def _advance_envs(self) -> None:
        """Step the environments that have a plan. Those without a row are reset first."""

    @abstractmethod
    def _get_env_arrays(self, index: int) -> Arrays: ...

    @abstractmethod
    def _restore_envs(self, episodes: Mapping[int, OpenEpisode]) -> set[int]: ...

    def _store_rows(
        self, indices: np.ndarray | int, positions: np.ndarray, rows: Rows, rewards: np.ndarray
    ) -> None:
        if not self.schedule.is_episodic:
            return
        if (needed := positions.max() + 1) > (capacity := self._rows.shape[1]):
            padding = (0, 0), (0, max(capacity, needed - capacity)), (0, 0)
            self._rows, self._rewards = np.pad(self._rows, padding), np.pad(self._rewards, padding)
        self._rows[indices, positions], self._rewards[indices, positions] = rows, rewards

    def _end_episode(self, index: int, cut: bool) -> None:
        del self.plans[index]
        if self.schedule.is_episodic:
            count = self._row_counts[index]
            rows, rewards = self._rows[index, :count].copy(), self._rewards[index, 1:count].copy()
            self.schedule.add_episode(index, Episode(self.encoder.layout, rows, rewards, cut))

    def _locate_error(self, error: InvalidStepError, index: int, offset: int = 0) -> AnimatError:
        step = self.schedule.get_step_count(index) + offset + 1
        return error.add_location(step, index if self.actor.num_envs > 1 else None)
