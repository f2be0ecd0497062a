"""From replayed sequences to a training batch, with the targets of the value head."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.algorithms.q_learning import critic
from animat.algorithms.q_learning.actors import find_actor_actions
from animat.algorithms.q_learning.caution import compute_risk_targets
from animat.algorithms.q_learning.critic import CriticOutputs
from animat.algorithms.targets import compute_lambda_returns, compute_masked_mean
from animat.data.replay import SequenceBatch
from animat.exploration.intrinsic_reward import Transitions
from animat.motives.signals import ActionCounts
from animat.networks.linear_head import apply_head
from animat.networks.outcome_model import compute_outcomes
from animat.networks.world_model import (
    Encoder,
    EncoderInputs,
    InferenceParams,
    encode_sequence,
    make_encoder_inputs,
)
from animat.specs.agent import AgentSpec
from animat.timestep import TimeStep

# Added to the mean expected error, so that all samples have weight 1 when the errors are small.
ERROR_FLOOR = 0.2
# Subtracted from a count-based curiosity's target if a step changes only entries that are noise.
NOISE_PENALTY = 0.1
# Subtracted if a step has this count and this expected error, as where noise is local to a region.
UNLEARNABLE_PENALTY, UNLEARNABLE_COUNT, UNLEARNABLE_ERROR = 0.02, 16, 0.6


class Targets(NamedTuple):
    values: Float[Array, "steps motives actors"]
    undiscounted_values: Float[Array, "steps objectives actors"]
    auxiliary_values: Float[Array, "steps objectives linear_actors"]
    risks: Float[Array, "steps cautions atoms"]


class TrainingBatch(NamedTuple):
    inputs: EncoderInputs  # of the sequences, with the burn-in
    memory: Float[Array, "sequences memory"]  # before them
    transitions: Transitions
    targets: Targets
    sample_weights: Float[Array, "steps"]

    def compute_latents(self, spec: AgentSpec, encoder: Encoder) -> Float[Array, "steps latent"]:
        """Return `encoder`'s latent state at the start of each transition."""
        inputs = jax.tree.map(lambda part: part[:-1], self.inputs)
        times = slice(-spec.sequence_length, None)
        return _flatten_time(encode_sequence(spec, encoder, inputs, self.memory, times)[0])


def make_training_batch(
    spec: AgentSpec, params: InferenceParams, counts: Array, sequences: SequenceBatch
) -> TrainingBatch:
    """Compute the targets of `sequences` from the target network `params` and replay's `counts`."""
    rows, length, unpack = sequences.rows, spec.sequence_length, spec.layout.unpack
    statistics, offset = params.observations, int(spec.memory_size > 0)
    previous = unpack(rows[: len(rows) - offset]).observation
    inputs = make_encoder_inputs(spec, params, previous, unpack(rows[offset:]))
    times = slice(-length - 1, None)
    latents, _ = encode_sequence(spec, params.network.encoder, inputs, sequences.memory, times)
    outputs = apply_head(params.network.value_head, _flatten_time(latents))
    outputs = outputs.reshape(*latents.shape[:2], *outputs.shape[1:])

    before, after = unpack(rows[-length - 1 : -1]).observation, unpack(rows[-length:])
    actions = (
        spec.compute_action_weights(after, statistics.action_scale) * sequences.valid[..., None]
    )
    expected_errors = CriticOutputs.from_vector(spec, outputs[:-1]).expected_error[..., 0]
    expected_errors = (expected_errors * actions).sum(axis=-1)
    weights = _compute_sample_weights(expected_errors, sequences.valid)
    counts = counts[statistics.hash_states(spec.features, unpack(rows[times]).observation)]
    has_random_starts = jnp.full(weights.shape, statistics.has_random_starts)
    targets = jax.vmap(partial(compute_targets, spec, params), 1, 1)(
        after,
        CriticOutputs.from_vector(spec, outputs[1:]),
        ActionCounts(counts[1:], jnp.zeros_like(counts[1:]), has_random_starts),
        weights * sequences.valid,
    )
    if spec.repeat_penalty_indices:
        changed = before != after.observation
        is_noise = changed.any(axis=-1) & ~(changed & ~statistics.is_noise).any(axis=-1)
        is_frequent = (counts[:-1] * actions).sum(axis=-1) >= UNLEARNABLE_COUNT
        is_unlearnable = is_frequent & (expected_errors > UNLEARNABLE_ERROR)
        penalties = jnp.where(is_noise, NOISE_PENALTY, UNLEARNABLE_PENALTY * is_unlearnable)
        values = targets.values.at[:, :, spec.repeat_penalty_indices]
        targets = targets._replace(values=values.add(-penalties[..., None, None]))
    outcomes = compute_outcomes(spec, params, before, after)
    transitions = Transitions(before, after.observation, actions, outcomes, sequences.repeats)
    flat = jax.tree.map(_flatten_time, (transitions, targets, weights))
    return TrainingBatch(inputs, sequences.memory, *flat)


