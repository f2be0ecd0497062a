import gymnasium
import jax
import numpy as np
import optax
import pytest
from gymnasium import spaces

import animat
from animat import AnimatError, CuriousController
from tests.probes import Probe, compute_episode_return, run_own_loop


def reward_action(state, action, rng):
    """The first reward equals the action, and the episode never terminates."""
    return 0, (action, 0), False


def test_batched_seeds_train_as_they_would_separately():
    env_id, template = "cart-pole-v0", CuriousController.for_env("cart-pole-v0", head_start=0)
    batched = animat.train(env_id, steps=200, seed=[3, 4], agent=template)
    single = animat.train(env_id, steps=200, seed=4, agent=template.make_untrained(4))
    models = [agent.state.params.model_weights for agent in (*batched, single)]
    np.testing.assert_allclose(models[1], models[2], atol=1e-3)
    assert np.abs(models[0] - models[1]).max() > 0.1
    assert (template.steps, batched[0].steps) == (0, 200)


def test_compiled_and_python_loops_count_the_same_steps():
    class IdentityWrapper(gymnasium.Wrapper):
        """With any wrapper, a built-in environment is stepped from Python."""

    def count_steps(env):
        agent = animat.train(env, steps=3000, agent=CuriousController.for_env(env))
        params = agent.state.params
        return agent.steps, params.warmup_steps_left, params.statistics.sample_count

    assert count_steps(IdentityWrapper(gymnasium.make("flip-flop-v0"))) == count_steps(
        "flip-flop-v0"
    )


def test_training_never_cuts_a_continuing_episode():
    env, step_indices = Probe(reward_action), []
    env.rule = lambda *step: (step_indices.append(env.episode_steps), reward_action(*step))[1]
    animat.train(env, steps=1500, agent=CuriousController.for_env(env))
    assert step_indices[:1500] == list(range(1500))


def test_saved_controller_continues_identically(tmp_path):
    env, other_env = Probe(reward_action), Probe(reward_action)
    uninterrupted, restored = (CuriousController.for_env(env, head_start=10) for _ in range(2))
    actions = run_own_loop(uninterrupted, env, 200)
    first_actions = run_own_loop(restored, other_env, 100)
    restored.save(tmp_path)
    restored = animat.load(tmp_path)
    assert first_actions + run_own_loop(restored, other_env, 100) == actions
    np.testing.assert_equal(restored.get_saved_state()[1], uninterrupted.get_saved_state()[1])


def test_frozen_policy_resets_between_episodes_and_learns_nothing():
    env = gymnasium.make("Pendulum-v1")
    agent = animat.train(env, steps=250, agent=CuriousController.for_env(env))
    policy, other = agent.policy(), agent.policy()
    compute_episode_return(policy, env, seed=1)
    assert compute_episode_return(policy, env, seed=2) == compute_episode_return(other, env, seed=2)
    params = policy.get_bound_policy().params.inference
    np.testing.assert_array_equal(params.model_weights, agent.state.params.model_weights)


@pytest.mark.parametrize("rule", [optax.adam, optax.adam(1e-3)], ids=["factory", "instance"])
def test_custom_parts_are_used_and_restored_from_the_caller(tmp_path, rule):
    parts = {"mapping": lambda ratio: 0 * ratio + 0.25, "step_rule": rule}
    agent = CuriousController.for_env(Probe(reward_action), **parts)
    run_own_loop(agent, Probe(reward_action), 10)
    agent.save(tmp_path)
    with pytest.raises(AnimatError, match="its own mapping and step_rule"):
        animat.load(tmp_path)
    loaded = animat.load(tmp_path, parts=parts)
    assert loaded.diagnostics.curiosity == 0.25
    assert jax.tree.leaves(loaded.state.params.model_optimizer_state)[0] == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"curiosty": 1}, "nearest is 'curiosity'"),
        ({"desired": {"fod": 1}}, "nearest is 'food'"),
        ({"mapping": "nearmiss"}, "nearest is 'near-miss'"),
        ({"mapping": 3}, "a name or a function"),
        ({"model_hidden": 50_000}, "GiB"),
    ],
)
def test_invalid_settings_are_named(settings, message):
    with pytest.raises(AnimatError, match=message):
        CuriousController.for_env(Probe(reward_action), **settings)


def test_overflow_raises_an_error_before_an_action_is_returned():
    space = spaces.Box(-1, 1, (1,))
    agent = CuriousController(space, space, step_rule="printed", model_rate=1e6, head_start=0)
    with pytest.raises(AnimatError, match="overflowed"):
        for step in range(1000):
            assert agent.act([np.sin(step)]) in space
            agent.observe([np.sin(step + 1)], np.cos(step), False, False)
