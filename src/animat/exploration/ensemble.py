"""Small forward models whose disagreement measures epistemic uncertainty (Pathak et al. 2019)."""

from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Float

from animat.networks.layers import apply_linear, init_linear
from animat.networks.world_model import Transition, init_transition
from animat.specs.agent import AgentSpec

MEMBER_COUNT = 4
HIDDEN_SIZE = 32
OPTIMIZER = optax.rmsprop(1e-3)


class Members(NamedTuple):
    """Each array has the members on its first axis."""

    hidden: Transition
    output: eqx.nn.Linear

    def predict_outcomes(
        self, latents: Array, action_weights: Array
    ) -> Float[Array, "members steps outcome"]:
        """Return each member's mean outcome for the actions `action_weights` at `latents`."""

        def predict_one(member: Members) -> Array:
            hidden = member.hidden.predict_next_latent(latents, action_weights)
            return apply_linear(member.output, hidden)

        return jax.vmap(predict_one)(self)


class Ensemble(NamedTuple):
    members: Members
    optimizer_state: optax.OptState


def init_ensemble(spec: AgentSpec, rng: np.random.Generator) -> Ensemble:
    """Return an untrained ensemble for `spec`."""
    sizes = HIDDEN_SIZE, spec.features.size + len(spec.objectives)
    each = [
        Members(init_transition(spec, rng, HIDDEN_SIZE), init_linear(rng, sizes, HIDDEN_SIZE))
        for _ in range(MEMBER_COUNT)
    ]
    members = jax.tree.map(lambda *leaves: np.stack(leaves), *each)
    return Ensemble(members, jax.jit(OPTIMIZER.init)(members))


def compute_disagreement(ensemble: Ensemble, latents: Array, action_weights: Array) -> Array:
    """Return the standard deviation of the members' predictions at each of `latents`."""
    predictions = ensemble.members.predict_outcomes(latents, action_weights)
    return predictions.var(axis=0).mean(axis=-1) ** 0.5


def update_ensemble(
    ensemble: Ensemble, latents: Array, action_weights: Array, mean_outcomes: Array
) -> Ensemble:
    """Take one step on the squared error from `mean_outcomes`; noisy ones would add variance."""

    def compute_loss(members: Members) -> Array:
        errors = members.predict_outcomes(latents, action_weights) - mean_outcomes
        return (action_weights.sum(axis=1) @ errors**2).sum()

    gradients = jax.grad(compute_loss)(ensemble.members)
    updates, optimizer_state = OPTIMIZER.update(gradients, ensemble.optimizer_state)
    return Ensemble(optax.apply_updates(ensemble.members, updates), optimizer_state)
