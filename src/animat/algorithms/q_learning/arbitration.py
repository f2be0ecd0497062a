"""From the critic's values to the candidate actions, and the arbiter's choice among them."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from animat.algorithms.q_learning.actors import find_actor_actions
from animat.arbiters import ARBITERS, Arbiter, Choice
from animat.specs.agent import AgentSpec


class Candidates(NamedTuple):
    positions: Float[Array, "candidates dimensions"]
    choice: Choice  # whose actions are the candidates
    penalties: Float[Array, "candidates"]


class Decision(NamedTuple):
    position: Float[Array, "dimensions"]
    values: Float[Array, "motives"]  # of the chosen candidate
    proposals: Float[Array, "motives dimensions"]
    active_motive: Int[Array, ""]


def add_caution_values(
    spec: AgentSpec, choice: Choice, caution_values: Float[Array, "cautions points"]
) -> Choice:
    """Append `caution_values` to `choice`. A caution uses the actor of its objective."""
    value_count, actor_count = choice.values.shape[::2]
    columns = np.insert(np.arange(actor_count), value_count, spec.caution_objectives)
    rows = jnp.broadcast_to(caution_values[..., None], (*caution_values.shape, len(columns)))
    values = jnp.concatenate([choice.values[..., columns], rows])
    return choice._replace(values=values, totals=choice.totals[..., columns])


def make_candidates(
    spec: AgentSpec, choice: Choice, values: Array, penalties: Float[Array, "points"]
) -> Candidates:
    """Return the actions to choose among, with `choice` and `penalties` evaluated at them.

    In a factored space these are the best action for the current weights before each actor, each
    actor's action by `values`, each motive's action, and the urgency-weighted mean of the last.
    """
    grid = spec.grid
    if spec.is_enumerated:
        return Candidates(jnp.arange(grid.size)[:, None], choice, penalties)
    greedy = grid.find_best(sum(choice.gains) - penalties[:, None], choice.allowed)
    by_actor, _ = find_actor_actions(spec, values, choice.allowed, choice.scale)
    by_motive = grid.find_best(jnp.diagonal(choice.values, axis1=0, axis2=2), choice.allowed)
    urgencies = choice.weights * choice.scale + 1e-30
    mean = urgencies @ by_motive / urgencies.sum()
    blend = jnp.where(grid.is_continuous, mean, by_motive[urgencies.argmax()])
    positions = jnp.vstack([greedy, by_actor, by_motive, blend])
    weights = grid.compute_weights(positions)
    choice = choice._replace(
        values=weights @ choice.values,
        totals=weights @ choice.totals,
        allowed=jnp.ones(len(positions), bool),
    )
    return Candidates(positions, choice, weights @ penalties)


def choose_candidate(arbiter: Arbiter | Int[Array, ""], candidates: Candidates) -> Decision:
    """Apply `arbiter`, a function or an index into ARBITERS, to `candidates`.

    The active motive is the one whose weighted value is furthest above its mean over them.
    """
    positions, choice, penalties = candidates
    allowed = choice.allowed

    def compute_scores(function: Arbiter, choice: Choice) -> Array:
        return function(choice).reshape(len(allowed), -1).max(axis=1)

    if callable(arbiter):
        scores = compute_scores(arbiter, choice)
    else:
        branches = [partial(compute_scores, function) for function in ARBITERS.values()]
        scores = jax.lax.switch(arbiter, branches, choice)
    # With finite scores, only masked actions have -inf.
    chosen = jnp.where(allowed, jnp.nan_to_num(scores - penalties), -jnp.inf).argmax()
    own = jnp.diagonal(choice.values, axis1=0, axis2=2)
    advantages = choice.weights * (own[chosen] - allowed @ own / allowed.sum())
    return Decision(
        positions[chosen],
        own[chosen],
        positions[jnp.where(allowed[:, None], own, -jnp.inf).argmax(axis=0)],
        jnp.where(choice.weights > 0, advantages, -jnp.inf).argmax(),
    )
