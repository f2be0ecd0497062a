"""The replay buffer, compared with the list of all the time steps that were added."""

import dataclasses
from collections import Counter
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import pytest
from gymnasium import spaces

from animat.data import replay
from animat.data.observation_statistics import init_observation_statistics
from animat.timestep import TimeStep
from tests.algorithms.shared import init_algorithm

CAPACITY, BATCH_SIZE, ENV_COUNT, MEMORY_SPAN, SEQUENCE_LENGTH = 64, 8, 3, 2, 4
# An observation is a state and the step's serial number, which the state hash ignores.
OBSERVATIONS = spaces.MultiDiscrete([3, 1024])


class Step(NamedTuple):
    serial: int  # the number of time steps before it, over all environments
    env_index: int
    previous: int | None  # the serial number of its predecessor in the episode
    state: int = 0
    action: int = 0


@pytest.fixture(scope="module")
def spec():
    settings = {"memory_size": 1, "memory_span": MEMORY_SPAN, "sequence_length": SEQUENCE_LENGTH}
    spec, _ = init_algorithm(OBSERVATIONS, spaces.Discrete(2), memory=True, **settings)
    return dataclasses.replace(spec, architecture=spec.architecture._replace(replay_size=CAPACITY))


def make_statistics(spec, is_noise=(False, True)):
    return init_observation_statistics(spec)._replace(is_noise=np.array(is_noise))


def make_steps(env_indices, reset_probability=0.2):
    """Return time steps of `env_indices`, in episodes of random length."""
    rng, latest, steps = np.random.default_rng(0), {}, []
    for serial, env_index in enumerate(env_indices):
        previous = None if rng.random() < reset_probability else latest.get(env_index)
        steps.append(Step(serial, env_index, previous, *rng.integers((3, 2)).tolist()))
        latest[env_index] = serial
    return steps


def make_rows(spec, steps):
    """Return the environment indices and the rows of `steps`."""
    rows = np.zeros((len(steps), spec.layout.width), np.float32)
    for row, step in zip(rows, steps, strict=True):
        observation, is_first = np.array([step.state, step.serial]), step.previous is None
        row[:] = spec.layout.pack(TimeStep(observation, step.action, 0, (1, 1), is_first, 0, 0))
    return np.int32([step.env_index for step in steps]), rows


@partial(jax.jit, static_argnums=0)
def add_batch(spec, statistics, buffer, env_indices, rows):
    extras = rows[:, 1:2] * np.float32([1, -1])  # the serial number, and its negative as the memory
    buffer, indices = replay.append_rows(buffer, env_indices, rows, extras)
    return replay.update_counts(spec, statistics, buffer, indices)


def fill_buffer(spec, steps, buffer=None, statistics=None):
    buffer, statistics = buffer or replay.init_replay(spec), statistics or make_statistics(spec)
    for start in range(0, len(steps), BATCH_SIZE):
        batch = make_rows(spec, steps[start : start + BATCH_SIZE])
        buffer = add_batch(spec, statistics, buffer, *batch)
    return jax.device_get(buffer)


@partial(jax.jit, static_argnums=0)
def gather_all_sequences(spec, buffer):
    indices = replay.find_sequences(spec, buffer, np.arange(CAPACITY))
    return replay.gather_sequences(spec, buffer, indices)


def get_predecessors(steps):
    """Map the serial number of each stored step to its predecessor's, if that is stored too."""
    stored = {step.serial: step.previous for step in steps[-CAPACITY:]}
    return {serial: previous for serial, previous in stored.items() if previous in stored}


def follow_links(links, serial, length):
    """Return the `length` serial numbers that `links` lead to from `serial`. The last repeats."""
    return [serial := links.get(serial, serial) for _ in range(length)]


def list_complete_episodes(steps, oldest_serial):
    """Return the serial numbers of the episodes that start at `oldest_serial` or later."""
    starts = {}
    for step in steps:
        starts[step.serial] = starts.get(step.previous, step.serial)
    return sorted((serial for serial in starts if starts[serial] >= oldest_serial), key=starts.get)


