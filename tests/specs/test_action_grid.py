import jax
import numpy as np
import pytest
from gymnasium import spaces

from animat import Animat, AnimatError, Reward
from animat.envs.encoding import TimeStepEncoder
from animat.spaces import Codec
from animat.specs.action_grid import make_action_grid
from tests.algorithms.shared import NESTED_ACTIONS, NESTED_MASK

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-2, 0]]),
    spaces.MultiBinary(9),
    spaces.Box(-2, 2, (), np.float64),
    spaces.Box(np.float32([0, -np.inf, -np.inf, 4]), np.float32([np.inf, 3, np.inf, 4])),
    NESTED_ACTIONS,
]


def encode_mask(codec, mask):
    return TimeStepEncoder(Codec.of(spaces.Discrete(1)), codec, ("reward",)).encode_mask(mask) > 0


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_action_round_trips_through_its_position_and_its_weights_sum_to_one(space):
    codec = Codec.of_actions(space)
    grid = make_action_grid(codec)

    @jax.jit
    def round_trip(actions):
        positions = grid.to_positions(actions, grid.initial_scale)
        return grid.to_actions(positions, grid.initial_scale), grid.compute_weights(positions)

    space.seed(0)
    expected = np.array([codec.encode(space.sample()) for _ in range(20)])
    actions, weights = jax.device_get(round_trip(expected))
    np.testing.assert_allclose(actions, expected, atol=1e-4)
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
    assert all(codec.decode(action) in space for action in actions)


def test_continuous_maximum_may_lie_between_grid_points_or_at_a_bound():
    grid = make_action_grid(Codec.of(spaces.Box(-3, 3, (1,))))

    @jax.jit
    def maximize(scores):
        best = grid.find_best(scores, np.ones(grid.size, bool))
        return grid.to_actions(best, None)[:, 0], grid.interpolate_values(scores[None], best)

    points = np.linspace(-3, 3, grid.size)
    actions, values = maximize(
        np.column_stack([-((points - 0.37) ** 2), (points - 1) ** 2, points])
    )
    np.testing.assert_allclose(actions, [0.37, -3, 3], atol=1e-5)
    np.testing.assert_allclose(values, [[0, 16, 3]], atol=1e-5)


@pytest.mark.parametrize(("low", "typical_action"), [(0, 50), (-np.inf, -7)])
def test_unbounded_grid_becomes_fine_around_the_actions_taken(low, typical_action):
    grid = make_action_grid(Codec.of(spaces.Box(low, np.inf, (1,))))
    actions = np.float32(typical_action * np.linspace(0.95, 1.05, 16)[:, None])

    def adapt_once(_, scale):
        return grid.adapt_scale(scale, actions, np.ones(16, bool))

    @jax.jit
    def compute_spacing(iteration_count):
        scale = jax.lax.fori_loop(0, iteration_count, adapt_once, grid.initial_scale)
        position = grid.to_positions(np.float32([typical_action]), scale)
        return (grid.to_actions(position + 0.5, scale) - grid.to_actions(position - 0.5, scale))[0]

    assert compute_spacing(1000) < compute_spacing(0) / 4


def test_greedy_and_random_nested_actions_obey_the_mask():
    codec = Codec.of_actions(NESTED_ACTIONS)
    grid, rng = make_action_grid(codec), np.random.default_rng(0)

    @jax.jit
    @jax.vmap
    def select_actions(scores, samples):
        mask = grid.expand_mask(encode_mask(codec, NESTED_MASK))
        position = grid.apply_epsilon_greedy(grid.find_best(scores, mask)[0], mask, samples, 0.5)
        return grid.to_actions(position, None)

    scores, samples = rng.random((200, grid.size, 1)), rng.random((200, grid.dimension_count))
    actions = [*map(codec.decode, np.asarray(select_actions(scores, samples)))]
    assert all(action in NESTED_ACTIONS for action in actions)
    assert {action["gear"] for action in actions} == {-1, 0}
    assert {action["grid"][1, 0] for action in actions} == {0, 1, 2}
    assert {tuple(action["parts"][1]) for action in actions} == {(0, 0), (0, 1)}


def test_small_product_space_is_enumerated_and_masked_by_entry():
    codec = Codec.of_actions(spaces.MultiBinary(3))
    grid = make_action_grid(codec)
    assert grid.size == 8
    actions = grid.to_actions(np.arange(8)[:, None], None)
    allowed = actions[grid.expand_mask(encode_mask(codec, [1, 0, 1, 1, 1, 1]))]
    assert allowed.tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1]]
    with pytest.raises(AnimatError, match="each part"):
        encode_mask(codec, [0, 0, 1, 1, 1, 1])


def test_text_action_is_rejected():
    action_space = spaces.Dict(move=spaces.Discrete(2), say=spaces.Text(5))
    with pytest.raises(AnimatError, match="Text space has no fixed size"):
        Animat(spaces.Discrete(2), action_space, [Reward("food")])
