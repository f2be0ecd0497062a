"""Equinox layers, initialized in NumPy because each eager JAX call is compiled on its own."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float


def init_layer[Layer](
    layer_class: Callable[..., Layer], weight: np.ndarray, bias: np.ndarray | None, **options: Any
) -> Layer:
    """Return a `layer_class` with the `options`, whose shape and values are `weight` and `bias`."""

    def make_layer() -> Layer:
        sizes = weight.shape[1], weight.shape[0]
        return layer_class(*sizes, use_bias=bias is not None, key=jax.random.key(0), **options)

    arrays = [np.ascontiguousarray(x, np.float32) for x in (weight, bias) if x is not None]
    return jax.tree.unflatten(jax.tree.structure(jax.eval_shape(make_layer)), arrays)


def init_linear(
    rng: np.random.Generator, sizes: tuple[int, int], fan_in: float, bias_scale: float | None = 0.0
) -> eqx.nn.Linear:
    """Return a layer of the input and output `sizes`, with normal weights and biases.

    Its outputs have unit variance if `fan_in` inputs have. It has no bias if `bias_scale` is None.
    """
    weight = rng.normal(0, fan_in**-0.5, sizes).T
    bias = None if bias_scale is None else rng.normal(0, bias_scale, sizes[1])
    return init_layer(eqx.nn.Linear, weight, bias)


def apply_linear(layer: eqx.nn.Linear, inputs: Float[Array, "... in"]) -> Float[Array, "... out"]:
    """Apply `layer` along the last axis of `inputs`."""
    outputs = jax.vmap(layer)(inputs.reshape(-1, inputs.shape[-1]))
    return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])


def apply_activation(inputs: Float[Array, "... units"]) -> Float[Array, "... units"]:
    """Apply layer normalization, without an affine part, and ReLU to `inputs`."""
    return jax.nn.relu(jax.nn.standardize(inputs))
