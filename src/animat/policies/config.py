"""A preference as numbers: all that distinguishes two policies with the same parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.arbiters import ARBITERS, Arbiter
from animat.errors import AnimatError, make_unknown_name_error
from animat.specs.agent import AgentSpec

MAX_SEQUENCE_LENGTH = 1024
# The largest penalty for an action that the episode has already tried, as an urgency of curiosity.
REPEAT_PENALTY = 0.5

type ActionSequence = Float[
    np.ndarray, "steps 2"
]  # a state checksum and a grid point for each step
NO_SEQUENCE: ActionSequence = np.zeros((0, 2), np.float32)


class PolicyConfig(NamedTuple):
    arbiter: str | Arbiter
    weights: Float[np.ndarray, "motives"]  # per unit of reward
    urgencies: Float[np.ndarray, "motives"]  # per range of returns; they add to the weights
    aspiration: Float[np.ndarray, "objectives"]  # the Chebyshev reference point
    floors: Float[np.ndarray, "objectives"]
    ranks: Float[np.ndarray, "motives"]  # each motive's tier, from 0
    target_returns: Float[np.ndarray, "cautions"]  # -inf leaves the choice to the critic
    epsilon: float = 0.0
    repeat_penalty: float = 0.0
    use_dynamic_urgencies: float = 0.0  # 1 if they multiply `urgencies`
    use_auxiliary_values: float = 0.0  # 1 if it acts on the values at `hasty_gamma`
    horizon: float = 0.0  # the steps after which the return so far restarts, or 0 for never
    action_sequence: ActionSequence = NO_SEQUENCE

    def to_vector(self, spec: AgentSpec) -> Float[np.ndarray, "preference"]:
        """Return a vector whose size depends on `spec` alone, so that a change compiles nothing."""
        arbiter_index = [*ARBITERS].index(self.arbiter) if isinstance(self.arbiter, str) else 0
        sequence = np.full(((MAX_SEQUENCE_LENGTH + 1) * spec.is_enumerated, 2), -1, np.float32)
        sequence[: len(self.action_sequence)] = self.action_sequence
        fields: Any = arbiter_index, *self[1:-1], sequence.ravel()
        return np.hstack(fields, dtype=np.float32)


def unpack_config(spec: AgentSpec, vector: Float[Array, "preference"]) -> Any:
    """Return the config in `vector`, with arrays as its fields and an index as its arbiter."""
    shapes = [getattr(field, "shape", ()) for field in make_empty_config(spec)[:-1]]
    parts = jnp.split(vector, np.cumsum([np.prod(shape, dtype=int) for shape in shapes]))
    shapes.append((len(parts[-1]) // 2, 2))
    config = PolicyConfig._make(map(jnp.reshape, parts, shapes, strict=True))
    return config._replace(arbiter=parts[0][0].astype(int))  # type: ignore[arg-type]


def make_empty_config(spec: AgentSpec, arbiter: str | Arbiter = "weighted-sum") -> PolicyConfig:
    """Return a config for `spec` and `arbiter` with zero weights and no limits."""
    zeros = np.zeros(len(spec.motives))
    unbounded = np.full(len(spec.objectives), -np.inf)
    target_returns = np.full(len(spec.cautions), -np.inf)
    return PolicyConfig(arbiter, zeros, zeros, unbounded, unbounded, zeros, target_returns)


def parse_tiers(spec: AgentSpec, tiers: Sequence[Sequence[str] | str]) -> np.ndarray:
    """Return the rank of each of `spec`'s motives. Those that `tiers` omits share the last."""
    if not isinstance(tiers, list | tuple):
        raise AnimatError(f"tiers must be a list of lists of motives' names; got {tiers!r}.")
    tiers = [tier if isinstance(tier, list | tuple) else [tier] for tier in tiers if tier]
    names = spec.motive_names
    ranks = np.full(len(names), float(len(tiers)))
    for rank, tier in enumerate(tiers):
        for name in tier:
            if name not in names:
                raise make_unknown_name_error("motive", name, names)
            if ranks[names.index(name)] < rank:
                raise AnimatError(f"{name!r} is in two tiers.")
            ranks[names.index(name)] = rank
    return ranks
