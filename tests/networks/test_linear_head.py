import jax
import numpy as np

from animat.networks.linear_head import (
    apply_head,
    apply_head_to_actions,
    invert_moment,
    update_head,
)


@jax.jit
def fit_head(latents, action_weights, targets):
    inverse_moment = invert_moment(latents.T @ latents / len(latents))

    def update_once(_, head):
        errors = targets - apply_head_to_actions(head, latents, action_weights)
        return update_head(head, latents, action_weights, errors, inverse_moment, 0.3)

    shape = action_weights.shape[1], latents.shape[1], targets.shape[1]
    return jax.lax.fori_loop(0, 500, update_once, np.zeros(shape, np.float32))


def test_head_fits_correlated_latents_and_targets_of_any_scale():
    rng, scale = np.random.default_rng(0), np.array([1, 1e6])
    latents = np.float32(rng.normal(size=(64, 5)) + 3)
    action_weights = np.eye(3, dtype=np.float32)[rng.integers(3, size=64)]
    expected = np.float32(rng.normal(size=(3, 5, 2)) * scale)
    targets = np.einsum("bp,bl,plo->bo", action_weights, latents, expected)
    head = fit_head(latents, action_weights, targets)
    np.testing.assert_allclose(head / scale, expected / scale, atol=0.01)


def test_update_on_a_novel_latent_does_not_overshoot():
    @jax.jit
    def update_and_apply(moment, latents, ones):
        head = update_head(np.zeros((1, 2, 1)), latents, ones, ones, invert_moment(moment), 1.0)
        return apply_head(head, latents)

    outputs = update_and_apply(np.diag([1.0, 0]), np.float32([[0, 50]] * 8), np.ones((8, 1)))
    assert 0.9 < outputs[0, 0, 0] <= 1 + 1e-6
