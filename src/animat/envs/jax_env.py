"""The interface of compiled environments, and utilities for implementing them."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs.canvas import BLUE, ORANGE, Canvas
from animat.errors import AnimatError

# The (row, column) offset of each grid action: up, down, left, right.
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
MOVES_WITH_NOOP = np.pad(MOVES, ((0, 1), (0, 0)))
NOOP_ACTION = len(MOVES)


class JaxEnv(ABC):
    """An environment as pure JAX functions. Subclasses are frozen dataclasses of their options.

    Checkpoints store a state's arrays by field name, so renaming a field breaks `resume`.
    """

    reward_names: ClassVar[tuple[str, ...]]
    max_episode_steps: ClassVar[int | None] = None

    @property
    @abstractmethod
    def observation_space(self) -> spaces.Box: ...

    @property
    @abstractmethod
    def action_space(self) -> Space: ...

    @property
    @abstractmethod
    def reward_space(self) -> spaces.Box: ...

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> Any:
        """Sample an episode's initial state with the PRNG `key`."""

    @abstractmethod
    def observe(self, state: Any) -> Array:
        """Return the observation of `state`."""

    @abstractmethod
    def step(
        self, state: Any, action: Array, key: PRNGKeyArray
    ) -> tuple[Any, Float[Array, "rewards"], Bool[Array, ""]]:
        """Apply `action` in `state` with the PRNG `key`. Return (state, reward, terminated)."""

    def render_state(self, state: Any) -> Canvas:
        """Draw `state`, which holds NumPy arrays.

        The default is a heat map of the observation, clipped to [-1, 1].
        """
        observation = np.atleast_2d(self.observe(state)).clip(-1, 1)
        canvas = Canvas(*observation.shape)
        canvas.draw_grid()
        for index in np.argwhere(observation):
            value = float(observation[*index])
            canvas.draw_rectangle(index, BLUE if value > 0 else ORANGE, opacity=abs(value))
        return canvas


def compute_manhattan_distance(
    cells: Int[Array, "*batch 2"], other_cells: Array
) -> Int[Array, "*batch"]:
    """Return the L1 distance between `cells` and `other_cells`, which are broadcast together."""
    return abs(cells - other_cells).sum(axis=-1)


def validate_option(name: str, value: Any, minimum: float, maximum: float) -> None:
    """Raise AnimatError unless `value` of the option `name` is in [`minimum`, `maximum`].

    If `minimum` is an int, `value` must be an integer too.
    """
    requires_integer = isinstance(minimum, int)
    has_valid_type: bool = isinstance(value, Integral if requires_integer else Real)
    if not (has_valid_type and minimum <= value <= maximum):
        expected = "an integer" if requires_integer else "a number"
        raise AnimatError(f"{name} must be {expected} from {minimum} to {maximum}; got {value!r}.")
