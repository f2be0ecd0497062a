"""One agent's run: its progress, and its checkpoints."""

import time
from pathlib import Path

from animat.agents.agent import Agent
from animat.serialization import checkpoint, files
from animat.serialization.checkpoint import Arrays, Description, select_prefixed
from animat.training import directory as run_directory
from animat.training.action_log import ActionLog
from animat.training.metrics import Metrics

# By default checkpoints are this far apart, or this many times their duration if that is longer.
CHECKPOINT_SECONDS, CHECKPOINT_INTERVAL_FACTOR = 10.0, 100
# A larger agent gets no extra checkpoint near the end, so extending its run repeats more steps.
MAX_EXTRA_CHECKPOINT_BYTES = 32 * 2**20

# The prefixes of a run's own arrays, which are saved beside the agent's.
METRICS_PREFIX, SCHEDULE_PREFIX = "run/metrics/", "run/schedule/"


class Run:
    """Each checkpoint is of a state that a longer run also reaches, so a run can be extended."""

    def __init__(
        self, agent: Agent, config: run_directory.RunConfig, directory: Path | None
    ) -> None:
        self.agent, self.config, self.directory = agent, config, directory
        self.seed, self.end_step = config.seed, config.first_step + config.steps
        self.metrics = Metrics(agent.reward_names, agent.steps)
        self.schedule_arrays: Arrays = {}  # of the checkpoint from which the run resumes
        self.action_log = ActionLog(directory, agent.actions.size)
        self.published_step = -1  # of the agent that `load` would return
        self.is_small = True
        self._checkpoint_step = -1
        self._deadline = time.monotonic() + (config.checkpoint_seconds or CHECKPOINT_SECONDS)

    @property
    def remaining_steps(self) -> int:
        return self.end_step - self.agent.steps

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() >= self._deadline

    def restore_progress(self, arrays: Arrays) -> None:
        """Continue from the checkpoint that has `arrays`."""
        self.metrics.restore_arrays(select_prefixed(METRICS_PREFIX, arrays))
        self.schedule_arrays = select_prefixed(SCHEDULE_PREFIX, arrays)
        self._checkpoint_step = self.agent.steps

    def write_checkpoint(self, schedule_arrays: Arrays) -> None:
        """Save the agent and the run with `schedule_arrays`, unless this step has a checkpoint."""
        if self.directory is None or self._checkpoint_step == self.agent.steps:
            return
        start = time.monotonic()
        self.action_log.flush_actions()
        description, arrays = self._get_saved_state(schedule_arrays)
        manifest = run_directory.write_checkpoint(self.directory, description, arrays)
        self.is_small = sum(array.nbytes for array in arrays.values()) <= MAX_EXTRA_CHECKPOINT_BYTES
        self._checkpoint_step = self.agent.steps
        if self.agent.steps > self.published_step:  # an extended run starts before its earlier end
            self._publish_agent(self.directory, manifest)
        run_directory.remove_stale_files(self.directory)
        self.action_log.remove_stale_files()
        end = time.monotonic()
        interval = max(CHECKPOINT_SECONDS, CHECKPOINT_INTERVAL_FACTOR * (end - start))
        self._deadline = end + (self.config.checkpoint_seconds or interval)

    def write_final_state(self) -> None:
        """Save the agent as it is, which is not a state from which the run can resume."""
        if self.directory is not None:
            manifest = checkpoint.write_arrays(self.directory, *self._get_saved_state({}))
            self._publish_agent(self.directory, manifest)
            run_directory.remove_stale_files(self.directory)

    def _get_saved_state(self, schedule_arrays: Arrays) -> tuple[Description, Arrays]:
        description, arrays = self.agent.get_saved_state()
        arrays |= {SCHEDULE_PREFIX + key: array for key, array in schedule_arrays.items()}
        return description, arrays | {
            METRICS_PREFIX + k: x for k, x in self.metrics.to_arrays().items()
        }

    def _publish_agent(self, directory: Path, manifest: bytes) -> None:
        files.write_csv(directory / run_directory.METRICS, self.metrics.to_table())
        files.write_atomically(directory / checkpoint.MANIFEST, manifest)
        self.published_step = self.agent.steps
