import numpy as np
import pytest

from animat import Animat
from animat.planning.tabular_model import TabularModel
from animat.rollout.episode import Episode
from tests.probes import SMALL, Probe, choose_meal


@pytest.fixture
def model():
    return TabularModel(Animat.for_env(Probe(choose_meal), **SMALL).spec, 0.99, enabled=True)


def make_rows(*steps):
    """Return an episode of `steps`, each (action, next state, food). Water is -1 at each step."""
    rows = [[0, 0, 0, 0, 1, 1, 1, 1, 0, 0]]
    rows += [[state, action, food, -1, 1, 1, 1, 0, 0, 0] for action, state, food in steps]
    rows[-1][-2:] = 1, 1
    return np.float32(rows)


def compute_path_returns(model, paths):
    return [Episode(model.spec.layout, rows).compute_returns(1)[1].tolist() for rows in paths]


def test_paths_combine_episodes_and_exclude_stochastic_transitions(model):
    model.add_episode(make_rows((0, 1, 0), (0, 2, 0), (0, 3, 9)))
    paths = model.add_episode(make_rows((1, 2, 0), (1, 4, 1)))
    assert sorted(compute_path_returns(model, paths)) == [[1, -2], [9, -2]]
    assert model.add_episode(make_rows((2, 4, 5))) != []
    # Action 1 in state 0 now has two outcomes, so state 2 is reached through state 1 again.
    paths = model.add_episode(make_rows((1, 3, 7)))
    assert [9, -3] in compute_path_returns(model, paths)
    assert not any(rows[1, 1] == 1 for rows in paths)


def test_second_initial_state_disables_the_model(model):
    assert model.add_episode(make_rows((2, 4, 5))) != []
    rows = make_rows((2, 4, 5))
    rows[0, 0] = 1
    assert model.add_episode(rows) == [] and not model.enabled
