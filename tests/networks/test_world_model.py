import jax
import numpy as np
import pytest
from gymnasium import spaces

from animat.networks.world_model import encode_sequence, make_encoder_inputs
from tests.algorithms.shared import init_algorithm


@pytest.mark.parametrize(("memory", "is_trained"), [(True, True), ("reservoir", False)])
def test_recurrent_cell_has_a_gradient_unless_it_is_a_reservoir(memory, is_trained):
    spec, state = init_algorithm(
        spaces.Discrete(3), spaces.Discrete(2), memory=memory, memory_size=8
    )
    rows = np.zeros((3, spec.layout.width), np.float32)
    rows[:, 0] = range(3)

    def compute_loss(encoder, params, rows):
        timesteps = spec.layout.unpack(rows)
        inputs = make_encoder_inputs(spec, params, timesteps.observation, timesteps)
        return encode_sequence(spec, encoder, inputs, np.zeros(8, np.float32))[0].sum()

    gradients = jax.jit(jax.grad(compute_loss))(state.params.network.encoder, state.params, rows)
    assert {np.asarray(leaf).any() for leaf in jax.tree.leaves(gradients.cell)} == {is_trained}
