"""Any action space as a list of grid points, each with its own linear head.

In a small discrete space each action is a grid point. Any other space is factored into dimensions,
and an action's value is the mean over them (Seyde et al. 2023). A discrete dimension has a point
for each value. The points of a continuous one are joined by parabolas, so its maximum is found
exactly and need not be at a point.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.spaces import Codec

MAX_ENUMERATED_ACTIONS = 64
# The points of each continuous dimension, in a space with one, two, and more such dimensions.
POINT_COUNTS = (7, 5, 3)
# An unbounded side extends this far, on a logarithmic scale with more points.
UNBOUNDED_RANGE, UNBOUNDED_POINT_COUNT = 1000.0, 17
MAX_FINITE_BOUND = 1e30
# That scale follows the actions. If any large value is as good as another, the smallest sufficient
# one needs the resolution, so the center is at this quantile of the distances from the origin.
CENTER_QUANTILE = 0.2
UNIT_QUANTILE = 0.25  # the fraction of the actions within one unit of the center
SCALE_RATE = 0.06  # for each trajectory
MIN_UNIT, MIN_RELATIVE_UNIT = 0.1, 0.05  # the latter is relative to the center

type Positions = Float[Array, "... dimensions"]  # in grid points, from each dimension's first
type PointWeights = Float[Array, "... points"]  # interpolation weights of an action; they sum to 1
type ActionScale = Float[Array, "2 dimensions"] | None  # center and unit, if any side is unbounded
type PointMask = Bool[Array, "... points"]


class EnumeratedActions:
    """A discrete space in which each action is one grid point."""

    dimension_count = 1
    is_continuous = np.zeros(1, bool)
    initial_scale: Any = None

    def __init__(self, codec: Codec) -> None:
        self.size = math.prod(codec.category_counts.tolist())
        self._counts, self._low = codec.category_counts, codec.low.astype(np.float32)
        self._strides = self.size // np.cumprod(self._counts)

    def to_positions(self, actions: Any, scale: ActionScale) -> Any:
        """Return the positions of the flattened `actions`."""
        digits = (actions - self._low).clip(0, self._counts - 1)
        return (digits * self._strides).sum(axis=-1, keepdims=True)

    def to_actions(self, positions: Positions, scale: ActionScale) -> Float[Array, "... action"]:
        """Return the flattened actions at `positions`."""
        return positions // self._strides % self._counts + self._low

    def find_nearest(self, positions: Any) -> Any:
        """Return the index of the grid point nearest to each of `positions`."""
        return positions.astype(np.int32)

    def compute_weights(self, positions: Positions) -> PointWeights:
        """Return the weights that interpolate the grid points' values at `positions`."""
        return (positions == np.arange(self.size)).astype(jnp.float32)

    def expand_mask(self, mask: Bool[Array, "... choices"]) -> PointMask:
        """Return which grid points a time step's `mask` allows."""
        if len(self._counts) == 1:
            return mask
        digits = np.arange(self.size)[:, None] // self._strides % self._counts
        return mask[..., digits + np.cumsum(self._counts) - self._counts].all(axis=-1)

    def find_best(self, scores: Float[Array, "points columns"], mask: PointMask) -> Positions:
        """Return the position that `mask` allows and that maximizes each column of `scores`."""
        return jnp.where(mask[:, None], scores, -jnp.inf).argmax(axis=0)[:, None]

    def interpolate_values(
        self, values: Float[Array, "rows points columns"], positions: Positions
    ) -> Float[Array, "rows columns"]:
        """Return each column of `values` at its own row of `positions`."""
        return values[:, positions[:, 0], np.arange(len(positions))]

    def apply_epsilon_greedy(
        self, positions: Positions, mask: PointMask, samples: Array, epsilon: Array
    ) -> Positions:
        """Make each of `positions` random where its uniform sample is below `epsilon`."""
        return jnp.where(samples < epsilon, _sample_allowed(mask, samples[0], epsilon), positions)


