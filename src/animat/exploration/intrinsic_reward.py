"""Intrinsic rewards, from the world model's errors on transitions."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from animat.exploration import ensemble
from animat.motives.signals import Evidence
from animat.networks.outcome_model import OutcomeDistribution, predict_outcomes
from animat.networks.world_model import Network
from animat.specs.agent import AgentSpec

# Floors under the errors' running means, so that the normalized errors of a learned environment
# vanish. The order is mismatch, surprise, progress, disagreement.
MIN_ERROR_SCALES = np.array([0.3, 0.2, 0.01, 0.03], np.float32)
MISMATCH = 0
# Progress is the decrease beyond this fraction of the past error, since a large error fluctuates.
PROGRESS_MARGIN = 0.15
ERROR_SCALE_RATE, PAST_NETWORK_RATE = 0.02, 0.01

type ModelErrors = Float[Array, "steps 4"]


class IntrinsicRewardState(NamedTuple):
    """A field that none of the agent's signals reads is None."""

    error_scales: Float[Array, "4"]
    past_network: Network | None  # a slow average of the weights, from which progress is measured
    ensemble: ensemble.Ensemble | None


class Transitions(NamedTuple):
    before: Float[Array, "steps observation"]
    after: Float[Array, "steps observation"]
    action_weights: Float[Array, "steps points"]  # all zero for padding
    outcomes: Float[Array, "steps outcome"]
    repeats: Float[Array, "steps"]


def init_intrinsic_state(
    spec: AgentSpec, network: Network, rng: np.random.Generator
) -> IntrinsicRewardState:
    """Return the state that the signals of `spec` need beside the untrained `network`."""
    return IntrinsicRewardState(
        np.ones(4, np.float32),  # type: ignore[arg-type]
        network if spec.uses_signal("progress") else None,
        ensemble.init_ensemble(spec, rng) if spec.uses_signal("disagreement") else None,
    )


def compute_model_errors(
    spec: AgentSpec,
    state: IntrinsicRewardState,
    prediction: OutcomeDistribution,
    transitions: Transitions,
    latents: Array,
    past_latents: Array | None,
) -> ModelErrors:
    """Return the mismatch, surprise, progress and disagreement of `prediction` on `transitions`.

    `past_latents` are `latents` as the past network computes them.
    """
    outcomes, action_weights = transitions.outcomes, transitions.action_weights
    mismatch = jnp.sqrt(prediction.compute_squared_error(spec, outcomes))
    surprise = progress = disagreement = jnp.zeros_like(mismatch)
    if spec.uses_signal("surprise"):
        surprise = prediction.compute_surprise(spec, transitions.before, outcomes)
    if state.past_network and past_latents is not None:
        past = predict_outcomes(spec, state.past_network, past_latents, action_weights)
        past_mismatch = jnp.sqrt(past.compute_squared_error(spec, outcomes))
        progress = (1 - PROGRESS_MARGIN) * past_mismatch - mismatch
    if state.ensemble:
        disagreement = ensemble.compute_disagreement(state.ensemble, latents, action_weights)
    return jnp.stack([mismatch, surprise, progress, disagreement], axis=-1)


def compute_intrinsic_rewards(
    spec: AgentSpec, state: IntrinsicRewardState, transitions: Transitions, errors: ModelErrors
) -> Float[Array, "steps curiosities"]:
    """Return each signal's reward for `transitions` with these `errors`, before any count bonus."""
    normalized = (errors / jnp.maximum(state.error_scales, MIN_ERROR_SCALES)).T
    evidence = Evidence._make(
        [transitions.repeats, *normalized, transitions.before, transitions.after]
    )
    rewards = [signal.compute_reward(evidence) for signal in spec.signals]
    return jnp.stack(rewards, axis=-1) if rewards else errors[:, :0]


def update_intrinsic_state(
    state: IntrinsicRewardState,
    network: Network,
    transitions: Transitions,
    latents: Array,
    prediction: OutcomeDistribution,
    errors: ModelErrors,
) -> IntrinsicRewardState:
    """Move the error scales toward `errors`, the past network toward `network`, and train."""
    action_weights = transitions.action_weights
    valid = action_weights.any(axis=1)
    mean_errors = valid @ abs(errors) / valid.sum().clip(1)
    past, members = state.past_network, state.ensemble
    return IntrinsicRewardState(
        optax.incremental_update(mean_errors, state.error_scales, ERROR_SCALE_RATE),
        past and optax.incremental_update(network, past, PAST_NETWORK_RATE),
        members and ensemble.update_ensemble(members, latents, action_weights, prediction.mean),
    )