ORDERS = {
    "one env": lambda count: [0] * count,
    "round robin": lambda count: [serial % ENV_COUNT for serial in range(count)],
    "random": lambda count: np.random.default_rng(1).integers(ENV_COUNT, size=count).tolist(),
    "blocks": lambda count: [serial // 11 % ENV_COUNT for serial in range(count)],
}


@pytest.fixture(params=ORDERS)
def order(request):
    return ORDERS[request.param]


@pytest.fixture(params=[24, CAPACITY, 3 * CAPACITY + 24], ids=["filling", "full", "wrapped"])
def steps(request, order):
    return make_steps(order(request.param))


def test_ring_holds_the_latest_rows(spec, steps):
    buffer, stored = fill_buffer(spec, steps), steps[-CAPACITY:]
    assert (buffer.size, buffer.head) == (len(stored), len(steps) % CAPACITY)
    indices = [step.serial % CAPACITY for step in stored]
    np.testing.assert_array_equal(buffer.rows[indices], make_rows(spec, stored)[1])


def test_each_row_links_to_its_stored_neighbors_in_the_episode(spec, steps):
    buffer, predecessors = fill_buffer(spec, steps), get_predecessors(steps)
    successors = {previous: serial for serial, previous in predecessors.items()}
    for serial, *_ in steps[-CAPACITY:]:
        index = serial % CAPACITY
        assert buffer.find_previous(index) == predecessors.get(serial, serial) % CAPACITY
        assert buffer.next_offsets[index] == successors.get(serial, serial) - serial


def test_sequences_and_burn_in_never_cross_episodes_or_environments(spec, steps):
    batch = jax.device_get(gather_all_sequences(spec, fill_buffer(spec, steps)))
    predecessors = get_predecessors(steps)
    successors = {previous: serial for serial, previous in predecessors.items()}
    for serial, *_ in steps[-CAPACITY:]:
        burn_in = follow_links(predecessors, serial, MEMORY_SPAN + 1)[::-1]
        following, index = follow_links(successors, serial, SEQUENCE_LENGTH), serial % CAPACITY
        assert batch.rows[:, index, 1].tolist() == [*burn_in, serial, *following]
        assert batch.valid[:, index].tolist() == (np.diff([serial, *following]) > 0).tolist()
        assert batch.repeats[:, index].tolist() == following
        assert batch.memory[index] == -burn_in[0]


@pytest.mark.parametrize("gap", [CAPACITY - 1, CAPACITY, CAPACITY + 7, 2 * CAPACITY + 3])
def test_row_of_a_stalled_environment_does_not_link_to_an_overwritten_row(spec, gap):
    env_indices = [1, *[0] * gap, 1]
    steps = make_steps(env_indices + [1] * (-len(env_indices) % BATCH_SIZE), reset_probability=0)
    buffer, index = fill_buffer(spec, steps), (gap + 1) % CAPACITY
    assert buffer.find_previous(index) == index
    assert not buffer.count_indices[index].any()
    successors = (np.arange(CAPACITY) + buffer.next_offsets) % CAPACITY
    assert np.flatnonzero(successors == index).tolist() in ([], [index])


@pytest.mark.parametrize("pending_count", [0, 7])
@pytest.mark.parametrize("stored_count", [0, 24, CAPACITY, 3 * CAPACITY + 24])
def test_episode_rows_are_grouped_and_omit_episodes_with_an_overwritten_start(
    spec, order, stored_count, pending_count
):
    steps = make_steps(order(stored_count + pending_count))
    buffer, pending = fill_buffer(spec, steps[:stored_count]), make_rows(spec, steps[stored_count:])
    expected = list_complete_episodes(steps, stored_count - CAPACITY)
    assert replay.get_episode_rows(buffer, *pending)[:, 1].tolist() == expected


def test_episode_rows_include_an_episode_as_long_as_the_buffer(spec):
    steps = make_steps([0] * (CAPACITY + 7), reset_probability=0)
    buffer, pending = fill_buffer(spec, steps[:CAPACITY]), make_rows(spec, steps[CAPACITY:])
    assert replay.get_episode_rows(buffer, *pending)[:, 1].tolist() == [*range(len(steps))]


def test_counts_are_those_of_the_stored_transitions(spec, steps):
    expected = Counter(
        (steps[previous].state, steps[serial].action)
        for serial, previous in get_predecessors(steps).items()
    )
    counts = fill_buffer(spec, steps).counts
    hashes = make_statistics(spec).hash_states(spec.features, np.float32([[0, 0], [1, 0], [2, 0]]))
    assert Counter(dict(np.ndenumerate(counts[hashes]))) == expected
    assert counts.sum() == expected.total()


def test_old_transitions_are_counted_again_after_the_state_hash_changes(spec):
    steps = make_steps(ORDERS["random"](CAPACITY))
    buffer = fill_buffer(spec, steps[:-BATCH_SIZE], None, make_statistics(spec, (False, False)))
    assert buffer.counts.max() == 1
    counts = fill_buffer(spec, steps[-BATCH_SIZE:], buffer).counts
    np.testing.assert_array_equal(counts, fill_buffer(spec, steps).counts)


def test_rare_transition_is_sampled_as_often_as_all_the_frequent_ones(spec, order):
    steps = make_steps(order(CAPACITY + 24))
    predecessors = get_predecessors(steps)
    rare = [*predecessors][20]
    steps = [step._replace(state=0, action=int(step.serial == rare)) for step in steps]
    buffer = fill_buffer(spec, steps)
    starts = jax.jit(replay.sample_starts, static_argnums=2)(buffer, np.float32([0.5, 0.5]), 200)
    serials = buffer.rows[starts, 1].tolist()
    assert serials.count(predecessors[rare]) == pytest.approx(100, abs=2)
    assert set(serials) == set(predecessors.values())


def test_trimmed_buffer_is_restored_by_padding(spec, steps):
    buffer = fill_buffer(spec, steps)
    trimmed = replay.resize_replay(buffer, int(buffer.size))
    assert {len(ring) for ring in trimmed[: replay.RING_COUNT]} == {int(buffer.size)}
    for restored, expected in zip(replay.resize_replay(trimmed, CAPACITY), buffer, strict=True):
        np.testing.assert_array_equal(restored, expected)
