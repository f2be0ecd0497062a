"""What each motive contributed to a decision. These are the last entries of a policy's output."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float

from animat.specs.agent import AgentSpec


class DecisionDiagnostics(NamedTuple):
    urgencies: Float[Array, "motives"]
    values: Float[Array, "motives"]
    proposals: Float[Array, "motives*action"]
    active_motive: Float[Array, ""]


class Introspection(NamedTuple):
    """One decision, by motive."""

    urgencies: dict[str, float]
    values: dict[str, float]  # of the chosen action, followed by that motive's own actor
    proposals: dict[str, Any]  # the action that each motive would take alone
    in_charge: str


def make_introspection(spec: AgentSpec, output: Float[np.ndarray, "output"]) -> Introspection:
    """Decode the `DecisionDiagnostics` at the end of a policy's `output`."""
    names, count = spec.motive_names, len(spec.motives)
    numbers = output[-1 - count * (2 + spec.actions.size) : -1]
    urgencies, values, proposals = np.split(numbers, [count, 2 * count])
    actions = map(spec.actions.decode, proposals.reshape(count, -1))
    columns = urgencies.tolist(), values.tolist(), actions
    by_motive = (dict(zip(names, column, strict=True)) for column in columns)
    return Introspection._make([*by_motive, names[int(output[-1])]])
