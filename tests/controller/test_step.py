"""The contract of `tick` and `frozen_tick` with their caller."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from gymnasium import spaces

from animat.controller import Settings, frozen_tick, init, make_design, tick
from animat.spaces import Codec
from animat.timestep import TimeStep
from tests.controller.compilation import jit_unoptimized

OBSERVATION_SPACE = spaces.Box(-np.inf, np.inf, (3,))
DISCRETE_ACTIONS = spaces.Discrete(4, start=-1)
BOX_ACTIONS = spaces.Box(np.float32([0, -3]), np.float32([10, 1]))
STEP_COUNT = 60


def make_small_design(action_space, *, mapping=None, step_rule=None, **settings):
    settings = Settings(head_start=0, controller_hidden=1, model_hidden=2, **settings)
    codecs = Codec.of(OBSERVATION_SPACE), Codec.of(action_space)
    return make_design(settings, *codecs, ["food"], mapping=mapping, step_rule=step_rule)


# Tests share this design, and therefore its compilation of `run_timesteps`.
DESIGN = make_small_design(BOX_ACTIONS, noise=1.0)


def make_timesteps(design=DESIGN, seed=0):
    """Return a random episode. `run_timesteps` replaces its NaN actions with the selected ones."""
    rng = np.random.default_rng(seed)
    return TimeStep(
        observation=rng.normal(size=(STEP_COUNT, 3)).astype(np.float32),
        action=np.full((STEP_COUNT, design.actions.size), np.nan, np.float32),
        reward=rng.normal(size=(STEP_COUNT, 1)).astype(np.float32),
        allowed=np.ones((STEP_COUNT, design.actions.choices), bool),
        first=np.arange(STEP_COUNT) == 0,
        last=np.zeros(STEP_COUNT, bool),
        terminal=np.zeros(STEP_COUNT, bool),
    )


@cache
def get_initial_state(design=DESIGN):
    return jit_unoptimized(partial(init, design))(jax.random.PRNGKey(0))


@partial(jit_unoptimized, static_argnums=(0, 3))
def run_timesteps(design, state, timesteps, agent_step):
    def run_step(state, timestep):
        executed = jnp.where(jnp.isnan(timestep.action), state.carried.action, timestep.action)
        state, action = agent_step(design, state, timestep._replace(action=executed))
        return state, (action, state.carried.diagnostics)

    return jax.lax.scan(run_step, state, timesteps)


def train_controller(timesteps, design=DESIGN):
    """Return the final state, the actions and the diagnostics of a new controller."""
    state, outputs = run_timesteps(design, get_initial_state(design), timesteps, tick)
    return jax.device_get((state, *outputs))


def test_planned_discrete_actions_respect_start_and_mask():
    design = make_small_design(DISCRETE_ACTIONS, noise=1.0, plan_horizon=2)
    masks = np.random.default_rng(0).permuted(np.tile([0, 0, 1, 1], (STEP_COUNT, 1)), axis=1) > 0
    _, actions, _ = train_controller(make_timesteps(design)._replace(allowed=masks), design)
    assert set(actions[:, 0].tolist()) == {-1, 0, 1, 2}
    assert masks[np.arange(STEP_COUNT), np.asarray(actions[:, 0], int) + 1].all()


def test_actions_span_their_bounds_and_state_shapes_are_constant():
    state, actions, _ = train_controller(make_timesteps())
    assert actions.dtype == np.float32
    expected_bounds = [BOX_ACTIONS.low, BOX_ACTIONS.high]
    np.testing.assert_array_equal([actions.min(0), actions.max(0)], expected_bounds)
    assert jax.tree.map(np.shape, state) == jax.tree.map(np.shape, get_initial_state())


def test_behaviour_is_invariant_to_observation_and_reward_scale():
    timesteps = make_timesteps()
    scaled_timesteps = timesteps._replace(
        observation=1000 + 3 * timesteps.observation, reward=1000 * timesteps.reward
    )
    _, actions, diagnostics = train_controller(timesteps)
    _, scaled_actions, scaled_diagnostics = train_controller(scaled_timesteps)
    np.testing.assert_allclose(actions, scaled_actions, atol=0.01)
    np.testing.assert_allclose(diagnostics.mismatch[2:], scaled_diagnostics.mismatch[2:], atol=0.01)


def test_overridden_actions_update_the_model_but_not_the_controller():
    def train_with_action(action):
        actions = np.tile(np.float32(action), (STEP_COUNT, 1))
        return train_controller(make_timesteps()._replace(action=actions))[0].params

    first, second = train_with_action([1.2345, -2.345]), train_with_action([8.765, 0.123])
    assert np.abs(first.model_weights - second.model_weights).max() > 0.01
    initial = get_initial_state().params
    np.testing.assert_array_equal(first.controller_weights, initial.controller_weights)
    on_policy = train_controller(make_timesteps())[0].params
    assert np.abs(on_policy.controller_weights - first.controller_weights).max() > 1e-3


def test_frozen_tick_keeps_params_and_resets_between_episodes():
    trained, _, _ = train_controller(make_timesteps())
    action_sequences = []
    for seed in (1, 2):
        state, _ = run_timesteps(DESIGN, trained, make_timesteps(seed=seed), frozen_tick)
        jax.tree.map(np.testing.assert_array_equal, state.params, trained.params)
        _, (actions, _) = run_timesteps(DESIGN, state, make_timesteps(seed=3), frozen_tick)
        action_sequences.append(actions)
    np.testing.assert_array_equal(*action_sequences)


@pytest.mark.parametrize("terminal", [False, True])
def test_termination_but_not_truncation_counts_as_zero_reward(terminal):
    first, last = np.arange(STEP_COUNT) % 10 == 0, np.arange(STEP_COUNT) % 10 == 9
    timesteps = make_timesteps()._replace(
        reward=np.float32(~first)[:, None], first=first, last=last, terminal=last & terminal
    )
    state, _, diagnostics = train_controller(timesteps)
    np.testing.assert_array_equal(diagnostics.pain[1:, 0], first[1:] & terminal)
    assert state.params.statistics.min_reward == 1 - terminal


def test_custom_mapping_and_step_rule_are_used():
    design = make_small_design(
        BOX_ACTIONS, mapping=jnp.tanh, step_rule=lambda _: optax.set_to_zero()
    )
    state, _, diagnostics = train_controller(make_timesteps(design), design)
    expected_curiosity = np.tanh(diagnostics.mismatch / 0.1)
    np.testing.assert_allclose(diagnostics.curiosity, expected_curiosity, atol=1e-5)
    initial = get_initial_state(design).params
    np.testing.assert_array_equal(state.params.model_weights, initial.model_weights)
