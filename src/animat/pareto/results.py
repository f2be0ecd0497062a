"""The per-episode results of one policy, and the criteria by which policies are compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from animat.pareto.confidence import (
    INTERVAL_ERROR_RATE,
    MeanEstimate,
    compute_mean,
    compute_percentile,
    compute_percentile_bound,
    estimate_mean,
)

FLOAT32_ROUNDING = 2.0**-24  # the largest relative error
DISCOUNTED, UNDISCOUNTED = range(2)
# The rows of `worst_cases`. An attributed loss occurred where this policy acts. The other two
# occurred under its actions in some state, and a rare one is an outlier among all rewards.
ATTRIBUTED, RARE, POSSIBLE = range(3)
# With fewer episodes, the range of the returns does not show what an outlier is.
MIN_EPISODES_FOR_RANGE = 5

Returns = Float[np.ndarray, "episodes 2 objectives"]  # discounted and undiscounted


class EpisodeResults(NamedTuple):
    """Episode i has the same seed for all policies that are evaluated together."""

    returns: Returns
    lengths: Int[np.ndarray, "episodes"]
    cut_count: int  # episodes that had not ended at the horizon
    rounding: Float[np.ndarray, "objectives"]  # a return's error from float32 rewards
    worst_cases: Float[np.ndarray, "3 objectives"]  # undiscounted returns, given known losses

    @classmethod
    def concatenate(cls, parts: Sequence[EpisodeResults]) -> EpisodeResults:
        returns, lengths, cut_counts, rounding, worst_cases = zip(*parts, strict=True)
        return cls(
            np.concatenate(returns),
            np.concatenate(lengths),
            int(sum(cut_counts)),
            np.array(rounding).max(axis=0),
            np.array(worst_cases).min(axis=0),
        )

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.returns, axis=0).any())

    def add_known_returns(self, returns: Returns, first_row: int = ATTRIBUTED) -> EpisodeResults:
        """Lower `worst_cases`, from `first_row` on, to the worst of the earlier `returns`."""
        worst_cases = self.worst_cases.copy()
        worst_cases[first_row:] = worst_cases[first_row:].clip(max=returns[:, UNDISCOUNTED].min(0))
        return self._replace(worst_cases=worst_cases)

    def compute_means(self) -> Float[np.ndarray, "2 objectives"]:
        """Average the returns. An attributed loss far below them counts as one more episode."""
        totals, count = self.returns[:, UNDISCOUNTED], len(self.returns)
        means, extent = compute_mean(self.returns), np.ptp(totals, axis=0)
        is_missed = self.worst_cases[ATTRIBUTED] < totals.min(axis=0) - extent
        is_missed &= count >= np.where(extent > 0, MIN_EPISODES_FOR_RANGE, 2)
        loss = np.where(is_missed, means[UNDISCOUNTED] - self.worst_cases[ATTRIBUTED], 0)
        return means - loss / (count + 1)

    def estimate_mean(self, deterministic: bool) -> MeanEstimate:
        """Estimate the mean undiscounted return, allowing for losses that the episodes missed."""
        totals = self.returns[:, UNDISCOUNTED]
        if deterministic:
            zeros = np.zeros_like(totals[0])
            return MeanEstimate(totals[0], zeros, zeros, len(totals))
        worst_case = np.where(np.ptp(totals, axis=0) > 0, *self.worst_cases[[RARE, POSSIBLE]])
        return estimate_mean(totals, worst_case)._replace(mean=self.compute_means()[UNDISCOUNTED])


class Percentile(NamedTuple):
    """The axis that a Caution adds to the front."""

    name: str
    objective_index: int
    fraction: float


class Criteria(NamedTuple):
    objectives: tuple[str, ...]
    gamma: float = 1.0  # the discount of `returns[:, DISCOUNTED]`
    scored: int = DISCOUNTED  # UNDISCOUNTED if gamma serves only learning
    percentiles: tuple[Percentile, ...] = ()

    @property
    def axes(self) -> tuple[str, ...]:
        """The names that a limit can have."""
        return self.objectives + tuple(percentile.name for percentile in self.percentiles)

    @property
    def reported_gamma(self) -> float:
        return self.gamma if self.scored == DISCOUNTED else 1.0

    def get_axis_samples(self, returns: Returns) -> Float[np.ndarray, "episodes axes"]:
        """Return the samples whose mean, or percentile, is each axis."""
        indices = [percentile.objective_index for percentile in self.percentiles]
        return np.hstack([returns[:, UNDISCOUNTED], returns[:, self.scored, indices]])

    def compute_percentiles(self, returns: Returns) -> list[float]:
        return [
            float(compute_percentile(returns[:, self.scored, index], fraction))
            for _, index, fraction in self.percentiles
        ]

    def compute_percentile_bounds(self, returns: Returns, error_rate: float) -> list[float]:
        return [
            compute_percentile_bound(returns[:, self.scored, index], fraction, error_rate)
            for _, index, fraction in self.percentiles
        ]

    def compute_views(
        self, returns: Returns, means: Float[np.ndarray, "2 objectives"] | None = None
    ) -> Float[np.ndarray, "views objectives"]:
        """Return the score vectors in which a policy may be non-dominated.

        The first two are the scored and the undiscounted means. Each percentile adds two copies of
        the first, with one objective replaced by the percentile and by its lower bound. Without
        the bound, a policy whose percentile is uncertain would displace one that meets a limit.
        """
        means = compute_mean(returns) if means is None else means
        views = means[[self.scored, UNDISCOUNTED] + [self.scored] * 2 * len(self.percentiles)]
        estimates = self.compute_percentiles(returns)
        bounds = self.compute_percentile_bounds(returns, INTERVAL_ERROR_RATE)
        for i, (_, index, _) in enumerate(self.percentiles):
            bound = max(bounds[i], returns[:, self.scored, index].min())
            views[2 * i + 2 : 2 * i + 4, index] = estimates[i], bound
        return views

    def compute_worst_case_views(
        self, results: EpisodeResults
    ) -> Float[np.ndarray, "percentiles objectives"]:
        """Return the scored means, with each percentile's objective at its known worst case."""
        minima = results.returns.min(axis=0)
        worst = minima[self.scored] - (minima[UNDISCOUNTED] - results.worst_cases[ATTRIBUTED])
        views = np.tile(results.compute_means()[self.scored], (len(self.percentiles), 1))
        for view, (_, index, _) in zip(views, self.percentiles, strict=True):
            view[index] = worst[index]
        return views
