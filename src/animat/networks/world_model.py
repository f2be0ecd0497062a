"""The world model's encoder, which computes the one latent state that all motives share."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.data.observation_statistics import ObservationStatistics
from animat.data.return_statistics import ReturnStatistics
from animat.networks.convolution import ConvEncoder, encode_image, init_conv_encoder
from animat.networks.layers import apply_activation, apply_linear, init_linear
from animat.networks.linear_head import LinearHead
from animat.networks.recurrent import RecurrentCell, init_cell, unroll_rnn
from animat.specs.agent import AgentSpec, Hyperparameters
from animat.specs.features import Observations
from animat.timestep import TimeStep

# At full scale, the many recurrent units would outweigh the current observation.
MEMORY_GAIN = 0.3
ACTION_EMBEDDING_SCALE = 0.7


class Transition(NamedTuple):
    """One layer from a latent state and an action."""

    latent: eqx.nn.Linear
    action: eqx.nn.Linear

    def predict_next_latent(
        self, latents: Float[Array, "... latent"], action_weights: Float[Array, "... points"]
    ) -> Float[Array, "... next_latent"]:
        """Return the features that predict the outcome of `action_weights` at `latents`."""
        inputs = apply_linear(self.latent, latents) + apply_linear(self.action, action_weights)
        return apply_activation(inputs)


class Encoder(NamedTuple):
    convolutions: tuple[ConvEncoder, ...]  # one for each image
    cell: RecurrentCell | None
    layers: tuple[eqx.nn.Linear, ...]
    transition: Transition


class Network(NamedTuple):
    encoder: Encoder
    value_head: LinearHead  # on the latent state
    outcome_head: LinearHead  # on the next latent state


class InferenceParams(NamedTuple):
    """The parameters of a policy."""

    network: Network
    observations: ObservationStatistics
    returns: ReturnStatistics
    hyperparameter_vector: Float[Array, "hyperparameters"]

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters._make(self.hyperparameter_vector)


class EncoderInputs(NamedTuple):
    features: Float[Array, "time ... features"]
    pixels: Float[Array, "time ... pixels"]
    first: Bool[Array, "time ..."]


def init_transition(spec: AgentSpec, rng: np.random.Generator, output_size: int) -> Transition:
    """Return a transition layer from `spec`'s latent state and actions to `output_size` units."""
    size = spec.architecture.state_size
    return Transition(
        init_linear(rng, (size, output_size), size, None),
        init_linear(rng, (spec.grid.size, output_size), ACTION_EMBEDDING_SCALE**-2, None),
    )


def init_encoder(spec: AgentSpec, rng: np.random.Generator) -> Encoder:
    """Return an untrained encoder for `spec`."""
    size, layout = spec.architecture.state_size, spec.features
    convolutions = [init_conv_encoder(image, rng) for image in layout.images]
    added = sum(output_size for _, output_size in convolutions) - layout.pixel_count
    input_size, fan_in, cell = layout.size + added, spec.observations.size + added, None
    if spec.memory_size:
        extra = len(layout.continuous_entries) - layout.pixel_count + len(spec.objectives)
        input_size, fan_in = input_size + extra + spec.grid.size, fan_in + extra + 1
        cell = init_cell(rng, input_size, fan_in, spec.memory_size)
    # Without biases, layer normalization would erase the magnitude of a continuous input.
    bias_scale = 1.0 if len(layout.continuous_entries) else 0.0
    layers = (
        init_linear(rng, (input_size + spec.memory_size, size), fan_in, bias_scale),
        init_linear(rng, (size, size), size),
    )
    transition = init_transition(spec, rng, size // 2)
    return Encoder(tuple(encoder for encoder, _ in convolutions), cell, layers, transition)


def make_encoder_inputs(
    spec: AgentSpec, params: InferenceParams, previous: Observations, timesteps: TimeStep
) -> EncoderInputs:
    """Normalize `timesteps`. With memory, the transition from `previous` is an input too."""
    layout, statistics = spec.features, params.observations
    pixel_start = layout.size - layout.pixel_count
    normalized = statistics.normalize_observations(layout, timesteps.observation)
    features, pixels = jnp.split(normalized, [pixel_start], axis=-1)
    if spec.memory_size:
        changes = statistics.normalize_changes(layout, previous, timesteps.observation)
        transition = [
            changes[..., layout.one_hot_size : pixel_start],
            spec.compute_action_weights(timesteps, statistics.action_scale),
            timesteps.reward[..., spec.reward_indices] / params.returns.reward_scale,
        ]
        transition = [part * ~timesteps.first[..., None] for part in transition]
        features = jnp.concatenate([features, *transition], axis=-1)
    return EncoderInputs(features, pixels, timesteps.first)


def encode_sequence(
    spec: AgentSpec,
    encoder: Encoder,
    inputs: EncoderInputs,
    memory: Array,
    times: slice = slice(None),
) -> tuple[Float[Array, "time ... latent"], Float[Array, "time ... memory"]]:
    """Return the latent states at `times` and the memory at all times, starting from `memory`."""
    parts, pixels = [inputs.features], inputs.pixels
    for image, convolution in zip(spec.features.images, encoder.convolutions, strict=True):
        own, pixels = jnp.split(pixels, [image.entries.stop - image.entries.start], axis=-1)
        parts.append(encode_image(image, convolution, own))
    latents = jnp.concatenate(parts, axis=-1)
    memories = latents[..., :0]
    if cell := encoder.cell:
        if spec.architecture.memory == "reservoir":
            cell = jax.lax.stop_gradient(cell)
        memories = unroll_rnn(cell, memory, latents, inputs.first)
    latents = jnp.concatenate([latents[times], MEMORY_GAIN * memories[times]], axis=-1)
    for layer in encoder.layers:
        latents = apply_activation(apply_linear(layer, latents))
    return latents, memories


def encode_timestep(
    spec: AgentSpec,
    params: InferenceParams,
    previous: Observations,
    memory: Float[Array, "... memory"],
    timestep: TimeStep,
) -> tuple[Float[Array, "... latent"], Float[Array, "... memory"]]:
    """Return the latent state and memory at `timestep`, after `previous` and `memory`."""
    inputs = jax.tree.map(lambda x: x[None], make_encoder_inputs(spec, params, previous, timestep))
    latents, memories = encode_sequence(spec, params.network.encoder, inputs, memory)
    return latents[0], memories[0]
