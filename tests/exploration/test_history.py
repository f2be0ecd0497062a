import numpy as np
from gymnasium import spaces

from animat.exploration import history
from tests.algorithms.shared import init_algorithm


def test_history_counts_revisits_and_tried_actions_within_one_episode():
    spec, _ = init_algorithm(spaces.Discrete(9), spaces.Discrete(3))
    recent = history.init_recurrent_state(spec).history
    # Each pair is a state hash and the action that led to it.
    for index, (state_hash, action) in enumerate([(7, 0), (8, 2), (7, 1), (7, 2), (7, 0)]):
        recent = history.extend_history(recent, state_hash, np.array([action]), index == 0)
    assert history.count_repeats(recent) == 3
    assert history.find_tried_actions(spec, recent).sum(axis=1).tolist() == [1, 0, 2]
    recent = history.extend_history(recent, 7, np.array([0]), True)
    assert history.count_repeats(recent) == 0
    assert not history.find_tried_actions(spec, recent).any()
