"""Curiosity signals: intrinsic rewards in [0, 1], from visit counts or world-model errors."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from animat.motives.mismatch import near_miss

# The novelty reward of a step that reaches a state already visited in this episode.
REVISIT_REWARD = 0.1
# The peak of "near-miss", as a fraction of the typical mismatch. At 1, any behaviour that the agent
# repeats would become maximally rewarded.
IDEAL_MISMATCH = 0.25


class Evidence(NamedTuple):
    """A signal's input for one transition. The four model errors are relative to typical values."""

    repeats: Float[Array, "..."]  # earlier visits to the next state in this episode
    mismatch: Float[Array, "..."]
    surprise: Float[Array, "..."]
    progress: Float[Array, "..."]
    disagreement: Float[Array, "..."]
    before: Float[Array, "... observation"]  # the flattened observation
    after: Float[Array, "... observation"]  # the flattened next observation


class ActionCounts(NamedTuple):
    """How often each action was taken in states with the current state's hash."""

    lifetime_counts: Int[Array, "... actions"]  # over the replay buffer
    episode_counts: Int[Array, "... actions"]  # in this episode; 0 for replayed transitions
    random_starts: Bool[Array, "..."]  # whether the initial state differs between episodes


def _compute_constant_bonus(counts: ActionCounts) -> Array:
    return jnp.ones(counts.lifetime_counts.shape)


class Signal(NamedTuple):
    """An intrinsic reward: a transition reward, which the critic predicts, times a count bonus."""

    compute_reward: Callable[[Evidence], Float[Array, "..."]]
    compute_count_bonus: Callable[[ActionCounts], Array] = _compute_constant_bonus
    penalizes_repeats: bool = False  # whether repeating an action in a state is penalised
    count_based: bool = False  # whether it uses only counts, and no model errors


def _squash_error(error: Array) -> Array:
    return error / (abs(error) + 4)


def _compute_lifetime_bonus(counts: ActionCounts) -> Array:
    """Return (1 + n)^-2 for the lifetime count n, or (1 + n)^-0.5 with random initial states.

    The fast decay makes one untried action outweigh a long path of visited states. With random
    initial states, an action tried in other episodes can still reach a new state.
    """
    count = 1.0 + counts.lifetime_counts
    return jnp.where(counts.random_starts, count**-0.5, count**-2)


SIGNALS: dict[str, Signal] = {
    "novelty": Signal(
        lambda evidence: jnp.where(evidence.repeats, REVISIT_REWARD, 1.0),
        _compute_lifetime_bonus,
        penalizes_repeats=True,
        count_based=True,
    ),
    "episodic": Signal(
        lambda evidence: 1.0 * (evidence.repeats == 0),
        lambda counts: (1.0 + counts.episode_counts) ** -2,
        penalizes_repeats=True,
        count_based=True,
    ),
    "mismatch": Signal(lambda evidence: _squash_error(evidence.mismatch)),
    "near-miss": Signal(lambda evidence: near_miss(evidence.mismatch / IDEAL_MISMATCH)),
    "surprise": Signal(lambda evidence: _squash_error(evidence.surprise)),
    "progress": Signal(lambda evidence: _squash_error(evidence.progress)),
    "disagreement": Signal(lambda evidence: _squash_error(evidence.disagreement)),
}


def get_signal(signal: str | Callable[[Evidence], Array]) -> Signal:
    """Return the built-in signal named `signal`, or vectorise a function of one transition."""
    if isinstance(signal, str):
        return SIGNALS[signal]

    def compute_clipped_reward(evidence: Evidence) -> Array:
        return jnp.nan_to_num(signal(evidence)).astype(float).clip(0, 1)

    return Signal(jax.vmap(compute_clipped_reward))
