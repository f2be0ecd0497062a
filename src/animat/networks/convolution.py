"""A small convolutional encoder, whose depth follows the image's size."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.networks.layers import init_layer
from animat.specs.features import Image

CHANNEL_COUNT = 8
MAX_OUTPUT_SIDE = 8
BIAS_SCALE = 0.3

type ConvEncoder = tuple[eqx.nn.Conv2d, ...]


def init_conv_encoder(image: Image, rng: np.random.Generator) -> tuple[ConvEncoder, int]:
    """Return the layers for `image`, and the size of their output."""
    sides = [side for axis, side in enumerate(image.shape) if axis != image.channel_axis]
    layers, channels = [], image.shape[image.channel_axis]
    for kernel_size, stride in _plan_layers(max(sides)):
        shape = CHANNEL_COUNT, channels, kernel_size, kernel_size
        weight = rng.normal(0, (math.prod(shape[1:]) // 2 + 1) ** -0.5, shape)
        bias = rng.normal(0, BIAS_SCALE, (CHANNEL_COUNT, 1, 1))
        options = {"kernel_size": kernel_size, "stride": stride, "padding": "SAME"}
        layers.append(init_layer(eqx.nn.Conv2d, weight, bias, **options))
        sides, channels = [-(-side // stride) for side in sides], CHANNEL_COUNT
    return tuple(layers), math.prod(sides) * CHANNEL_COUNT


def encode_image(
    image: Image, encoder: ConvEncoder, pixels: Float[Array, "... pixels"]
) -> Float[Array, "... features"]:
    """Apply `encoder` to the flattened `pixels` of `image`. The channel varies fastest."""
    maps = jnp.moveaxis(pixels.reshape(-1, *image.shape), 1 + image.channel_axis, 1)
    for layer in encoder:
        maps = jax.nn.relu(jax.vmap(layer)(maps))
    return jnp.moveaxis(maps, 1, -1).reshape(*pixels.shape[:-1], -1)


def _plan_layers(side: int) -> list[tuple[int, int]]:
    """Return each layer's kernel size and stride. A small image gets one 1x1 convolution."""
    layers = []
    while side > MAX_OUTPUT_SIDE:
        stride = 4 if side > 4 * MAX_OUTPUT_SIDE else 2
        layers.append((4, stride))
        side = -(-side // stride)
    return layers or [(1, 1)]
