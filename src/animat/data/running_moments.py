"""A running mean and variance."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

# Lower bound on a batch's weight. Smaller updates would be lost to float32 rounding.
MIN_BATCH_WEIGHT = 1e-4


class RunningMoments(NamedTuple):
    """The mean and population variance of each feature of a data stream."""

    mean: Float[Array, "features"]
    variance: Float[Array, "features"]

    def merge_moments(
        self,
        mean: Float[Array, "features"],
        variance: Float[Array, "features"] | float,
        weight: Float[Array, ""] | float,
    ) -> RunningMoments:
        """Return the moments after merging new data that has the given `mean` and `variance`.

        `weight` is the new data's fraction of all the data. With delta = mean - self.mean:

            merged mean     = self.mean + weight delta
            merged variance = (1 - weight) (self.variance + weight delta^2) + weight variance

        Source: Chan, Golub and LeVeque (1979), "Updating Formulae and a Pairwise Algorithm for
        Computing Sample Variances".
        """
        delta = mean - self.mean
        merged_variance = (1 - weight) * (self.variance + weight * delta**2) + weight * variance
        return RunningMoments(self.mean + weight * delta, merged_variance)

    def add_batch(
        self, batch: Float[Array, "rows features"], batch_count: Int[Array, ""]
    ) -> RunningMoments:
        """Return the moments including `batch`, after `batch_count` earlier batches of its size.

        Beyond 1 / MIN_BATCH_WEIGHT batches, the result is an exponential moving average.
        """
        weight = jnp.maximum(1 / (batch_count + 1), MIN_BATCH_WEIGHT)
        return self.merge_moments(batch.mean(axis=0), batch.var(axis=0), weight)

    @property
    def deviation(self) -> Float[Array, "features"]:
        """The standard deviation, plus a small term that makes it safe to divide by."""
        # The term relative to the mean avoids amplifying a constant feature's rounding error.
        return jnp.sqrt(self.variance) + 1e-6 * jnp.abs(self.mean) + 1e-12
