"""The epsilon-greedy policy of the vector critic."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.algorithms.q_learning import arbitration, caution, critic
from animat.algorithms.q_learning.critic import CriticOutputs
from animat.arbiters import Arbiter, Choice
from animat.exploration import history
from animat.hashing import sample_uniform
from animat.motives.signals import ActionCounts
from animat.networks.linear_head import apply_head
from animat.networks.world_model import InferenceParams
from animat.policies import urgency_state
from animat.policies.config import unpack_config
from animat.policies.diagnostics import DecisionDiagnostics
from animat.policies.progress import EpisodeProgress, init_progress, update_progress
from animat.protocols import Key, Params, Policy
from animat.specs.agent import AgentSpec
from animat.timestep import Layout, TimeStep

# The repeat penalty is proportional to n / (n + this), after n tries of an action in a state.
REPEAT_HALF_COUNT = 4
# It ends after this many steps, because a long episode must revisit states to reach new ones.
REPEAT_PENALTY_STEPS = 1000
# In a factored space a random action is held for this many steps, as one alone has little effect.
RANDOM_ACTION_REPEAT = 4


class QPolicyState(NamedTuple):
    recurrent: history.RecurrentState
    progress: EpisodeProgress
    urgencies: urgency_state.UrgencyState | None
    thresholds: Float[Array, "cautions"] | None


@dataclass(frozen=True)
class QPolicy(Policy):
    """Its extras are the first curiosity's value and expected reward, and then replay's."""

    spec: AgentSpec
    custom_arbiter: Arbiter | None = None

    @property
    def layout(self) -> Layout:
        return self.spec.layout

    def init_state(self) -> QPolicyState:
        spec = self.spec
        thresholds: Any = np.zeros(len(spec.cautions), np.float32) if spec.cautions else None
        urgencies = urgency_state.init_urgency_state(spec)
        return QPolicyState(
            history.init_recurrent_state(spec), init_progress(spec), urgencies, thresholds
        )

    def select_action(
        self, params: Params, state: QPolicyState, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[QPolicyState, Array]:
        spec, grid, config = self.spec, self.spec.grid, unpack_config(self.spec, preference)
        inference: InferenceParams = params.inference
        hyperparameters, scale = inference.hyperparameters, inference.returns.compute_scale(spec)
        recurrent, latent = history.update_recurrent_state(
            spec, inference, state.recurrent, timestep
        )
        progress = update_progress(
            spec, state.progress, timestep, hyperparameters.gamma, config.horizon
        )
        urgencies, (reported, weighted) = self._update_urgencies(inference, state, timestep, config)

        outputs = CriticOutputs.from_vector(spec, apply_head(inference.network.value_head, latent))
        counts = history.count_actions(spec, inference, params.counts, recurrent.history)
        q_values, undiscounted_values = critic.compute_q_values(spec, outputs, counts)
        values, mask = q_values, grid.expand_mask(timestep.allowed)
        if spec.has_auxiliary_values:
            auxiliary = critic.compute_auxiliary_q_values(spec, inference, outputs, q_values)
            columns = np.arange(q_values.shape[-1]) % auxiliary.shape[-1]
            values = jnp.where(config.use_auxiliary_values, auxiliary[..., columns], q_values)
        choice = Choice(
            values=values,
            totals=undiscounted_values,
            allowed=mask,
            weights=config.weights + weighted / scale,
            scale=scale,
            aspiration=config.aspiration,
            floors=config.floors,
            discounted=progress.returns[0],
            undiscounted=progress.returns[1],
            discount=hyperparameters.gamma ** progress.step_index.astype(jnp.float32),
            ranks=config.ranks,
            tier_slack=hyperparameters.tier_slack,
        )
        if (thresholds := state.thresholds) is not None:
            goal = thresholds, config.target_returns, progress.step_index == 0
            thresholds = caution.update_thresholds(spec, inference, outputs.risks, timestep, *goal)
            cautious = caution.compute_caution_values(
                spec, inference, outputs.risks, thresholds, mask
            )
            choice = arbitration.add_caution_values(spec, choice, cautious)

        penalties = config.repeat_penalty * self._compute_repeat_penalties(progress, counts, scale)
        candidates = arbitration.make_candidates(spec, choice, values, penalties)
        decision = arbitration.choose_candidate(self.custom_arbiter or config.arbiter, candidates)
        samples = self._sample_exploration(key)
        position = grid.apply_epsilon_greedy(decision.position, mask, samples, config.epsilon)

        rewards = critic.predict_intrinsic_rewards(spec, outputs, counts)
        rewards = (rewards @ grid.compute_weights(position)).clip(0, 1)
        if urgencies is not None:
            urgencies = urgencies._replace(
                active_motive=decision.active_motive, intrinsic_rewards=rewards
            )
        # The reported values are at `gamma`, even if the auxiliary ones made the decision.
        own = grid.compute_weights(decision.position) @ jnp.diagonal(q_values, axis1=0, axis2=2)
        action_scale = inference.observations.action_scale
        diagnostics = DecisionDiagnostics(
            reported + config.weights * scale,
            jnp.append(own, decision.values[spec.value_count :]),
            grid.to_actions(decision.proposals, action_scale).ravel(),
            decision.active_motive,
        )
        curiosity = [own[len(spec.objectives)], rewards[0]] if spec.curiosities else [0.0, 0.0]
        extras = *curiosity, history.make_replay_extras(spec, recurrent)
        output = jnp.hstack(
            [grid.to_actions(position, action_scale), *extras, *diagnostics], dtype=jnp.float32
        )
        return QPolicyState(recurrent, progress, urgencies, thresholds), output

    def _update_urgencies(
        self, params: InferenceParams, state: QPolicyState, timestep: TimeStep, config: Any
    ) -> tuple[urgency_state.UrgencyState | None, tuple[Array, Array]]:
        """Return the urgencies' state, and their values as reported and for the arbiter."""
        spec, urgencies = self.spec, state.urgencies
        reported = weighted = config.urgencies
        if urgencies is not None:
            scale, persistence = params.returns.reward_scale, params.hyperparameters.persistence
            urgencies = urgency_state.update_urgency_state(spec, urgencies, timestep, scale)
            factors = urgency_state.compute_urgency_factors(
                spec, urgencies, timestep.observation, persistence
            )
            reported, weighted = config.urgencies * jnp.where(
                config.use_dynamic_urgencies, factors, 1
            )
        weighted += caution.compute_target_urgencies(spec, config.target_returns)
        return urgencies, (reported, weighted)

    def _compute_repeat_penalties(
        self, progress: EpisodeProgress, counts: ActionCounts, scale: Array
    ) -> Float[Array, "points"]:
        if not (indices := self.spec.repeat_penalty_indices):
            return jnp.zeros(self.spec.grid.size)
        saturation = counts.episode_counts / (counts.episode_counts + REPEAT_HALF_COUNT)
        return (progress.step_index < REPEAT_PENALTY_STEPS) * saturation / scale[indices[0]]

    def _sample_exploration(self, key: Key) -> Float[Array, "dimensions"]:
        count = self.spec.grid.dimension_count
        period = key[1] // (1 if self.spec.is_enumerated else RANDOM_ACTION_REPEAT)
        return sample_uniform(key[0], period * count + np.arange(count, dtype=np.uint32))
