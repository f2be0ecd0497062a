"""Conversion between output activations in [0, 1] and the environment's actions."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.spaces import Codec

# Outputs this close count as equal, since an action may have been cast to a narrower float type.
OUTPUT_TOLERANCE = 1e-3


def decode_action(
    codec: Codec, outputs: Float[Array, "outputs"], action_mask: Bool[Array, "choices"]
) -> Float[Array, "action"]:
    """Convert `outputs` to an action in the space of `codec`.

    A Discrete action is the argmax within `action_mask`. For a Box, [0, 1] maps to its bounds.
    """
    if codec.choices:
        index = jnp.where(action_mask, outputs, -jnp.inf).argmax(keepdims=True)
        return (index + codec.low).astype(outputs.dtype)
    action = codec.low + outputs * (codec.high - codec.low)
    action = jnp.clip(action, codec.low, codec.high)
    return jnp.round(action) if codec.is_integer.any() else action


def encode_action(codec: Codec, action: Float[Array, "action"]) -> Float[Array, "outputs"]:
    """Convert `action` to outputs: one-hot if `codec` is Discrete, else scaled to [0, 1]."""
    if codec.choices:
        return jax.nn.one_hot((action[0] - codec.low[0]).astype(int), codec.choices)
    width = codec.high - codec.low
    return (action - codec.low) / np.where(width > 0, width, 1)


def get_executed_mask(
    codec: Codec, selected_action: Float[Array, "action"], executed_action: Float[Array, "action"]
) -> Bool[Array, "outputs"]:
    """Return True for each output on which `selected_action` and `executed_action` agree.

    If `codec` is Discrete, all the outputs have the same value.
    """
    difference = encode_action(codec, selected_action) - encode_action(codec, executed_action)
    is_equal = jnp.abs(difference) < OUTPUT_TOLERANCE
    return jnp.broadcast_to(is_equal.all(), is_equal.shape) if codec.choices else is_equal


def project_outputs(
    codec: Codec, perturbation: Float[Array, "outputs *rest"], action_mask: Bool[Array, "choices"]
) -> Float[Array, "outputs *rest"]:
    """Project a `perturbation` of the outputs onto the directions that an action can move in.

    If `codec` is Discrete, one-hot actions sum to 1, so the result sums to 0 within `action_mask`
    and is 0 outside it. For a Box, the projection is the identity.
    """
    if not codec.choices:
        return perturbation
    mask = action_mask.reshape(-1, *[1] * (perturbation.ndim - 1))
    mean = (mask * perturbation).sum(axis=0, keepdims=True) / jnp.maximum(action_mask.sum(), 1)
    return mask * (perturbation - mean)
