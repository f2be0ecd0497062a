"""Time steps, and their layout as float32 rows. Importing this module imports no JAX."""

from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float

# The columns of the flags in a row.
FIRST, LAST, TERMINAL = -3, -2, -1

type Row = Float[np.ndarray, "width"]
type Rows = Float[np.ndarray, "steps width"]


class TimeStep(NamedTuple):
    """An observation, with the action and reward that led to it.

    An episode of n steps has n + 1 time steps. The action and reward of the first are zero, and the
    action selected at the last is never taken.
    """

    observation: Float[Array, "*time observation"]
    action: Float[Array, "*time action"]
    reward: Float[Array, "*time rewards"]
    allowed: Bool[Array, "*time choices"]  # the action mask
    first: Bool[Array, "*time"]
    last: Bool[Array, "*time"]
    terminal: Bool[Array, "*time"]


class Layout(NamedTuple):
    """The sizes of a time step's fields, which are concatenated in one row.

    A compiled call has an overhead for each array argument, so time steps are passed as rows.
    """

    observation: int
    action: int
    rewards: int
    choices: int  # the size of a mask: one flag for each value of each discrete action entry

    @property
    def width(self) -> int:
        return sum(self) + 3

    def pack(self, timestep: TimeStep) -> Float[Array, "width"]:
        """Return the row of one `timestep`."""
        xp: Any = timestep.observation.__array_namespace__()
        return xp.hstack(timestep, dtype=np.float32)

    def unpack(self, rows: Any) -> TimeStep:
        """Return the fields of NumPy or JAX `rows`. The numeric ones are views."""
        action, reward, allowed, flags = accumulate(self)
        return TimeStep(
            rows[..., :action],
            rows[..., action:reward],
            rows[..., reward:allowed],
            rows[..., allowed:flags] > 0,
            rows[..., FIRST] > 0,
            rows[..., LAST] > 0,
            rows[..., TERMINAL] > 0,
        )
