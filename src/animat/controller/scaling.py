"""Scaling of observations and rewards to activations in [0, 1], by running statistics."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.controller.design import Design
from animat.data.running_moments import RunningMoments
from animat.timestep import TimeStep

RANGE_IN_DEVIATIONS = 8  # the number of standard deviations that map onto [0, 1]
MAX_SAMPLE_COUNT = 100_000  # updates with a weight below its reciprocal vanish in float32
VARIANCE_EPSILON = 1e-30  # avoids division by zero for a constant observation
MAX_INTEGER_RANGE = 2**15  # wider bounds are the limits of a dtype, not of the values


class InputStatistics(NamedTuple):
    """Running statistics of the observations and rewards."""

    sample_count: Float[Array, ""]
    # The first observation. `mean` is relative to it, because float32 would round away small
    # updates to a mean near 1,000.
    origin: Float[Array, "observation"]
    mean: Float[Array, "observation"]
    variance: Float[Array, "observation"]
    mean_squared_change: Float[Array, "observation"]  # between consecutive observations
    min_reward: Float[Array, "rewards"]
    max_reward: Float[Array, "rewards"]


def init_statistics(design: Design) -> InputStatistics:
    """Return the initial statistics for `design`.

    Each reward's range covers its finite bounds and its desired value, and is empty without any.
    """
    known_rewards = np.array([design.reward_low, design.reward_high, get_desired_rewards(design)])
    is_finite = np.isfinite(known_rewards)
    zeros = jnp.zeros(design.observations.size)
    return InputStatistics(
        sample_count=jnp.zeros(()),
        origin=zeros,
        mean=zeros,
        variance=zeros,
        mean_squared_change=zeros,
        min_reward=jnp.asarray(known_rewards.min(axis=0, where=is_finite, initial=np.inf)),
        max_reward=jnp.asarray(known_rewards.max(axis=0, where=is_finite, initial=-np.inf)),
    )


def update_statistics(
    statistics: InputStatistics,
    timestep: TimeStep,
    previous_observation: Float[Array, "observation"],
    reward_valid: Bool[Array, ""],
) -> InputStatistics:
    """Add `timestep` to `statistics`.

    The change from `previous_observation` is ignored at the start of an episode. The reward is
    ignored unless `reward_valid` is set.
    """
    sample_count = jnp.minimum(statistics.sample_count + 1, MAX_SAMPLE_COUNT)
    origin = jnp.where(statistics.sample_count == 0, timestep.observation, statistics.origin)
    moments = RunningMoments(statistics.mean, statistics.variance).merge_moments(
        mean=timestep.observation - origin, variance=0.0, weight=1 / sample_count
    )
    squared_change = (timestep.observation - previous_observation) ** 2
    change_delta = jnp.where(timestep.first, 0, squared_change - statistics.mean_squared_change)
    min_reward, max_reward = statistics.min_reward, statistics.max_reward
    return InputStatistics(
        sample_count,
        origin,
        moments.mean,
        moments.variance,
        mean_squared_change=statistics.mean_squared_change + change_delta / sample_count,
        min_reward=jnp.where(reward_valid, jnp.minimum(min_reward, timestep.reward), min_reward),
        max_reward=jnp.where(reward_valid, jnp.maximum(max_reward, timestep.reward), max_reward),
    )


def scale_observation(
    design: Design, statistics: InputStatistics, observation: Float[Array, "observation"]
) -> Float[Array, "observation_units"]:
    """Scale `observation` by `statistics`, or one-hot encode it if `design` makes it Discrete."""
    codec = design.observations
    if codec.choices:
        return jax.nn.one_hot((observation[0] - codec.low[0]).astype(int), codec.choices)
    centre, width = _compute_observation_range(design, statistics)
    return jnp.clip(0.5 + (observation - centre) / width, 0, 1)


def scale_change(
    statistics: InputStatistics, change: Float[Array, "observation"]
) -> Float[Array, "observation"]:
    """Scale the `change` between consecutive observations by `statistics`. 0 maps to 0.5."""
    return jnp.clip(0.5 + change / _compute_width(statistics.mean_squared_change), 0, 1)


def unscale_prediction(
    design: Design,
    statistics: InputStatistics,
    prediction: Float[Array, "observation_units"],
    previous_observation: Float[Array, "observation"],
) -> Float[Array, "observation_units"]:
    """Convert `prediction` to the observation's units, inverting the scaling by `statistics`.

    Where `design` predicts changes, the change is added to `previous_observation`.
    """
    if design.observations.choices:
        return prediction
    centre, width = _compute_observation_range(design, statistics)
    change = (prediction - 0.5) * _compute_width(statistics.mean_squared_change)
    mask = get_change_mask(design)[: design.observation_unit_count]
    return jnp.where(mask, previous_observation + change, centre + (prediction - 0.5) * width)


def get_change_mask(design: Design) -> Bool[np.ndarray, "inputs"]:
    """Return True for each input of `design` whose change is predicted instead of its value."""
    mask = np.zeros(design.input_count, bool)
    if design.settings.predict_changes:
        mask[: design.observation_unit_count] = ~_get_bounded_integer_mask(design)
    return mask


def compute_change_scale(design: Design, statistics: InputStatistics) -> Float[Array, "inputs"]:
    """Return d(input) / d(prediction) for each input of `design`, under `statistics`."""
    mask = get_change_mask(design)
    if not mask.any():
        return jnp.ones(design.input_count)
    ratio = _compute_width(statistics.mean_squared_change) / _compute_width(statistics.variance)
    padding = design.input_count - design.observation_unit_count
    return jnp.where(mask, jnp.pad(ratio, (0, padding)), 1)


def compute_pain(
    statistics: InputStatistics, reward: Float[Array, "rewards"]
) -> Float[Array, "rewards"]:
    """Map `reward` linearly to pain: 0 at `statistics.max_reward`, and 1 at its `min_reward`."""
    width = statistics.max_reward - statistics.min_reward
    return jnp.where(width > 0, jnp.clip((statistics.max_reward - reward) / width, 0, 1), 0)


def compute_goal_errors(
    design: Design,
    statistics: InputStatistics,
    inputs: Float[Array, "inputs"],
    curiosity_weight: float,
) -> Float[Array, "inputs"]:
    """Return dE/dy at y = `inputs`, for the controller's loss (paper, step 4).

    E = 1/2 sum_k a_k (y_k - c_k)^2, for k in P. For a pain unit, a_k is 1 and c_k is the desired
    reward of `design`, scaled by `statistics`. For the curiosity unit, a_k is `curiosity_weight`
    and c_k is 1.
    """
    start = design.observation_unit_count
    pain = inputs[start : start + len(design.reward_names)]
    desired_pain = compute_pain(statistics, jnp.asarray(get_desired_rewards(design)))
    errors = [jnp.zeros(start), pain - desired_pain]
    if design.has_curiosity_unit:
        errors.append(curiosity_weight * (inputs[-1:] - 1))
    return jnp.concatenate(errors)


def get_desired_rewards(design: Design) -> Float[np.ndarray, "rewards"]:
    """Return the desired value of each reward of `design`; infinity for one that is maximized."""
    return np.array([design.settings.desired.get(name, np.inf) for name in design.reward_names])


def _get_bounded_integer_mask(design: Design) -> Bool[np.ndarray, "observation"]:
    codec = design.observations
    return codec.is_integer & (codec.high - codec.low < MAX_INTEGER_RANGE)


def _compute_observation_range(design: Design, statistics: InputStatistics) -> tuple[Array, Array]:
    """Return the centre and width of the interval that maps onto [0, 1].

    Bounded integers use their bounds. Floats use `statistics`, as their bounds are often loose.
    """
    codec, use_bounds = design.observations, _get_bounded_integer_mask(design)
    low, high = np.where(use_bounds, [codec.low, codec.high], 0)
    return (
        jnp.where(use_bounds, (low + high) / 2, statistics.origin + statistics.mean),
        jnp.where(use_bounds, np.maximum(high - low, 1), _compute_width(statistics.variance)),
    )


def _compute_width(variance: Array) -> Array:
    return RANGE_IN_DEVIATIONS * jnp.sqrt(variance + VARIANCE_EPSILON)
