import jax
import numpy as np
import pytest

from animat.hashing import hash_vectors, sample_uniform

COUNTERS = np.arange(20_000, dtype=np.uint32)


def test_hash_is_equal_in_numpy_and_jax_and_distinct_for_small_integers():
    vectors = np.float32(list(np.ndindex(20, 20)))
    hashes = hash_vectors(vectors, 24).tolist()
    assert hashes == jax.jit(hash_vectors, static_argnums=1)(vectors, 24).tolist()
    assert len(set(hashes)) == 400


def test_hash_ignores_the_sign_of_zero():
    assert hash_vectors(np.float32([[-0.0, 1]]), 24) == hash_vectors(np.float32([[0.0, 1]]), 24)


@pytest.mark.parametrize("seed", [0, 1, 2**32 - 1])
def test_samples_are_uniform_and_equal_in_numpy_and_jax(seed):
    samples = sample_uniform(np.uint32([seed]), COUNTERS)
    np.testing.assert_array_equal(samples, jax.jit(sample_uniform)(np.uint32(seed), COUNTERS))
    assert samples.dtype == np.float32 and samples.min() >= 0 and samples.max() < 1
    # Each bin's count has a standard deviation of 42.
    np.testing.assert_allclose(np.histogram(samples, 10, (0, 1))[0], 2000, atol=170)


def test_samples_of_consecutive_counters_and_seeds_are_uncorrelated():
    first, second = sample_uniform(np.uint32([[0], [1]]), COUNTERS)
    by_seed = sample_uniform(COUNTERS, np.uint32([0]))
    series = [first[:-1], first[1:], second[:-1], second[1:], by_seed[:-1], by_seed[1:]]
    # Each correlation has a standard deviation of 0.007.
    np.testing.assert_allclose(np.corrcoef(series), np.eye(len(series)), atol=0.03)


def test_sample_depends_only_on_its_seed_and_counter():
    seed = np.uint32([7])
    expected = sample_uniform(seed, COUNTERS)[[900, 3]]
    np.testing.assert_array_equal(sample_uniform(seed, np.uint32([900, 3])), expected)