class FactoredActions:
    """Any other space, with the methods of `EnumeratedActions`. Discrete dimensions come first."""

    def __init__(self, codec: Codec) -> None:
        self._order = order = np.argsort(codec.category_counts == 0, kind="stable")
        counts, low, high = codec.category_counts[order], codec.low[order], codec.high[order]
        self.dimension_count, self.is_continuous = len(counts), counts == 0
        self._is_integer = codec.is_integer[order]
        no_low, no_high = low < -MAX_FINITE_BOUND, high > MAX_FINITE_BOUND
        self._is_unbounded = no_low | no_high
        self._curve_size = POINT_COUNTS[min(self.is_continuous.sum(), len(POINT_COUNTS)) - 1]
        if self._is_unbounded.any():
            self._curve_size = UNBOUNDED_POINT_COUNT
        self._counts = np.where(self.is_continuous, self._curve_size, counts)
        self._starts = np.cumsum(self._counts) - self._counts
        self.size = int(self._counts.sum())
        self._point_dimensions = np.repeat(np.arange(self.dimension_count), self._counts)
        self._point_positions = np.arange(self.size) - self._starts[self._point_dimensions]
        self._discrete_slices = [
            slice(start, start + count)
            for start, count in zip(self._starts, counts, strict=True)
            if count
        ]
        self._origin = np.where(no_low, np.where(no_high, 0, high), low)
        self._limits = UNBOUNDED_RANGE * np.array([-1.0 * no_low, no_high])
        self._limits[1, ~self._is_unbounded] = np.maximum(high - low, 1e-30)[~self._is_unbounded]
        scale = np.repeat(np.float32([[0], [1]]), self.dimension_count, axis=1)
        self.initial_scale: Any = scale if self._is_unbounded.any() else None

    def to_positions(self, actions: Any, scale: ActionScale) -> Any:
        start, spacing = self._compute_spacing(scale)
        offsets = self._warp_offsets(actions[..., self._order] - self._origin, scale)
        return ((offsets - start) / spacing).clip(0, self._counts - 1)

    def to_actions(self, positions: Positions, scale: ActionScale) -> Float[Array, "... action"]:
        start, spacing = self._compute_spacing(scale)
        offsets = start + positions * spacing
        if scale is not None:
            unwarped = scale[0] + scale[1] * jnp.sinh(offsets)
            offsets = jnp.where(self._is_unbounded, unwarped, offsets)
        actions = self._origin + offsets
        actions = jnp.where(self._is_integer, jnp.round(actions), actions)
        return actions[..., np.argsort(self._order)]

    def adapt_scale(self, scale: Array, actions: Array, valid: Bool[Array, "steps"]) -> Array:
        """Move `scale` toward the `valid` `actions`, slowly enough for the heads to follow."""
        center, unit = scale
        distances = (actions[:, self._order] - self._origin - center) / unit
        center_steps = jnp.sign(distances) / 2 - (0.5 - CENTER_QUANTILE) * jnp.sign(center)
        steps = jnp.stack([center_steps, UNIT_QUANTILE - (abs(distances) < 1)])
        shift, growth = SCALE_RATE * (steps * valid[:, None]).mean(axis=1)
        center = (center + shift * unit).clip(*self._limits)
        min_unit = jnp.maximum(MIN_UNIT, MIN_RELATIVE_UNIT * abs(center))
        return jnp.stack([center, (unit * jnp.exp(growth)).clip(min_unit, UNBOUNDED_RANGE)])

    def find_nearest(self, positions: Any) -> Any:
        return self._starts + positions.round().astype(np.int32)

    def compute_weights(self, positions: Positions) -> PointWeights:
        dimensions = self._point_dimensions
        gap = abs(positions[..., dimensions] - self._point_positions)
        middle, end = jnp.maximum(1 - gap**2, 0), (gap < 2) * (gap - 1) * (gap - 2) / 2
        lagrange = jnp.where(self._point_positions % 2 == 1, middle, end)
        return jnp.where(self.is_continuous[dimensions], lagrange, gap < 0.5) / self.dimension_count

    def expand_mask(self, mask: Bool[Array, "... choices"]) -> PointMask:
        unmasked = jnp.ones((*mask.shape[:-1], self.size - mask.shape[-1]), bool)
        return jnp.concatenate([mask, unmasked], axis=-1)

    def find_best(self, scores: Float[Array, "points columns"], mask: PointMask) -> Positions:
        positions = [
            jnp.where(mask[points, None], scores[points], -jnp.inf).argmax(axis=0)[None]
            for points in self._discrete_slices
        ]
        if self.is_continuous.any():
            curves = scores[self._starts[len(positions)] :]
            positions.append(_find_peaks(curves.reshape(-1, self._curve_size, scores.shape[1])))
        return jnp.concatenate(positions, dtype=jnp.float32).T

    def interpolate_values(
        self, values: Float[Array, "rows points columns"], positions: Positions
    ) -> Float[Array, "rows columns"]:
        # Unrolled, because XLA is several times slower at reducing so short an axis.
        return sum((values * self.compute_weights(positions).T).swapaxes(0, 1))  # type: ignore[return-value]

    def apply_epsilon_greedy(
        self, positions: Positions, mask: PointMask, samples: Array, epsilon: Array
    ) -> Positions:
        random = samples / jnp.maximum(epsilon, 1e-9) * (self._counts - 1)
        for index, points in enumerate(self._discrete_slices):
            random = random.at[index].set(_sample_allowed(mask[points], samples[index], epsilon))
        return jnp.where(samples < epsilon, random, positions)

    def _warp_offsets(self, offsets: Any, scale: ActionScale) -> Any:
        if scale is None:
            return offsets
        return jnp.where(self._is_unbounded, jnp.arcsinh((offsets - scale[0]) / scale[1]), offsets)

    def _compute_spacing(self, scale: ActionScale) -> tuple[Any, Any]:
        """Return each dimension's first grid point and the distance between its points."""
        first, last = self._warp_offsets(self._limits, scale)
        return first, (last - first) / np.maximum(self._counts - 1, 1)


