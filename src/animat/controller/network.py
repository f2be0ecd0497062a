"""A fully recurrent logistic network, with the Jacobians of one time step."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.controller.matmul import matmul

# The reciprocal of the logistic's slope at 0, so that a weight of 1 approximates the identity.
CENTRED_GAIN = 4


class ForwardPass(NamedTuple):
    """A network's new activations, and their Jacobians within one time step."""

    activations: Float[Array, "units"]
    input_jacobian: Float[Array, "units inputs"]
    recurrent_jacobian: Float[Array, "units units"]  # with respect to the previous activations
    # With respect to each iteration's net inputs (weighted sums).
    net_input_jacobians: list[Float[Array, "units units"]]
    sources: list[Float[Array, "sources"]]  # the vector that each iteration multiplies by W


def run_network(
    weights: Float[Array, "units sources"],
    inputs: Float[Array, "inputs"],
    activations: Float[Array, "units"],
    *,
    iteration_count: int,
    centred: bool,
    linear_unit_count: int = 0,
) -> ForwardPass:
    """Iterate y <- logistic(W [x, y, 1]) (paper, steps 1 and 3).

    The paper updates every sensitivity at every iteration. Chaining the iterations' small
    Jacobians first gives the same result with one large matrix product per time step. The
    compiler eliminates Jacobians that are not used.

    Args:
        weights: The matrix W.
        inputs: The vector x, which is constant over the iterations.
        activations: The vector y of the previous time step.
        iteration_count: The number of updates of y.
        centred: Whether each source s is replaced by 4 (s - 1/2).
        linear_unit_count: The number of leading units that use the logistic's tangent at 0.
    """
    centre, gain = (0.5, CENTRED_GAIN) if centred else (0, 1)
    is_linear = np.arange(len(activations)) < linear_unit_count
    input_weights, recurrent_weights = weights[:, : len(inputs)], weights[:, len(inputs) : -1]
    sources: list[Array] = []
    jacobians: list[Array] = []
    for _ in range(iteration_count):
        sources.append(gain * (jnp.concatenate([inputs, activations, jnp.ones(1)]) - centre))
        net_inputs = matmul(weights, sources[-1])
        activations = jnp.where(is_linear, 0.5 + net_inputs / 4, jax.nn.sigmoid(net_inputs))
        derivatives = jnp.where(is_linear, 1 / 4, activations * (1 - activations))
        iteration_jacobian = gain * derivatives[:, None] * recurrent_weights
        jacobians = [matmul(iteration_jacobian, jacobian) for jacobian in jacobians]
        jacobians.append(jnp.diag(derivatives))
    # The inputs enter every iteration; the previous activations enter only the first.
    input_jacobian = _multiply_jacobian(sum(jacobians), gain * input_weights, iteration_count)
    recurrent_jacobian = _multiply_jacobian(jacobians[0], gain * recurrent_weights, iteration_count)
    return ForwardPass(activations, input_jacobian, recurrent_jacobian, jacobians, sources)


def _multiply_jacobian(jacobian: Any, weights: Array, iteration_count: int) -> Array:
    """Return `jacobian @ weights`. After one iteration `jacobian` is diagonal, and scales rows."""
    if iteration_count > 1:
        return matmul(jacobian, weights)
    return jacobian.sum(axis=1, keepdims=True) * weights


def compute_immediate_jacobian(
    net_input_jacobians: list[Float[Array, "*rows units"]], sources: list[Float[Array, "sources"]]
) -> Float[Array, "*rows weights"]:
    """Return the Jacobian with respect to the weights, with the previous time step held fixed.

    This is the paper's term delta_ik y_j: the sum over iterations t of the outer products
    `net_input_jacobians`[t][k, i] `sources`[t][j].
    """
    *row_shape, unit_count = net_input_jacobians[0].shape
    # On a CPU, a matrix product is several times faster here than a broadcast. One iteration is
    # zero-padded to two, because the compiler rewrites a rank-1 product as a broadcast.
    if len(sources) == 1:
        net_input_jacobians = net_input_jacobians * 2
        sources = [*sources, jnp.zeros_like(sources[0])]
    stacked_jacobians = jnp.stack(net_input_jacobians, axis=-1).reshape(-1, len(sources))
    outer_products = matmul(stacked_jacobians, jnp.stack(sources))
    return outer_products.reshape(*row_shape, unit_count * len(sources[0]))
