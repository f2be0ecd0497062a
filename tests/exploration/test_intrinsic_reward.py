import numpy as np
import pytest
from gymnasium import spaces

from animat import Curiosity
from animat.exploration.intrinsic_reward import (
    MIN_ERROR_SCALES,
    Transitions,
    compute_intrinsic_rewards,
)
from animat.motives.signals import REVISIT_REWARD, SIGNALS, ActionCounts
from tests.algorithms.shared import init_algorithm

ERROR_NAMES = ["mismatch", "surprise", "progress", "disagreement"]


def compute_rewards(signal, errors, repeats=0, error_scales=(1, 1, 1, 1)):
    """Return `signal`'s reward for each row of `errors`, which is in the order of ERROR_NAMES."""
    spec, state = init_algorithm(spaces.Discrete(2), spaces.Discrete(2), [Curiosity(signal)])
    intrinsic = state.training.online.intrinsic._replace(error_scales=np.float32(error_scales))
    transitions = Transitions(*np.zeros((4, len(errors), 1)), np.full(len(errors), repeats))
    rewards = compute_intrinsic_rewards(spec, intrinsic, transitions, np.float32(errors))
    return np.asarray(rewards)[:, 0]


@pytest.mark.parametrize("signal", ERROR_NAMES)
def test_model_based_signal_reads_only_its_own_error(signal):
    rewards = compute_rewards(signal, 4 * np.eye(4))
    assert rewards.tolist() == [0.5 * (name == signal) for name in ERROR_NAMES]


def test_error_is_relative_to_its_running_mean_down_to_a_floor():
    assert compute_rewards("mismatch", 40 * np.eye(4), error_scales=[10] * 4)[0] == 0.5
    errors = 4 * np.diag(MIN_ERROR_SCALES)
    assert compute_rewards("mismatch", errors, error_scales=[1e-9] * 4)[0] == pytest.approx(0.5)


def test_near_miss_peaks_between_a_match_and_a_large_error():
    errors = np.outer([0, 0.25, 3, 3], [1, 0, 0, 0])
    assert compute_rewards("near-miss", errors) == pytest.approx([0, 1, 0, 0], abs=1e-6)


@pytest.mark.parametrize(("signal", "expected"), [("novelty", REVISIT_REWARD), ("episodic", 0)])
def test_count_based_signal_is_lower_for_a_revisited_state(signal, expected):
    assert compute_rewards(signal, np.eye(4), repeats=0) == pytest.approx(1)
    assert compute_rewards(signal, np.eye(4), repeats=2) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("signal", "has_random_starts", "expected"),
    [
        ("novelty", False, [1, 1 / 16]),
        ("novelty", True, [1, 1 / 2]),
        ("episodic", False, [1, 1 / 4]),
        ("mismatch", False, [1, 1]),
    ],
)
def test_count_bonus_decays_with_the_signals_own_count(signal, has_random_starts, expected):
    counts = ActionCounts(np.array([0, 3]), np.array([0, 1]), np.array(has_random_starts))
    assert SIGNALS[signal].compute_count_bonus(counts).tolist() == pytest.approx(expected)
