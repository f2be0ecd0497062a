import numpy as np
import pytest
from gymnasium import spaces

from animat.spaces import Codec
from animat.specs.features import FeatureLayout


@pytest.mark.parametrize(
    ("space", "expected_channels"),
    [
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), [3]),
        (spaces.Box(0, 1, (4, 10, 12)), [4]),
        (spaces.Box(0, 1, (10, 10, 12)), [12]),
        (spaces.Box(0, 255, (20, 20), np.uint8), [1]),
        (spaces.Box(0, 1, (20, 20)), []),
        (spaces.Box(0, 1, (2, 2, 30)), []),
    ],
)
def test_images_are_detected_by_shape(space, expected_channels):
    images = FeatureLayout(Codec.of(space), convolve=True).images
    assert [image.shape[image.channel_axis] for image in images] == expected_channels
    assert not FeatureLayout(Codec.of(space), convolve=False).images


def test_features_are_one_hot_then_continuous_then_pixels():
    parts = spaces.Box(0, 255, (1, 8, 8), np.uint8), spaces.Discrete(3, start=-1), spaces.Box(0, 1)
    layout = FeatureLayout(Codec.of(spaces.Tuple(parts)), convolve=True)
    observation = layout.codec.encode((np.full((1, 8, 8), 7, np.uint8), 1, np.float32([0.5])))
    assert layout.encode_one_hot(observation).tolist() == [0, 0, 1]
    assert layout.select_continuous(observation).tolist() == [0.5] + [7] * 64
