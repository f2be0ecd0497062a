"""The host side of an algorithm: its state, and the time steps that await an update."""

from typing import Any

import numpy as np
from jaxtyping import Array, Float, Int

from animat import trees
from animat.compiling import compile_function
from animat.protocols import Algorithm, LearnerState, Params, Trajectory
from animat.seeding import Stream, make_generator, sample_seed
from animat.settings import Settings
from animat.specs.agent import Hyperparameters
from animat.timestep import Rows


class Learner:
    def __init__(self, algorithm: Algorithm, settings: Settings, seed: int) -> None:
        """Initialize `algorithm`'s state from `seed`, with the hyperparameters in `settings`."""
        self.algorithm, self._layout = algorithm, algorithm.spec.layout
        hyperparameters = np.float32(Hyperparameters.from_settings(settings))
        rng = make_generator(seed, Stream.INITIALIZATION)
        self.set_state(algorithm.init_state(np.asarray(hyperparameters), rng))
        self.row_count = 0  # including the pending ones
        # Each has the environment's index, the time step's row, and the policy's extras.
        self.pending = np.zeros((0, 1 + self._layout.width + algorithm.extras_size), np.float32)
        self._seed = sample_seed(make_generator(seed, Stream.UPDATES))
        self._update = compile_function(_update_state, algorithm, donate=(1,))

    @property
    def rows_until_update(self) -> int:
        return self.algorithm.trajectory_length - len(self.pending)

    def set_state(self, state: LearnerState) -> None:
        """Replace the state with a copy of `state` on the device."""
        self.state = trees.copy_to_device(state)
        self.params = self.algorithm.get_params(self.state)

    def get_params(self) -> Params:
        return self.params

    def add_steps(
        self,
        env_indices: Int[np.ndarray, "steps"],
        rows: Rows,
        outputs: Float[np.ndarray, "steps _"],
    ) -> None:
        """Queue `rows` from `env_indices`, with the policy's `outputs` at them."""
        start = self._layout.action
        parts = env_indices[:, None], rows, outputs[:, start : start + self.algorithm.extras_size]
        self.pending = np.concatenate([self.pending, np.concatenate(parts, 1, dtype=np.float32)])
        self.row_count += len(rows)

    def get_episode_rows(self) -> Rows:
        """Return the stored and the pending time steps, episode by episode."""
        return self.algorithm.get_episode_rows(
            self.state, _split_steps(self.algorithm, self.pending)
        )

    def run_updates(self) -> None:
        """Update the state on each complete trajectory in the queue."""
        length = self.algorithm.trajectory_length
        while len(self.pending) >= length:
            iteration = (self.row_count - len(self.pending)) // length
            key = np.array([self._seed, iteration % 2**32], np.uint32)
            self.state = self._update(*self.state, self.pending[:length], key)
            self.params, self.pending = self.algorithm.get_params(self.state), self.pending[length:]


def _update_state(
    algorithm: Algorithm, params: Any, training: Any, steps: Array, key: Array
) -> LearnerState:
    return algorithm.update_state(
        LearnerState(params, training), _split_steps(algorithm, steps), key
    )


def _split_steps(algorithm: Algorithm, steps: Any) -> Trajectory:
    end = 1 + algorithm.spec.layout.width
    return Trajectory(steps[:, 0].astype(np.int32), steps[:, 1:end], steps[:, end:])
