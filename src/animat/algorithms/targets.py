"""Multi-step targets for value functions."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def compute_lambda_returns(
    rewards: Float[Array, "time ..."],
    discounts: Float[Array, "time ..."],
    next_values: Float[Array, "time ..."],
    traces: Float[Array, "time ..."],
) -> Float[Array, "time ..."]:
    """G[t] = rewards[t] + discounts[t] * (v + traces[t] * (G[t+1] - v)), with v = next_values[t].

    This is Q(lambda) (Watkins 1989). A discount is 0 on termination and unchanged on truncation. A
    trace is 0 wherever the next action is not the evaluated policy's.
    """
    targets = [rewards[-1] + discounts[-1] * next_values[-1]]
    for t in reversed(range(len(next_values) - 1)):
        bootstrap = next_values[t] + traces[t] * (targets[-1] - next_values[t])
        targets.append(rewards[t] + discounts[t] * bootstrap)
    return jnp.stack(targets[::-1])


def compute_masked_mean(values: Float[Array, "*steps"], valid: Bool[Array, "*steps"]) -> Array:
    """Return the mean of `values` where `valid` is true, or 0 if it is nowhere."""
    return jnp.where(valid, values, 0).sum() / jnp.maximum(valid.sum(), 1)
