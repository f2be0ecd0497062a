"""Linear heads on a latent state, one for each grid point, trained by LMS-Newton.

W += rate * R^-1 x e', where x is the latent state, R its second moment and e the error (Widrow &
Stearns 1985). Whitening makes all directions converge equally fast, so a head reaches the
least-squares fit in tens of updates. The rule is linear, so its targets need no normalization.
"""

from functools import reduce
from operator import add

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

type LinearHead = Float[Array, "points latent outputs"]
type Square = Float[Array, "latent latent"]

# Added to the second moment's diagonal, as a fraction of its mean eigenvalue.
RIDGE = 0.01
# The fraction of a correction that applies to all actions, as most of a Q-value is the state's.
SHARED_FRACTION = 0.7
# With several action dimensions their gradient noise adds up, so each learns more slowly than it
# would alone, by at most this factor.
MAX_SLOWDOWN = 3


def apply_head(
    head: LinearHead, latents: Float[Array, "... latent"]
) -> Float[Array, "... points outputs"]:
    """Return the outputs of `head` for all grid points at `latents`."""
    if latents.ndim == 1:  # slicing would copy the weights, which costs more than reading them
        return jax.vmap(jnp.dot)(jnp.tile(latents, (len(head), 1)), head)
    return jnp.stack([latents @ weights for weights in head], axis=-2)


def apply_head_to_actions(
    head: LinearHead,
    latents: Float[Array, "batch latent"],
    action_weights: Float[Array, "batch points"],
) -> Float[Array, "batch outputs"]:
    """Return the outputs of `head` at `latents` for the actions that `action_weights` encode."""
    return reduce(add, (action_weights[:, i, None] * (latents @ w) for i, w in enumerate(head)))


def invert_moment(moment: Square) -> Square:
    """Return the inverse of the second `moment`, with a ridge."""
    identity = jnp.eye(len(moment))
    ridged = moment + RIDGE * jnp.trace(moment) / len(moment) * identity
    return jax.scipy.linalg.solve(ridged, identity, assume_a="pos")


def update_head(
    head: LinearHead,
    latents: Float[Array, "batch latent"],
    action_weights: Float[Array, "batch points"],
    errors: Float[Array, "batch outputs"],
    inverse_moment: Square,
    rate: Array | float,
    dimension_count: int = 1,
) -> LinearHead:
    """Return `head` after one step on `errors`. A zero row of `action_weights` is padding."""
    valid, own = action_weights.sum(axis=1, keepdims=True), action_weights
    if dimension_count > 1:
        # Centered, or the part common to all rows would hide the dimension in which a row differs.
        mean = action_weights.sum(axis=0) / valid.sum().clip(1)
        own = action_weights - valid * mean
        own = dimension_count**2 / min(dimension_count, MAX_SLOWDOWN) * (own - own @ mean[:, None])
    credit = (1 - SHARED_FRACTION) * own + SHARED_FRACTION * valid
    step_size = rate * action_weights.shape[1] / dimension_count / len(latents)
    whitened = step_size * latents @ inverse_moment
    # A row sum bounds how far the batch moves that output (Gershgorin). Dividing by it keeps the
    # step stable on novel states, which whitening magnifies.
    gain = jnp.abs((whitened @ latents.T) * (action_weights @ credit.T)).sum(axis=1, keepdims=True)
    by_point = credit[:, :, None] * (whitened / (1 + gain))[:, None, :]
    return head + (by_point.reshape(len(latents), -1).T @ errors).reshape(head.shape)
