import jax.numpy as jnp
import numpy as np
import pytest

from animat.arbiters import Choice, chebyshev, constraint, strongest, weighted_sum

CONCAVE_FRONT = [(10, 0), (4, 4), (0, 10)]


def select_action(arbiter, action_values, **overrides):
    """Return the action that `arbiter` selects. `action_values` is (actions, motives)."""
    values = jnp.repeat(jnp.array(action_values, float).T[..., None], 5, axis=2)
    unbounded = jnp.full(2, -jnp.inf)
    choice = Choice(
        values=values,
        totals=values,
        allowed=jnp.ones(len(action_values), bool),
        weights=jnp.ones(2),
        scale=jnp.full(2, 10.0),
        aspiration=unbounded,
        floors=unbounded,
        discounted=jnp.zeros(2),
        undiscounted=jnp.zeros(2),
        discount=jnp.ones(()),
        ranks=jnp.zeros(2),
        tier_slack=0.02,
    )
    choice = choice._replace(**{name: jnp.array(value) for name, value in overrides.items()})
    scores = arbiter(choice).max(axis=1)
    assert np.isfinite(scores).all() or choice.ranks.any()
    return int(jnp.where(choice.allowed, scores, -jnp.inf).argmax())


def test_weighted_sum_never_selects_the_concave_region():
    actions = {
        select_action(weighted_sum, CONCAVE_FRONT, weights=(w, 1 - w))
        for w in np.linspace(0, 1, 21)
    }
    assert actions == {0, 2}


def test_chebyshev_selects_the_concave_region_and_compensates_for_past_returns():
    assert select_action(chebyshev, CONCAVE_FRONT, aspiration=(10.0, 10.0)) == 1
    assert (
        select_action(chebyshev, CONCAVE_FRONT, aspiration=(10.0, 10.0), discounted=(9.0, 0.0)) == 2
    )


def test_chebyshev_keeps_precision_when_the_discount_underflows():
    overrides = {"aspiration": (0.0, 0.0), "discounted": (50.0, 90.0), "discount": 0.0}
    assert select_action(chebyshev, [(1, 0), (1.001, 0), (0, 0.5)], **overrides) == 1


@pytest.mark.parametrize(
    ("floor", "past_return", "expected_action"),
    [(4, 0, 1), (5, 0, 2), (5, 1, 1), (5, 5, 0), (99, 0, 2)],
)
def test_constraint_counts_past_returns_and_minimises_an_unavoidable_violation(
    floor, past_return, expected_action
):
    overrides = {
        "weights": (1.0, 0.0),
        "floors": (-np.inf, floor),
        "undiscounted": (0, past_return),
    }
    assert select_action(constraint, CONCAVE_FRONT, **overrides) == expected_action


def test_strongest_maximises_a_single_motive():
    action_values = [(10, 0), (9, 9), (0, 10)]
    assert select_action(weighted_sum, action_values, weights=(1.1, 1.0)) == 1
    assert select_action(strongest, action_values, weights=(1.1, 1.0)) == 0
    assert select_action(strongest, action_values, weights=(1.0, 1.1)) == 2


def test_strongest_can_select_a_motive_with_negative_values():
    assert select_action(strongest, [(3, -10), (2, 0)]) == 1
    assert select_action(strongest, [(3, -0.5), (2, 0)]) == 0


def test_strongest_ignores_masked_actions_in_regrets():
    assert select_action(strongest, [(99, 0), (2, 0), (1, 5)], allowed=(False, True, True)) == 2
