import jax
import numpy as np
import pytest

from animat.networks.convolution import encode_image, init_conv_encoder
from animat.specs.features import Image


@pytest.mark.parametrize("shape", [(3, 5, 7), (2, 40, 17)])
def test_features_are_equal_for_channels_first_and_channels_last(shape):
    pixels, features = np.float32(np.random.default_rng(0).normal(size=(2, *shape))), []
    for channel_axis in (0, 2):
        batch = np.moveaxis(pixels, 1, 1 + channel_axis)
        image = Image(slice(0, batch[0].size), batch.shape[1:], channel_axis)
        encoder, output_size = init_conv_encoder(image, np.random.default_rng(0))
        encode = jax.jit(encode_image, static_argnums=0)
        features.append(np.asarray(encode(image, encoder, batch.reshape(2, -1))))
        assert features[-1].shape == (2, output_size)
    np.testing.assert_allclose(*features, atol=1e-5)
    assert not np.allclose(*features[0])
