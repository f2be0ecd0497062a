"""Caution's functions, on one decision whose risks are known exactly."""

from functools import partial

import jax
import numpy as np
import pytest
from gymnasium import spaces

from animat import Animat, AnimatError, Caution, Reward
from animat.algorithms.q_learning import caution
from animat.data.return_statistics import ReturnStatistics
from animat.pareto.confidence import compute_percentile
from tests.algorithms.shared import init_algorithm
from tests.probes import Probe, choose_meal

GAMMA, MIN_RETURN, MAX_RETURN = 0.5, -4, 4
ATOM_SPACING = (MAX_RETURN - MIN_RETURN) / (caution.ATOM_COUNT - 2)


class Decision:
    """Action 0 returns 1. Action 1 returns -4 with `loss_probability`, and otherwise 3."""

    def __init__(self, loss_probability):
        motives = [Reward("food"), Caution("food", percentile=5)]
        self.spec, state = init_algorithm(
            spaces.Discrete(2), spaces.Discrete(2), motives, gamma=GAMMA
        )
        gains, losses = np.full((3, 1), float(MAX_RETURN)), np.full((3, 1), float(-MIN_RETURN))
        self.params = state.params._replace(returns=ReturnStatistics(gains, losses, np.zeros(1)))
        (self.atoms,) = atoms = caution.compute_atoms(self.spec, self.params)
        self.risks = np.float32(
            [atoms > 1, np.where(atoms > 3, 1, loss_probability * (atoms > -4))]
        )

    def make_timestep(self, reward=0, terminal=False):
        row = np.float32([0, 0, reward, 1, 1, False, terminal, terminal])
        return self.spec.layout.unpack(row)

    def call(self, function, *arguments):
        return np.asarray(call_compiled(function, self.spec, self.params, *arguments))[0]

    def update_threshold(self, threshold=0.0, reward=0, target=-np.inf, restarts=False):
        arguments = self.make_timestep(reward), np.float32([threshold]), np.float32([target])
        return self.call(caution.update_thresholds, self.risks, *arguments, restarts)


@partial(jax.jit, static_argnums=(0, 1))
def call_compiled(function, spec, *arguments):
    return function(spec, *arguments)


def test_percentile_is_the_largest_value_that_the_other_samples_reach():
    assert compute_percentile(np.array([0] * 5 + [9] * 95), 0.05) == 9
    assert compute_percentile(np.array([0] * 6 + [9] * 94), 0.05) == 0


@pytest.mark.parametrize(
    ("loss_probability", "expected_threshold", "expected_action"), [(0.04, 3, 1), (0.08, 1, 0)]
)
def test_risk_is_taken_only_within_the_percentile(
    loss_probability, expected_threshold, expected_action
):
    decision = Decision(loss_probability)
    threshold = decision.update_threshold(restarts=True)
    assert expected_threshold - ATOM_SPACING < threshold <= expected_threshold
    arguments = decision.risks, np.float32([threshold]), np.ones(2, bool)
    values = decision.call(caution.compute_caution_values, *arguments)
    assert values.argmax() == expected_action
    assert values.max() == pytest.approx(threshold)


def test_threshold_is_the_discounted_return_that_remains():
    decision = Decision(0.08)
    assert decision.update_threshold(target=2.5, restarts=True) == 2.5
    assert decision.update_threshold(2.5, reward=1) == (2.5 - 1) / GAMMA


@pytest.mark.parametrize("reward", [-4, 4])
def test_threshold_outside_the_range_of_returns_restarts(reward):
    decision = Decision(0.08)
    assert decision.update_threshold(0, reward) == decision.update_threshold(restarts=True)


def test_risk_target_of_a_terminal_step_is_whether_its_reward_is_below_the_atom():
    decision = Decision(0.08)
    timestep = decision.make_timestep(reward=2, terminal=True)
    targets = decision.call(caution.compute_risk_targets, timestep, decision.risks)
    np.testing.assert_array_equal(targets, decision.atoms > 2)


def test_risk_target_is_the_least_risk_of_missing_the_remaining_return():
    decision = Decision(0.08)
    targets = decision.call(caution.compute_risk_targets, decision.make_timestep(1), decision.risks)
    # The safe action returns 1 + 0.5 * 1 in all, and the risky one at most 1 + 0.5 * 3.
    risks = np.interp([1.3, 1.7, 2.3, 2.7], decision.atoms, targets)
    np.testing.assert_allclose(risks, [0, 0.08, 0.08, 1], atol=1e-6)


def test_invalid_cautions_are_rejected():
    with pytest.raises(AnimatError, match="from 1 to 99"):
        Caution("food", 0.05)
    with pytest.raises(AnimatError, match="Unknown Reward motive 'water'"):
        Animat.for_env(Probe(choose_meal), motives=[Reward("food"), Caution("water")])