def compute_targets(
    spec: AgentSpec,
    params: InferenceParams,
    timesteps: TimeStep,
    outputs: CriticOutputs,
    counts: ActionCounts,
    sample_weights: Float[Array, "time"],
) -> Targets:
    """Return each actor's Q(lambda) targets along one sequence.

    `timesteps`, `outputs` and `counts` are those at the end of each step. `sample_weights` scale
    the trace through each step, and are 0 for padding.
    """
    hyperparameters, grid = params.hyperparameters, spec.grid
    objectives, curiosities = len(spec.objectives), len(spec.curiosities)
    scale, (low, high) = params.returns.compute_scale(spec), params.returns.compute_bounds(spec)
    positions = grid.to_positions(timesteps.action, params.observations.action_scale)
    next_positions = jnp.roll(positions, -1, axis=0)[:, None]

    def bootstrap_values(policy_values: Array, values: Array, mask: Array) -> tuple[Array, Array]:
        greedy, continuations = find_actor_actions(spec, policy_values, mask, scale)
        if not spec.is_enumerated:
            return greedy, grid.interpolate_values(values, greedy)
        is_own = continuations == np.arange(len(continuations))
        return jnp.where(is_own[:, None], greedy, -1), values[:, greedy[:, 0], continuations]

    def compute_returns(
        policy_values: Array, values: Array, rewards: Array, discounts: Array, traced: np.ndarray
    ) -> Array:
        """Return the targets of `values`, for actors that are greedy in `policy_values`."""
        masks = grid.expand_mask(timesteps.allowed)
        greedy, next_values = jax.vmap(bootstrap_values)(policy_values, values, masks)
        next_values = next_values.clip(low[: len(traced), None], high[: len(traced), None])
        # The trace decays with the distance, in grid points, from the actor's own next action.
        similarity = jnp.maximum(1 - abs(greedy - next_positions), 0).mean(axis=-1)
        on_policy = similarity * jnp.roll(sample_weights, -1)[:, None]
        traces = hyperparameters.trace * traced[:, None] * on_policy[:, None]
        return compute_lambda_returns(rewards[..., None], discounts[..., None], next_values, traces)

    values, undiscounted = jax.vmap(partial(critic.compute_q_values, spec))(outputs, counts)
    rewards, sizes = timesteps.reward[:, spec.reward_indices], [objectives, curiosities, objectives]
    gammas = jnp.stack([hyperparameters.gamma, hyperparameters.curiosity_gamma, 1.0])
    returns = compute_returns(
        values,
        jnp.concatenate([values, undiscounted], axis=1),
        jnp.concatenate([rewards, jnp.zeros((len(rewards), curiosities)), rewards], axis=1),
        ~hyperparameters.is_value_terminal(timesteps)[:, None] * gammas[np.repeat(range(3), sizes)],
        # A curiosity's learned value excludes the current step, so its targets have no trace.
        np.repeat([1.0, 0.0, 1.0], sizes),
    )
    auxiliary, risks = outputs.auxiliary_values[:, 0], outputs.risks[:, 0]
    if spec.has_auxiliary_values:
        auxiliary = compute_returns(
            jax.vmap(partial(critic.compute_auxiliary_q_values, spec, params))(outputs, values),
            outputs.auxiliary_values.swapaxes(1, 2),
            rewards,
            ~timesteps.terminal[:, None] * hyperparameters.hasty_gamma,
            np.ones(objectives),
        )
    if spec.cautions:
        risks = jax.vmap(partial(compute_risk_targets, spec, params))(timesteps, outputs.risks)
    return Targets(returns[:, : spec.value_count], returns[:, spec.value_count :], auxiliary, risks)


def _compute_sample_weights(expected_errors: Array, valid: Bool[Array, "*steps"]) -> Array:
    """Weigh each step inversely to the variance that the model expects of it, up to 1.

    The weight does not depend on the step's outcome, so the values stay unbiased.
    """
    typical = compute_masked_mean(expected_errors.clip(0), valid) + ERROR_FLOOR
    return (typical / jnp.maximum(expected_errors, typical)) ** 2


def _flatten_time(sequences: Any) -> Array:
    return sequences.reshape(sequences.shape[0] * sequences.shape[1], *sequences.shape[2:])
