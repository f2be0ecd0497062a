"""A policy with the episodes that selected it and those that report it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from animat.pareto.confidence import (
    INTERVAL_ERROR_RATE,
    MeanEstimate,
    compute_mean,
    compute_percentile,
    compute_percentile_bound,
    estimate_mean,
)
from animat.pareto.measurement import Measurement, NamedValues
from animat.pareto.results import FLOAT32_ROUNDING, UNDISCOUNTED, Criteria, EpisodeResults, Returns


@dataclass(frozen=True, eq=False)
class EvaluatedPolicy[Policy]:
    policy: Policy
    criteria: Criteria
    measurement: Measurement
    estimate: MeanEstimate
    deterministic: bool
    results: EpisodeResults | None  # None for a point from before format 4
    selection_returns: Returns | None = None  # independent of `results`

    @classmethod
    def from_results(
        cls,
        policy: Policy,
        criteria: Criteria,
        results: EpisodeResults,
        deterministic: bool,
        selection_returns: Returns | None = None,
    ) -> EvaluatedPolicy[Policy]:
        measurement = summarize_results(criteria, results, deterministic)
        estimate = results.estimate_mean(deterministic)
        return cls(
            policy, criteria, measurement, estimate, deterministic, results, selection_returns
        )

    @property
    def scores(self) -> Float[np.ndarray, "axes"]:
        return np.array([*self.measurement.scores.values()])

    @property
    def tolerance(self) -> Float[np.ndarray, "axes"]:
        """How far a score may be under a limit that states the same number.

        The caller may have summed the same float32 rewards in float32, hence the factor of 16.
        """
        if self.results is None:
            return 16 * FLOAT32_ROUNDING * np.abs(self.scores)
        indices = [percentile.objective_index for percentile in self.criteria.percentiles]
        return 16 * np.append(self.results.rounding, self.results.rounding[indices])

    def compute_lower_bounds(self, error_rate: float) -> Float[np.ndarray, "axes"]:
        if self.deterministic:
            return self.scores
        if self.results is None:
            bounds = [self.measurement.interval[name][0] for name in self.measurement.cautions]
        else:
            bounds = self.criteria.compute_percentile_bounds(self.results.returns, error_rate)
        return np.append(self.estimate.compute_lower_bound(error_rate), bounds)


def summarize_results(
    criteria: Criteria, results: EpisodeResults, deterministic: bool
) -> Measurement:
    def name_values(values: Iterable[float]) -> NamedValues:
        return dict(zip(criteria.objectives, map(float, values), strict=True))

    totals, estimate = results.returns[:, UNDISCOUNTED], results.estimate_mean(deterministic)
    caution_values = criteria.compute_percentiles(results.returns)
    lows = highs = [*estimate.mean.tolist(), *caution_values]
    if not deterministic:
        lows = estimate.compute_lower_bound(INTERVAL_ERROR_RATE).tolist()
        lows += criteria.compute_percentile_bounds(results.returns, INTERVAL_ERROR_RATE)
        # An upper bound is the negated lower bound of the negated returns.
        highs = (0 - estimate_mean(-totals).compute_lower_bound(INTERVAL_ERROR_RATE)).tolist()
        for _, index, fraction in criteria.percentiles:
            negated = -results.returns[:, criteria.scored, index]
            highs.append(0 - compute_percentile_bound(negated, 1 - fraction, INTERVAL_ERROR_RATE))
    squares = ((totals - compute_mean(totals)) ** 2).sum(axis=0)
    percentiles = compute_percentile(totals, np.arange(21) / 20).T.tolist()
    return Measurement(
        returns=name_values(estimate.mean),
        discounted=name_values(
            (results.returns[0] if deterministic else results.compute_means())[criteria.scored]
        ),
        standard_error=name_values(estimate.standard_error),
        episodes=len(totals),
        length=float(results.lengths.mean()),
        cut=int(results.cut_count),
        spread=name_values(np.sqrt(squares / max(len(totals) - 1, 1))),
        percentiles=dict(zip(criteria.objectives, map(tuple, percentiles), strict=True)),
        cautions={p.name: x for p, x in zip(criteria.percentiles, caution_values, strict=True)},
        interval=dict(zip(criteria.axes, zip(lows, highs, strict=True), strict=True)),
    )
