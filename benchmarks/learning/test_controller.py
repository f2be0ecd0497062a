"""Long learning runs of the 1991 controller: pytest benchmarks/learning/test_controller.py"""

import gymnasium
import numpy as np
import pytest

from animat.controller import Settings
from benchmarks.controller.experiment import (
    evaluate_policy,
    make_env_design,
    run_experiment,
    run_steps,
)
from benchmarks.controller.gymnasium_loop import collect_episode_returns
from benchmarks.controller.tasks import EXPLORING, FLIP_FLOP, PLAYGROUND


@pytest.fixture(scope="module")
def pain_by_variant():
    """The frozen policy's flip-flop pain, with axes (without and with planning, seed, step)."""
    designs = [make_env_design(FLIP_FLOP, Settings(plan_horizon=horizon)) for horizon in (0, 2)]

    def run_epoch(design, run):
        run, _ = run_steps(FLIP_FLOP, design, run, 50_000)
        arguments = run.agent_state.params, run.env_state.key, 1000
        return run, [-evaluate_policy(FLIP_FLOP, variant, *arguments).reward for variant in designs]

    variants = {"both": {}, "no model": {"model_rate": 0}, "no controller": {"controller_rate": 0}}
    pain = run_experiment(FLIP_FLOP, designs[0], range(2), run_epoch, 1, list(variants.values()))
    return dict(zip(variants, np.array(pain).squeeze().swapaxes(0, 1), strict=True))


def test_flip_flop_is_solved_only_if_the_model_learns(pain_by_variant):
    assert ((pain_by_variant["both"][0] >= 0.5).mean(axis=1) < 0.005).all()
    assert ((pain_by_variant["no model"][0] >= 0.5).mean(axis=1) > 0.1).all()


def test_planning_reduces_pain_of_an_untrained_controller(pain_by_variant):
    baseline, planned = pain_by_variant["no controller"].mean(axis=2)
    assert (planned < 0.7 * baseline).all()


def test_curiosity_increases_time_in_the_learnable_region():
    def is_in_learnable_region(run):
        return run.env_state.state.position > 0.6

    def run_epoch(design, run):
        return run_steps(PLAYGROUND, design, run, 10_000, is_in_learnable_region)

    design, variants = make_env_design(PLAYGROUND, EXPLORING), [{}, {"curiosity": 0.0}]
    curious, control = run_experiment(PLAYGROUND, design, range(4), run_epoch, 2, variants)
    assert curious[:, 1].mean() > 1.5 * control[:, 1].mean()


def test_learns_gymnasium_cart_pole_with_discrete_actions():
    returns = collect_episode_returns(gymnasium.make("CartPole-v1"), Settings(), 35_000, seed=0)
    # The first 100 episodes fall within the warm-up, before the controller is updated.
    assert np.mean(returns[-20:]) > 2 * np.mean(returns[:100])
