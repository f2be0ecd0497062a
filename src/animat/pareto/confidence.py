"""One-sided confidence bounds on means and percentiles of returns."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

# jaxtyping and SciPy are slow to import, and reading a saved front needs neither.
if TYPE_CHECKING:
    from jaxtyping import Float

# Reported intervals are two-sided at 95%, so each end has this error rate.
INTERVAL_ERROR_RATE = 0.025


class MeanEstimate(NamedTuple):
    mean: Float[np.ndarray, "objectives"]
    standard_error: Float[np.ndarray, "objectives"]
    skewness: Float[np.ndarray, "objectives"]  # of the mean: the samples' over sqrt(sample_count)
    sample_count: int

    def compute_lower_bound(self, error_rate: float) -> Float[np.ndarray, "objectives"]:
        """Return a bound that exceeds the true mean with probability `error_rate` or less.

        bound = mean - standard_error * (t + (2 z^2 + 1) / 6 * max(-skewness, 0))

        t and z are Student's and the normal quantile. The second term is Johnson's (1978)
        correction, applied only where it widens the bound. With rare losses it brings the bound
        close to Clopper and Pearson's.
        """
        if self.sample_count < 2 or not self.standard_error.any():
            return self.mean - self.standard_error
        from scipy import special

        t, z = -special.stdtrit(self.sample_count - 1, error_rate), special.ndtri(error_rate)
        correction = (2 * z**2 + 1) / 6 * np.maximum(-self.skewness, 0)
        return self.mean - self.standard_error * (t + correction)


def compute_mean(samples: np.ndarray) -> np.ndarray:
    """Average over the first axis. Centring on a sample keeps the mean of equal samples exact."""
    return samples[0] + (samples - samples[0]).mean(axis=0)


def estimate_mean(
    samples: Float[np.ndarray, "samples objectives"],
    worst_case: Float[np.ndarray, "objectives"] | float = np.inf,
) -> MeanEstimate:
    """Estimate the mean of `samples`, whose standard error is infinite if there is only one.

    A sample that happens to lack losses has both a high mean and a low variance. So the variance
    and skewness count one more observation: `worst_case`, or the worst sample if that is lower.
    """
    count, mean = len(samples), compute_mean(samples)
    if count == 1:
        return MeanEstimate(mean, np.full_like(mean, np.inf), np.zeros_like(mean), 1)
    extended = np.vstack([samples, np.minimum(samples.min(axis=0), worst_case)])
    deviations = extended - compute_mean(extended)
    norm = np.sqrt((deviations**2).sum(axis=0))
    skewness = ((deviations / np.where(norm > 0, norm, 1)) ** 3).sum(axis=0)
    return MeanEstimate(mean, norm / math.sqrt(count * (count - 1)), skewness, count)


def compute_percentile(samples: np.ndarray, fraction: Any) -> Any:
    """Return, along the first axis, the largest value that all but `fraction` of samples reach."""
    index = np.minimum(np.multiply(fraction, len(samples)) + 1e-9, len(samples) - 1).astype(int)
    return np.sort(samples, axis=0)[index]


def compute_percentile_bound(
    samples: Float[np.ndarray, "samples"], fraction: float, error_rate: float
) -> float:
    """Return a distribution-free lower bound on a percentile, or -inf if samples are too few."""
    rank = _find_bounding_rank(len(samples), fraction, error_rate)
    return float(np.partition(samples, rank - 1)[rank - 1]) if rank else -math.inf


@lru_cache(maxsize=4096)
def _find_bounding_rank(sample_count: int, fraction: float, error_rate: float) -> int:
    """Return the largest r with P(Binomial(sample_count, fraction) < r) <= error_rate."""
    from scipy import special

    return int((special.bdtr(np.arange(sample_count), sample_count, fraction) <= error_rate).sum())
