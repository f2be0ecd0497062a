"""The interface between the trainer and an agent."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from animat.envs.pool import EnvPool
from animat.rollout.collector import Collector, OpenEpisode, Schedule
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.runner import make_collector
from animat.serialization.checkpoint import Arrays
from animat.training.run import Run


class TrainingSchedule(Schedule):
    """Plans the episodes of `runs`. It depends on the steps taken, and never on those left."""

    def __init__(self, runs: Sequence[Run], pool: EnvPool, actor: CompiledActor) -> None:
        self.runs, self.pool, self.actor, self.encoder = runs, pool, actor, runs[0].agent.encoder
        self.collector: Collector = make_collector(pool, actor, self)

    @abstractmethod
    def restore_state(self) -> Mapping[int, OpenEpisode]:
        """Continue from the runs' `schedule_arrays`, and return the episodes that were open."""

    @abstractmethod
    def discard_episode(self, index: int) -> None:
        """Forget the open episode of the environment `index`, which could not be restored."""

    @abstractmethod
    def get_arrays(self, run: Run) -> Arrays:
        """Return the `schedule_arrays` for a checkpoint of `run`."""

    @abstractmethod
    def finish_training(self) -> None:
        """Abandon the open episodes, and add the last row of metrics."""
