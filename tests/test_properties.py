"""Properties that hold for any input. The examples are the same on every run."""

import functools
import tempfile

import jax
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from animat.arbiters import ARBITERS, Choice
from animat.pareto.dominance import find_nondominated
from animat.pareto.hypervolume import compute_hypervolume
from animat.serialization import checkpoint
from animat.spaces import Codec

deterministic_settings = functools.partial(settings, derandomize=True, database=None, deadline=None)

SHAPES = [(), (1,), (3,), (2, 3), (3, 1, 2)]
shapes = st.sampled_from(SHAPES)
starts, sizes = st.integers(-5, 5), st.integers(1, 6)
counts = st.sampled_from(SHAPES[1:]).flatmap(lambda shape: integer_arrays(*shape, low=1))
simple_spaces = st.one_of(
    st.builds(spaces.Discrete, sizes, start=starts),
    st.builds(spaces.MultiBinary, sizes),
    st.builds(spaces.MultiDiscrete, counts),
    st.builds(
        lambda low, width, shape, dtype: spaces.Box(low, low + width, shape, dtype),
        starts, sizes, shapes, st.sampled_from([np.float32, np.int32]),
    ),
)  # fmt: skip
any_space = st.recursive(
    simple_spaces,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.text(max_size=3), inner, min_size=1, max_size=3).map(spaces.Dict)
    ),
    max_leaves=5,
)


@deterministic_settings()
@given(any_space, st.integers(0, 99))
def test_codec_round_trips_any_member_of_any_space(space, seed):
    space.seed(seed)
    codec, member = Codec.of_actions(space), space.sample()
    vector = codec.encode(member)
    assert vector.shape == (codec.size,) and ((codec.low <= vector) & (vector <= codec.high)).all()
    assert codec.decode(vector) in space
    assert data_equivalence(
        spaces.flatten(space, codec.decode(vector)), spaces.flatten(space, member)
    )


@deterministic_settings()
@given(st.dictionaries(st.text(max_size=3), simple_spaces, min_size=2, max_size=4))
def test_codec_ignores_the_key_order_of_a_dict(members):
    space, other = spaces.Dict([*members.items()]), spaces.Dict([*members.items()][::-1], seed=0)
    codec, member = Codec.of(space), other.sample()
    assert codec.matches(Codec.of(other))
    np.testing.assert_equal(codec.encode(member), codec.encode({key: member[key] for key in space}))


def integer_arrays(*shape, low=-8, high=8):
    """A strategy for float32 arrays of small integers, whose arithmetic is exact."""
    return arrays.arrays(np.float32, shape, elements=st.integers(low, high), fill=st.nothing())


@st.composite
def choices(draw):
    values, floors, zeros = draw(integer_arrays(2, 4, 3)), np.full(2, -np.inf), np.zeros(2)
    allowed = draw(arrays.arrays(bool, 4, fill=st.nothing()).filter(np.any))
    weights, aspiration = draw(integer_arrays(2, low=1)), draw(integer_arrays(2))
    return Choice(
        values, values, allowed, weights, np.full(2, 16.0), aspiration, floors, zeros, zeros, 1.0,
        zeros, 0.02,
    )  # fmt: skip


COMPILED_ARBITERS = {name: jax.jit(arbiter) for name, arbiter in ARBITERS.items()}


def find_best_candidate(name, choice):
    """Return the allowed action and the actor that the arbiter `name` scores highest."""
    scores = np.where(choice.allowed[:, None], COMPILED_ARBITERS[name](choice), -np.inf)
    assert np.isfinite(scores.max())
    return np.unravel_index(scores.argmax(), scores.shape)


@pytest.mark.parametrize("name", ["weighted-sum", "constraint", "chebyshev"])
@deterministic_settings()
@given(choices())
def test_no_allowed_candidate_dominates_the_chosen_one(name, choice):
    chosen = choice.values[:, *find_best_candidate(name, choice)]
    others = choice.values[:, choice.allowed].reshape(2, -1).T
    assert not ((others >= chosen).all(axis=1) & (others > chosen).any(axis=1)).any()


@pytest.mark.parametrize("name", ARBITERS)
@deterministic_settings()
@given(choices(), integer_arrays(2, low=-10, high=10))
def test_choice_is_invariant_to_the_unit_of_each_reward(name, choice, powers):
    unit = 2**powers
    values = choice.values * unit[:, None, None]
    other = choice._replace(
        values=values,
        totals=values,
        weights=choice.weights / unit,
        scale=choice.scale * unit,
        aspiration=choice.aspiration * unit,
    )
    assert find_best_candidate(name, other) == find_best_candidate(name, choice)


@deterministic_settings()
@given(choices(), integer_arrays(2))
def test_constraint_arbiter_chooses_a_feasible_candidate_if_one_exists(choice, floors):
    is_feasible = (choice.totals >= floors[:, None, None]).all(axis=0) & choice.allowed[:, None]
    assert (
        is_feasible[find_best_candidate("constraint", choice._replace(floors=floors))]
        == is_feasible.any()
    )


point_sets = st.tuples(st.integers(1, 8), st.integers(2, 3)).flatmap(
    lambda shape: integer_arrays(*shape, low=-1, high=4)
)


@deterministic_settings()
@given(point_sets)
def test_front_has_each_nondominated_point_once(points):
    rows = set(map(tuple, points))
    expected = [p for p in rows if not any(q != p and np.greater_equal(q, p).all() for q in rows)]
    front = points[find_nondominated(points[:, None])]
    assert sorted(map(tuple, front)) == sorted(expected)


@deterministic_settings()
@given(point_sets)
def test_hypervolume_counts_the_cells_under_the_front(points):
    objective_count = points.shape[1]
    corners = np.indices([4] * objective_count).reshape(objective_count, -1).T + 1
    cell_count = (corners[:, None] <= points).all(axis=2).any(axis=1).sum()
    front = points[find_nondominated(points[:, None])]
    assert compute_hypervolume(front, [0] * objective_count) == (cell_count, 0)


@deterministic_settings(max_examples=25)
@given(arrays.arrays(st.sampled_from(["?", "u1", "i4", "f4", "f8"]), shapes, fill=st.nothing()))
def test_any_array_is_saved_bit_for_bit(array):
    codec = Codec.of(spaces.Discrete(2))
    description = checkpoint.Description("", codec, codec, (), 0, 0, "acted", None, None, {})
    with tempfile.TemporaryDirectory() as directory:
        checkpoint.write_agent(directory, description, {"array": array.T})
        saved = checkpoint.read_agent(directory)[1]["array"]
    assert (saved.shape, saved.dtype) == (array.T.shape, array.dtype)
    assert saved.tobytes() == array.T.tobytes()
