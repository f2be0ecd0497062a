import numpy as np
import pytest
from gymnasium import spaces

from animat import Animat, AnimatError, Reward
from animat.spaces import Codec


def test_encode_flattens_nested_spaces_in_stored_order():
    space = spaces.Dict(
        [
            ("b", spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-np.inf, 9, ())])),
            ("a", spaces.MultiDiscrete([[2, 3], [4, 5]])),
            ("c", spaces.MultiBinary(1)),
        ]
    )
    codec = Codec.of(space)
    value = {"a": [[1, 2], [3, 4]], "c": [1], "b": (-1, 0.5)}
    assert codec.encode(value).tolist() == [-1, 0.5, 1, 2, 3, 4, 1]
    assert codec.low.tolist() == [-1, -np.inf, 0, 0, 0, 0, 0]
    assert codec.matches(Codec.of(spaces.Dict(sorted(space.items()))))


def test_unflatten_restores_the_nesting():
    pair = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 9, (1, 2))])
    nested = Codec.of(spaces.Dict(a=pair, b=spaces.Discrete(5))).unflatten(np.arange(4.0))
    np.testing.assert_equal(nested, {"a": (0, [[1, 2]]), "b": 3})


@pytest.mark.parametrize(
    ("shape", "expected_shape"),
    [((480, 475, 3), (48, 48, 3)), ((3, 960, 480), (3, 48, 24)), ((960, 480), (48, 24))],
)
def test_large_image_is_downsampled_by_average_pooling(shape, expected_shape):
    codec, image = Codec.of(spaces.Box(0, 255, shape, np.uint8)), np.full(shape, 200, np.uint8)
    image.flat[0] = 100
    downsampled = codec.unflatten(codec.encode(image))
    assert downsampled.shape == expected_shape and (downsampled.ravel()[1:] == 200).all()
    assert downsampled.flat[0] == pytest.approx(200 - 100 / codec.parts[0].block ** 2)


def test_decode_clips_box_actions_and_restores_the_dtype():
    space = spaces.Box(np.float32([0, -3]), np.float32([10, 1]))
    assert Codec.of(space).decode(np.array([11.0, -7.0])) in space


@pytest.mark.parametrize(
    ("observation_space", "action_space", "message"),
    [
        (spaces.Text(5), spaces.Discrete(2), "Text space has no fixed size"),
        (spaces.Box(0, 1, (6_220_800,), np.uint8), spaces.Discrete(2), "6,220,800 entries"),
        (spaces.Discrete(2), spaces.Discrete(5000), "1,024 discrete actions"),
        (spaces.Box(0, 255, (480_000,), np.uint8), spaces.Discrete(2), r"about [\d.]+ GB"),
    ],
)
def test_unsupported_space_raises_error(observation_space, action_space, message):
    with pytest.raises(AnimatError, match=message):
        Animat(observation_space, action_space, [Reward("pay")])
