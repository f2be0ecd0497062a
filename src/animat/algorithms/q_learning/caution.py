"""Caution: maximizing a low percentile of the whole discounted return.

Percentiles are not additive over steps. For a grid of thresholds z (the atoms), the critic learns
the least probability that the remaining return is below z (Wu & Lin 1999):

    risk(s, a, z) = E[min over a' of risk(s', a', (z - r) / gamma)]

An episode starts with the highest threshold whose risk is within the percentile, and then minimizes
the risk of missing what remains of it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.data.return_statistics import DISCOUNTED
from animat.networks.world_model import InferenceParams
from animat.specs.agent import AgentSpec
from animat.timestep import TimeStep

ATOM_COUNT = 64
# The urgency that a caution gains when the preference states its target return.
TARGET_URGENCY = 3.0

type Risks = Float[Array, "points cautions atoms"]
type Thresholds = Float[Array, "cautions"]


def compute_atoms(spec: AgentSpec, params: InferenceParams) -> Float[Array, "cautions atoms"]:
    """Return thresholds from just under the lowest return in `params` to just over the highest."""
    extent = params.returns.compute_scale(spec)[spec.caution_objectives, None]
    fractions = (np.arange(ATOM_COUNT) - 0.5) / (ATOM_COUNT - 2)
    return extent * fractions - params.returns.losses[DISCOUNTED][spec.caution_objectives, None]


def compute_risk_targets(
    spec: AgentSpec, params: InferenceParams, timestep: TimeStep, risks: Risks
) -> Float[Array, "cautions atoms"]:
    """Return the targets of the step into `timestep`, from the `risks` there."""
    atoms, hyperparameters = compute_atoms(spec, params), params.hyperparameters
    remaining = (atoms - _get_rewards(spec, timestep)[:, None]) / hyperparameters.gamma
    bootstrap = jax.vmap(_interpolate_risks)(
        remaining, atoms, _minimize_risks(spec, risks, timestep)
    )
    return jnp.where(hyperparameters.is_value_terminal(timestep), remaining > 0, bootstrap)


def update_thresholds(
    spec: AgentSpec,
    params: InferenceParams,
    risks: Risks,
    timestep: TimeStep,
    thresholds: Thresholds,
    target_returns: Thresholds,
    restarts: Bool[Array, ""],
) -> Thresholds:
    """Subtract `timestep`'s reward from `thresholds`, the returns that remain to be collected.

    If `restarts`, they begin at the finite `target_returns`. Any other, and one that has left the
    atoms' range, becomes the highest whose entry of `risks` is within the percentile.
    """
    atoms = compute_atoms(spec, params)
    is_tolerated = _minimize_risks(spec, risks, timestep)[:, 1:] <= spec.risk_tolerances[:, None]
    highest = atoms[np.arange(len(atoms)), jnp.cumprod(is_tolerated, axis=1).sum(axis=1)]
    thresholds = (thresholds - _get_rewards(spec, timestep)) / params.hyperparameters.gamma
    is_decided = (thresholds < atoms[:, 0]) | (thresholds > atoms[:, -1])
    initial = jnp.where(jnp.isfinite(target_returns), target_returns, highest)
    return jnp.where(restarts, initial, jnp.where(is_decided, highest, thresholds))


def compute_target_urgencies(spec: AgentSpec, target_returns: Array) -> Float[Array, "motives"]:
    """Return the urgency that the finite `target_returns` add to each motive."""
    return jnp.pad(TARGET_URGENCY * jnp.isfinite(target_returns), (spec.value_count, 0))


def compute_caution_values(
    spec: AgentSpec, params: InferenceParams, risks: Risks, thresholds: Thresholds, mask: Array
) -> Float[Array, "cautions points"]:
    """Return `thresholds` less a penalty on each action's risk above the least that `mask` allows.

    An excess as large as the percentile costs the objective's whole range of returns.
    """
    interpolate = jax.vmap(jax.vmap(_interpolate_risks), (None, None, 0), 1)
    risk = interpolate(thresholds, compute_atoms(spec, params), risks)
    excess = risk - jnp.where(mask, risk, jnp.inf).min(axis=1, keepdims=True)
    penalty = params.returns.compute_scale(spec)[spec.caution_objectives] / spec.risk_tolerances
    return thresholds[:, None] - penalty[:, None] * excess


def _get_rewards(spec: AgentSpec, timestep: TimeStep) -> Float[Array, "cautions"]:
    return timestep.reward[spec.reward_indices[spec.caution_objectives]]


def _minimize_risks(
    spec: AgentSpec, risks: Risks, timestep: TimeStep
) -> Float[Array, "cautions atoms"]:
    columns = risks.reshape(len(risks), -1)
    best = spec.grid.find_best(-columns, spec.grid.expand_mask(timestep.allowed))
    return spec.grid.interpolate_values(columns[None], best).reshape(risks.shape[1:]).clip(0, 1)


def _interpolate_risks(thresholds: Array, atoms: Array, risks: Array) -> Array:
    position = (thresholds - atoms[0]) / (atoms[1] - atoms[0])
    padded = jnp.concatenate([jnp.zeros(1), risks, jnp.ones(1)])
    return jax.scipy.ndimage.map_coordinates(padded, [position + 1], order=1, mode="nearest")
