import numpy as np
import pytest
from scipy import stats

from animat.pareto.confidence import compute_percentile_bound, estimate_mean

SAMPLERS = {
    "gaussian": lambda rng, shape: rng.normal(-1, 1, shape),
    "exponential": lambda rng, shape: -rng.exponential(1, shape),
    "log-normal": lambda rng, shape: -rng.lognormal(-0.5, 1, shape),
    "rare": lambda rng, shape: -50.0 * (rng.random(shape) < 0.02),
}


@pytest.mark.parametrize("sample_count", [10, 50, 400])
@pytest.mark.parametrize("name", SAMPLERS)
def test_bound_at_2_5_percent_is_rarely_above_the_mean(name, sample_count):
    """The worst case is that of 500 training samples. Every distribution has the mean -1."""
    rng, sample = np.random.default_rng(0), SAMPLERS[name]
    worst_case = sample(rng, (500, 4000)).min(axis=0)
    estimate = estimate_mean(sample(rng, (sample_count, 4000)), worst_case)
    assert np.mean(estimate.compute_lower_bound(0.025) > -1) <= 0.03


def test_large_gaussian_sample_gives_students_bound():
    samples = np.random.default_rng(0).normal(3, 2, (2000, 1))
    expected = stats.ttest_1samp(samples[:, 0], 0).confidence_interval(0.95).low
    assert estimate_mean(samples).compute_lower_bound(0.025) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("loss_count", [0, 1, 5, 20])
def test_rare_losses_give_nearly_clopper_and_pearsons_bound(loss_count):
    samples = -1.0 * (np.arange(1000) < loss_count)[:, None]
    expected = -stats.binomtest(loss_count, 1000).proportion_ci(0.95).high
    assert estimate_mean(samples, -1).compute_lower_bound(0.025) == pytest.approx(
        expected, rel=0.08
    )


def test_equal_samples_are_exact_and_a_single_one_has_no_bound():
    assert estimate_mean(np.full((7, 1), 8.2)).compute_lower_bound(0.025) == 8.2
    assert estimate_mean(np.ones((1, 1))).compute_lower_bound(0.025) == -np.inf


@pytest.mark.parametrize(("sample_count", "bound"), [(58, -np.inf), (59, 1), (93, 2)])
def test_percentile_bounds_have_wilks_sample_sizes(sample_count, bound):
    assert compute_percentile_bound(np.arange(1.0, sample_count + 1), 0.05, 0.05) == bound
