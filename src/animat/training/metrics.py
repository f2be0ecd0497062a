"""A run's learning curves, downsampled to a bounded number of rows."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from jaxtyping import Float

from animat.serialization.checkpoint import Arrays

MIN_STEPS_PER_ROW = 100
MAX_ROWS = 500

# The columns of `Metrics.sums` are the step count, the episode count, one summed return per reward
# and one step-weighted sum per diagnostic.
STEP_COLUMN, EPISODE_COLUMN, FIRST_RETURN_COLUMN = 0, 1, 2


def compute_steps_per_row(step: int) -> int:
    """Return the row interval at `step`, which doubles whenever the table is full.

    It is independent of the run's total steps, so an extended run has the same rows.
    """
    doubling_count = (max(step - 1, 0) // (MIN_STEPS_PER_ROW * MAX_ROWS)).bit_length()
    return MIN_STEPS_PER_ROW * 2**doubling_count


class Metrics:
    """The data of metrics.csv for `reward_names`, starting at `first_step`.

    Rows store sums rather than means, so that adjacent rows merge by addition.
    """

    def __init__(self, reward_names: Sequence[str], first_step: int) -> None:
        self.reward_names = tuple(reward_names)
        self.diagnostic_names: list[str] = []
        self.boundaries = np.array([first_step], np.int64)  # followed by each row's last step
        self.sums = np.zeros((0, FIRST_RETURN_COLUMN + len(reward_names)))

    def to_arrays(self) -> Arrays:
        """Return the state as arrays for a checkpoint."""
        encoded_names = np.frombuffer(msgspec.json.encode(self.diagnostic_names), np.uint8)
        return {"ends": self.boundaries, "sums": self.sums, "vitals": encoded_names}

    def restore_arrays(self, arrays: Arrays) -> None:
        """Load the state from a checkpoint's `arrays`."""
        self.boundaries, self.sums = arrays["ends"], arrays["sums"]
        self.diagnostic_names = msgspec.json.decode(arrays["vitals"].tobytes())

    @property
    def last_step(self) -> int:
        """The step at which the last row ends."""
        return int(self.boundaries[-1])

    @property
    def next_row_step(self) -> int:
        """The earliest step at which the next row should be added."""
        interval = compute_steps_per_row(self.last_step + 1)
        return (self.last_step // interval + 1) * interval

    def add_row(
        self,
        step: int,
        episode_totals: Float[np.ndarray, "1+rewards"],
        diagnostics: Mapping[str, float],
    ) -> None:
        """Append a row that ends at `step`, unless it would cover no steps.

        `episode_totals` is the number of episodes since the last row, followed by their summed
        returns. `diagnostics` maps each name to its mean over the row's steps.
        """
        if not (step_count := step - self.last_step):
            return
        if new_names := [name for name in diagnostics if name not in self.diagnostic_names]:
            self.diagnostic_names += new_names
            self.sums = np.pad(self.sums, [(0, 0), (0, len(new_names))], constant_values=np.nan)
        diagnostic_sums = [
            step_count * float(diagnostics.get(name, np.nan)) for name in self.diagnostic_names
        ]
        self.boundaries = np.append(self.boundaries, step)
        self.sums = np.vstack([self.sums, np.hstack([step_count, episode_totals, diagnostic_sums])])
        if len(self.sums) > MAX_ROWS:
            # Merge the rows that start in the same interval.
            interval_indices = self.boundaries[:-1] // compute_steps_per_row(step)
            _, start_indices = np.unique(interval_indices, return_index=True)
            self.boundaries = np.append(self.boundaries[start_indices], step)
            self.sums = np.add.reduceat(self.sums, start_indices)

    def to_table(self) -> list[list]:
        """Return the header and rows of metrics.csv, with sums converted to means."""
        returns, diagnostics = np.split(
            self.sums[:, FIRST_RETURN_COLUMN:], [len(self.reward_names)], axis=1
        )
        step_counts, episode_counts = self.sums[:, [STEP_COLUMN]], self.sums[:, [EPISODE_COLUMN]]
        with np.errstate(invalid="ignore"):  # the mean return is NaN if no episode ended in a row
            means = np.hstack([returns / episode_counts, diagnostics / step_counts])
        total_episodes = episode_counts.cumsum().astype(int).tolist()
        rows = zip(self.boundaries[1:].tolist(), total_episodes, means.tolist(), strict=True)
        return_columns = [f"return/{name}" for name in self.reward_names]
        header = ["step", "episodes", *return_columns, *self.diagnostic_names]
        return [header, *([step, episodes, *values] for step, episodes, values in rows)]
