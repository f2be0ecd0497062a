"""The world model's distribution over the outcome of a step.

An outcome is the change of the features, followed by the rewards divided by their scale. A category
has probabilities, and every other entry a normal distribution.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.networks.world_model import InferenceParams, Network
from animat.specs.agent import AgentSpec
from animat.specs.features import Observations
from animat.timestep import TimeStep

MIN_PROBABILITY = 1e-4
LOG_VARIANCE_RANGE = (-12.0, 6.0)
# One squared error counts as at most this many variances, which bounds the step of a small
# variance.
MAX_VARIANCE_RATIO = 20
# Continuous outcomes this close count as one event, which turns a density into a probability.
RESOLUTION = 0.1

type Outcomes = Float[Array, "... outcome"]


class OutcomeDistribution(NamedTuple):
    mean: Outcomes
    log_variance: Float[Array, "... continuous+objectives"]

    @classmethod
    def from_next_latents(cls, spec: AgentSpec, head: Array, latents: Array) -> OutcomeDistribution:
        """Apply the outcome `head` to the transition layer's `latents`."""
        size = spec.features.size + len(spec.objectives)
        return cls(latents @ head[0, :, :size], latents @ head[0, :, size:])

    @property
    def variance(self) -> Float[Array, "... continuous+objectives"]:
        return jnp.exp(self.log_variance.clip(*LOG_VARIANCE_RANGE))

    def compute_squared_error(self, spec: AgentSpec, outcomes: Outcomes) -> Array:
        """Return the error on `outcomes`, in which the observation weighs as much as one reward."""
        weights = np.ones(outcomes.shape[-1], np.float32)
        weights[: spec.features.size] /= spec.observations.size
        return ((outcomes - self.mean) ** 2 * weights).sum(axis=-1)

    def compute_head_errors(self, spec: AgentSpec, outcomes: Outcomes) -> Array:
        """Return e = outcomes - mean, and the Fisher scoring step e^2 / variance - 1."""
        errors = outcomes - self.mean
        ratios = errors[..., spec.features.one_hot_size :] ** 2 / self.variance
        excess = self.log_variance - self.log_variance.clip(*LOG_VARIANCE_RANGE)
        return jnp.concatenate([errors, ratios.clip(max=MAX_VARIANCE_RATIO) - 1 - excess], axis=-1)

    def compute_probabilities(self, spec: AgentSpec, before: Observations) -> Array:
        """Return the probability of each one-hot feature after the observation `before`."""
        layout = spec.features
        weights = layout.encode_one_hot(before) + self.mean[..., : layout.one_hot_size]
        weights = weights.clip(MIN_PROBABILITY, 1)
        return weights / layout.sum_by_entry(weights)[..., layout.one_hot_entries]

    def compute_surprise(self, spec: AgentSpec, before: Observations, outcomes: Outcomes) -> Array:
        """Return -log p(`outcomes`) after `before`, in nats (Palm & Schwenker 2019)."""
        split = spec.features.one_hot_size
        observed = spec.features.encode_one_hot(before) + outcomes[..., :split]
        categorical = -observed * jnp.log(self.compute_probabilities(spec, before))
        variance, errors = self.variance + RESOLUTION**2, (outcomes - self.mean)[..., split:]
        continuous = (errors**2 / variance + jnp.log(variance / RESOLUTION**2)) / 2
        return categorical.sum(axis=-1) + continuous.sum(axis=-1)


class StepPrediction(NamedTuple):
    """The distribution of one step's outcome, in the environment's units."""

    changes: Float[Array, "2 observation"]  # the mean and deviation of each continuous entry's
    rewards: Float[Array, "2 objectives"]  # the mean and deviation
    probabilities: Float[Array, "one_hot"]
    expected_error: Float[Array, ""]


def get_outcome_head_size(spec: AgentSpec) -> int:
    """Return the number of means and variances that `spec`'s outcome head predicts."""
    return spec.features.size + len(spec.features.continuous_entries) + 2 * len(spec.objectives)


def predict_outcomes(
    spec: AgentSpec, network: Network, latents: Array, action_weights: Array
) -> OutcomeDistribution:
    """Return `network`'s prediction for the actions `action_weights` at `latents`."""
    next_latents = network.encoder.transition.predict_next_latent(latents, action_weights)
    return OutcomeDistribution.from_next_latents(spec, network.outcome_head, next_latents)


def compute_outcomes(
    spec: AgentSpec, params: InferenceParams, before: Observations, after: TimeStep
) -> Outcomes:
    """Return the outcomes of the steps from `before` to `after`."""
    changes = params.observations.normalize_changes(spec.features, before, after.observation)
    rewards = after.reward[..., spec.reward_indices] / params.returns.reward_scale
    return jnp.concatenate([changes, rewards], axis=-1)


def denormalize_prediction(
    spec: AgentSpec,
    params: InferenceParams,
    distribution: OutcomeDistribution,
    before: Observations,
    expected_error: Array,
) -> StepPrediction:
    """Convert the `distribution` of the step after `before` to the environment's units."""
    layout = spec.features
    normal = jnp.stack([distribution.mean[layout.one_hot_size :], jnp.sqrt(distribution.variance)])
    changes, rewards = jnp.split(normal, [len(layout.continuous_entries)], axis=1)
    changes = layout.sum_by_entry(jnp.pad(changes, ((0, 0), (layout.one_hot_size, 0))))
    return StepPrediction(
        changes * params.observations.compute_change_scale(layout),
        rewards * params.returns.reward_scale,
        distribution.compute_probabilities(spec, before),
        expected_error,
    )
