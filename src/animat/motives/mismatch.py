"""Mappings from prediction error (mismatch) to intrinsic reward (Schmidhuber 1991, section 2).

A mapping is an elementwise JAX function of `ratio`, the mismatch divided by the ideal mismatch.
An output of 1 is the target level of curiosity.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from animat.errors import make_unknown_name_error

MismatchMapping = Callable[[Float[Array, "*batch"]], Float[Array, "*batch"]]


def linear(ratio: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """Return `ratio` unchanged. Irreducible noise is therefore rewarded indefinitely."""
    return ratio


def near_miss(ratio: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """Return (ratio * exp(1 - ratio))^2: 0 at `ratio` 0, a peak of 1 at 1, and 0 in the limit."""
    return jnp.square(ratio * jnp.exp(1 - ratio))


MAPPINGS: dict[str, MismatchMapping] = {"linear": linear, "near-miss": near_miss}


def find_mapping(mapping: str | MismatchMapping) -> MismatchMapping:
    """Return the built-in mapping named `mapping`, or `mapping` itself if it is callable."""
    if callable(mapping):
        return mapping
    if mapping not in MAPPINGS:
        raise make_unknown_name_error("mismatch mapping", mapping, MAPPINGS)
    return MAPPINGS[mapping]
