import numpy as np
import pytest

from animat.rollout.determinism import DeterminismMonitor
from animat.rollout.known_losses import KnownLosses
from animat.timestep import Layout

LAYOUT = Layout(observation=1, action=1, rewards=1, choices=0)


def make_rows(*steps, start=0):
    """One terminated episode, from the (action, next observation, reward) of each step."""
    rows = [
        [start, 0, 0, 1, 0, 0],
        *([observation, action, reward, 0, 0, 0] for action, observation, reward in steps),
    ]
    rows[-1][-2:] = 1, 1
    return np.float32(rows)


@pytest.mark.parametrize(
    ("rows", "deterministic"),
    [
        (make_rows((0, 1, 0), (0, 1, 0), (0, 1, 5)), True),
        (make_rows((1, 1, 2), (0, 1, 7)), True),
        (make_rows((0, 1, 0), (0, 1, 0), (0, 1, 4)), False),
        (make_rows((1, 1, 0), (0, 2, 0), (0, 1, 5)), False),
        (make_rows((0, 1, 0), (0, 1, 0)), False),
        (make_rows((0, 1, 0), start=3), False),
    ],
    ids=["repeat", "hidden inventory", "reward", "successor", "termination", "start"],
)
def test_one_contradiction_makes_an_environment_stochastic_for_good(rows, deterministic):
    original = make_rows((0, 1, 0), (0, 1, 0), (0, 1, 5))
    first, restored = DeterminismMonitor(LAYOUT), DeterminismMonitor(LAYOUT)
    first.add_rows([0, 0], original[:2])
    restored.set_state(first.get_state())
    later = np.vstack([original[2:], rows, original])
    restored.add_rows([0] * len(later), later)
    assert restored.deterministic == deterministic


def test_interleaved_environments_are_compared_with_their_own_previous_rows():
    episodes = (
        make_rows((0, 1, 0), (0, 2, 0), (0, 3, 5)),
        make_rows((1, 4, 1), (0, 2, 0), (0, 3, 7)),
    )
    monitor, interleaved = DeterminismMonitor(LAYOUT), np.stack(episodes, axis=1).reshape(8, -1)
    monitor.add_rows([0, 1] * 4, interleaved)
    monitor.add_rows([1] * 4 + [0] * 4, np.vstack(episodes))
    assert monitor.deterministic and monitor.episode_count == 4


def compute_losses(training, episode, **options):
    known = KnownLosses(
        LAYOUT.unpack(np.vstack(training)), np.array([0]), np.array([True]), **options
    )
    return known.compute_losses(LAYOUT.unpack(episode))[:, 0].tolist()


def test_a_loss_counts_against_the_transition_that_met_it():
    training = [make_rows((0, 1, 1)), make_rows((1, 1, 2))] * 20 + [make_rows((1, 1, -98))]
    assert compute_losses(training, make_rows((0, 1, 1))) == [0, 0, 0]
    assert compute_losses(training, make_rows((1, 1, 2))) == [100, 100, 100]


def test_in_a_new_state_a_loss_counts_against_its_action_without_being_attributed():
    training = [make_rows((0, 1, 1)), make_rows((1, 1, 2))] * 20 + [make_rows((1, 1, -98))]
    assert compute_losses(training, make_rows((0, 1, 1), start=7)) == [0, 0, 0]
    assert compute_losses(training, make_rows((1, 1, 2), start=7)) == [0, 100, 100]


def test_a_known_termination_risks_the_rewards_after_it():
    survived = make_rows((0, 1, 1), (0, 2, 1), (0, 3, 1))
    assert compute_losses([survived, make_rows((0, 1, 1))], survived) == [2, 2, 2]


def test_with_memory_a_loss_after_another_history_is_not_attributed():
    right, wrong = (
        make_rows((0, 1, 0), (0, 3, 0), (1, 0, 1)),
        make_rows((0, 2, 0), (0, 3, 0), (1, 0, -1)),
    )
    assert compute_losses([right, wrong], right)[0] == 2
    assert compute_losses([right, wrong], right, use_history=True)[0] == 0
