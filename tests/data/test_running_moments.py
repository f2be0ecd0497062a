import numpy as np
import pytest

from animat.data.running_moments import MIN_BATCH_WEIGHT, RunningMoments


def test_batches_give_the_moments_of_all_the_data():
    data = np.float32(np.random.default_rng(0).normal(1000, (1, 5), (6, 4, 2)))
    moments = RunningMoments(np.zeros(2), np.ones(2))
    for batch_count, batch in enumerate(data):
        moments = moments.add_batch(batch, batch_count)
    np.testing.assert_allclose(moments.mean, data.mean(axis=(0, 1)), rtol=1e-6)
    np.testing.assert_allclose(moments.variance, data.var(axis=(0, 1)), rtol=1e-3)


@pytest.mark.parametrize("split", [1, 7, 19])
def test_merging_weighs_parts_of_unequal_size(split):
    data = np.random.default_rng(0).normal(np.arange(20)[:, None], (1, 5))
    old, new = data[:split], data[split:]
    moments = RunningMoments(old.mean(axis=0), old.var(axis=0))
    merged = moments.merge_moments(new.mean(axis=0), new.var(axis=0), len(new) / len(data))
    np.testing.assert_allclose(merged, [data.mean(axis=0), data.var(axis=0)])


def test_mean_still_moves_after_very_many_batches():
    moments = RunningMoments(*np.ones((2, 1), np.float32))
    moments = moments.add_batch(np.full((4, 1), 2, np.float32), np.int32(2**30))
    np.testing.assert_allclose(moments.mean - 1, MIN_BATCH_WEIGHT, rtol=0.01)


def test_deviation_of_a_constant_feature_exceeds_its_rounding_error():
    mean = np.float32([0, 1e6, 0])
    deviation = RunningMoments(mean, np.float32([0, 0, 4])).deviation
    assert (deviation > np.spacing(mean)).all()
    assert deviation[2] == pytest.approx(2)
