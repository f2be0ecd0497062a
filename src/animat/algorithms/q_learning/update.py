"""One update of the encoder, the critic and the world model, on one training batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from animat.algorithms.q_learning.batch import Targets, TrainingBatch
from animat.algorithms.q_learning.critic import CriticOutputs, get_value_head_size
from animat.algorithms.targets import compute_masked_mean
from animat.exploration import intrinsic_reward
from animat.exploration.intrinsic_reward import MISMATCH, IntrinsicRewardState
from animat.networks.linear_head import Square, apply_head_to_actions, update_head
from animat.networks.outcome_model import OutcomeDistribution
from animat.networks.world_model import Encoder, InferenceParams, Network
from animat.specs.agent import AgentSpec

ENCODER_OPTIMIZER = optax.scale_by_rms(0.99, eps=1e-20)
# To first order, an encoder step removes at most this fraction of the loss (Polyak's step size).
# The encoder then stops changing once the heads fit, and they can converge.
MAX_LOSS_REDUCTION = 0.3
# The expected error, boredom and risks learn at this fraction of the rate, to average rare
# outcomes.
PREDICTION_RATE_FACTOR = 0.25
# Curiosity's values are non-stationary, and at full weight they mask a sparse reward's gradient.
CURIOSITY_LOSS_WEIGHT = 0.1
MOMENT_RATE = 0.02


class SecondMoments(NamedTuple):
    """Of the inputs of the two linear heads; or their inverses."""

    latent: Square
    next_latent: Square


class OnlineState(NamedTuple):
    """The online network, with the state of its optimizers."""

    network: Network
    optimizer_state: optax.ScaleByRmsState
    moments: SecondMoments
    intrinsic: IntrinsicRewardState


def update_parameters(
    spec: AgentSpec,
    params: InferenceParams,
    state: OnlineState,
    inverse_moments: SecondMoments,
    batch: TrainingBatch,
) -> OnlineState:
    """Update `state` on `batch`: the encoder by RMSprop, and the linear heads by LMS-Newton.

    The encoder's loss is sum(((target - Q) / scale)^2) + model_loss * |outcome - prediction|^2.
    `params` give the scales and the hyperparameters.
    """
    hyperparameters, network, transitions = params.hyperparameters, state.network, batch.transitions
    actions, outcomes = transitions.action_weights, transitions.outcomes
    valid = actions.any(axis=1)
    columns, targets, scale, loss_weights = _select_encoder_targets(spec, params, batch.targets)

    def compute_loss(encoder: Encoder) -> tuple[Array, tuple]:
        latents = batch.compute_latents(spec, encoder)
        next_latents = encoder.transition.predict_next_latent(latents, actions)
        prediction = OutcomeDistribution.from_next_latents(spec, network.outcome_head, next_latents)
        values = apply_head_to_actions(network.value_head[..., columns], latents, actions)
        loss = ((targets - values) / scale) ** 2 @ loss_weights
        loss += hyperparameters.model_loss * prediction.compute_squared_error(spec, outcomes)
        return compute_masked_mean(loss, valid), (latents, next_latents, prediction)

    (loss, forward), gradients = jax.value_and_grad(compute_loss, has_aux=True)(network.encoder)
    latents, next_latents, prediction = forward
    direction, optimizer_state = ENCODER_OPTIMIZER.update(gradients, state.optimizer_state)
    polyak_rate = MAX_LOSS_REDUCTION * loss / (optax.tree.vdot(gradients, direction) + 1e-30)
    encoder_rate = jnp.minimum(hyperparameters.state_rate, polyak_rate)

    past = state.intrinsic.past_network
    past_latents = batch.compute_latents(spec, past.encoder) if past else None
    model_errors = intrinsic_reward.compute_model_errors(
        spec, state.intrinsic, prediction, transitions, latents, past_latents
    )
    rewards = intrinsic_reward.compute_intrinsic_rewards(
        spec, state.intrinsic, transitions, model_errors
    )
    outputs = CriticOutputs.from_vector(
        spec, apply_head_to_actions(network.value_head, latents, actions)
    )
    value_errors = _compute_head_errors(batch, outputs, model_errors[:, MISMATCH], rewards)
    outcome_errors = prediction.compute_head_errors(spec, outcomes)
    rate, weights = hyperparameters.readout_rate, valid[:, None].astype(jnp.float32)
    network = Network(
        optax.tree.add_scale(network.encoder, -encoder_rate, direction),
        update_head(
            network.value_head,
            latents,
            actions,
            value_errors,
            inverse_moments.latent,
            rate,
            spec.grid.dimension_count,
        ),
        update_head(
            network.outcome_head,
            next_latents,
            weights,
            outcome_errors,
            inverse_moments.next_latent,
            rate,
        ),
    )
    inputs = latents * weights, next_latents * weights
    moments = SecondMoments._make(x.T @ x / valid.sum().clip(1) for x in inputs)
    return OnlineState(
        network,
        optimizer_state,
        optax.incremental_update(moments, state.moments, MOMENT_RATE),
        intrinsic_reward.update_intrinsic_state(
            state.intrinsic, network, transitions, latents, prediction, model_errors
        ),
    )


def _compute_head_errors(
    batch: TrainingBatch, outputs: CriticOutputs, mismatch: Array, intrinsic_rewards: Array
) -> Array:
    targets, weights = batch.targets, batch.sample_weights[:, None, None]
    return CriticOutputs(
        weights * (targets.values - outputs.values),
        weights * (targets.undiscounted_values - outputs.undiscounted_values),
        PREDICTION_RATE_FACTOR * (mismatch[:, None] - outputs.expected_error),
        PREDICTION_RATE_FACTOR * (1 - intrinsic_rewards - outputs.boredom),
        PREDICTION_RATE_FACTOR * weights * (targets.risks - outputs.risks),
        weights * (targets.auxiliary_values - outputs.auxiliary_values),
    ).to_vector()


def _select_encoder_targets(
    spec: AgentSpec, params: InferenceParams, targets: Targets
) -> tuple[np.ndarray, Array, Array, Array]:
    """Return the head's columns that train the encoder, and their targets, scales and weights.

    These are the motives' own actors' columns, because the other targets are non-stationary.
    """
    objectives = len(spec.objectives)
    is_selected = np.eye(spec.value_count, dtype=bool)
    is_selected[:objectives, :objectives] = True
    motives, actors = np.nonzero(is_selected)
    columns = motives * targets.values.shape[-1] + actors
    values = targets.values[:, motives, actors]
    scale = params.returns.compute_scale(spec)[:objectives]
    scale = jnp.append(scale, jnp.ones(len(spec.curiosities)))[motives]
    weights = jnp.where(motives < objectives, 1 / max(objectives, 1), CURIOSITY_LOSS_WEIGHT)
    if not spec.has_auxiliary_values:
        return columns, values, scale, weights
    auxiliary, gamma = targets.auxiliary_values, params.hyperparameters.hasty_gamma
    motives, actors = motives[: objectives**2], actors[: objectives**2]
    start = get_value_head_size(spec) - auxiliary[0].size
    return (
        np.append(columns, start + motives * auxiliary.shape[-1] + actors),
        jnp.hstack([values, auxiliary[:, motives, actors]]),
        jnp.append(scale, params.returns.compute_auxiliary_scale(gamma)[motives]),
        jnp.append(weights, (gamma > 0) * weights[: objectives**2]),
    )