type ActionGrid = EnumeratedActions | FactoredActions


def make_action_grid(codec: Codec) -> ActionGrid:
    """Return the grid of the action space that `codec` describes."""
    is_small = 0 < math.prod(codec.category_counts.tolist()) <= MAX_ENUMERATED_ACTIONS
    return EnumeratedActions(codec) if codec.choices or is_small else FactoredActions(codec)


def _sample_allowed(mask: Bool[Array, "points"], uniform_sample: Array, epsilon: Array) -> Array:
    """Return a uniformly random allowed index. Requires uniform_sample < epsilon."""
    rank = uniform_sample / jnp.maximum(epsilon, 1e-9) * mask.sum()
    return (jnp.cumsum(mask) > jnp.minimum(rank, mask.sum() - 1)).argmax()


def _find_peaks(curves: Float[Array, "dimensions points columns"]) -> Array:
    """Return each curve's argmax. A parabola passes through each odd point and its neighbors."""
    position, height = jnp.zeros_like(curves[:, 0]), jnp.array(-jnp.inf)
    for index in range(1, curves.shape[1], 2):
        left, middle, right = curves[:, index - 1], curves[:, index], curves[:, index + 1]
        slope, curvature = (right - left) / 2, (right + left) / 2 - middle
        vertex = (slope / jnp.maximum(-2 * curvature, 1e-30)).clip(-1, 1)
        offset = jnp.where(curvature > 0, jnp.where(slope < 0, -1, 1), vertex)
        peak = middle + offset * (slope + offset * curvature)
        position = jnp.where(peak > height, index + offset, position)
        height = jnp.maximum(peak, height)
    return position
