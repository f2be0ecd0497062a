"""A gated recurrent cell, initialized as a leaky echo-state network (Jaeger & Haas 2004)."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.networks.layers import apply_linear, init_layer

SPECTRAL_RADIUS = 0.9
# Half of the units have no lag. The others' time constants are log-uniform up to this many steps.
MAX_TIME_CONSTANT = 100
BIAS_SCALE = 0.2


class RecurrentCell(NamedTuple):
    input: eqx.nn.Linear  # to each unit's candidate value, and then to its gate
    recurrent: eqx.nn.Linear


def init_cell(rng: np.random.Generator, input_size: int, fan_in: int, size: int) -> RecurrentCell:
    """Return a cell of `size` units, of whose `input_size` inputs `fan_in` are active at once."""
    weight = rng.normal(0, (2 * fan_in) ** -0.5, (input_size, size)).T
    time_constants = np.geomspace(1 / MAX_TIME_CONSTANT, MAX_TIME_CONSTANT, size).clip(1.05)
    bias = np.append(rng.normal(0, BIAS_SCALE, size), -np.log(time_constants - 1))
    rotation, _ = np.linalg.qr(rng.normal(size=(size, size)))
    return RecurrentCell(
        init_layer(eqx.nn.Linear, np.vstack([weight, np.zeros_like(weight)]), bias),
        init_layer(eqx.nn.Linear, SPECTRAL_RADIUS * rotation.T, None),
    )


def unroll_rnn(
    cell: RecurrentCell,
    memory: Float[Array, "... memory"],
    inputs: Float[Array, "time ... inputs"],
    first: Bool[Array, "time ..."],
) -> Float[Array, "time ... memory"]:
    """Return h after each of `inputs`, from h = `memory`. It is cleared where `first` is true.

    h += sigmoid(G x) * (tanh(W x + U h) - h)
    """
    drives, gates = jnp.split(apply_linear(cell.input, inputs), 2, axis=-1)

    def step(memory: Array, step_inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        drive, gate, kept = step_inputs
        memory = memory * kept
        memory += gate * (jnp.tanh(drive + apply_linear(cell.recurrent, memory)) - memory)
        return memory, memory

    return jax.lax.scan(step, memory, (drives, jax.nn.sigmoid(gates), 1.0 - first[..., None]))[1]
