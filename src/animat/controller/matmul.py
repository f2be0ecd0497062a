"""Matrix multiplication that can be fused into a single kernel."""

import jax
from jaxtyping import Array

# XLA lowers `@` to a library call, which is faster but cannot be fused with other operations.
use_elementwise_matmul = jax.make_user_context(default_value=False)


def matmul(left: Array, right: Array) -> Array:
    """Return `left @ right` for vectors and matrices.

    Inside `use_elementwise_matmul(True)`, it is computed as a broadcast product and a sum.
    """
    if not use_elementwise_matmul.value:
        return left @ right
    if right.ndim == 1:
        return (left * right).sum(axis=-1)
    return (left[..., None] * right).sum(axis=-2)
