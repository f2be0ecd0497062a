"""Compares `tick` with the paper's scalar loops, with autodiff, and with a NumPy reference."""

import math
from collections import defaultdict
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from msgspec.structs import replace

from animat.controller import PRINTED, Settings, init, jit_one, make_design, tick
from animat.controller.dynamics import replace_prefix, run_model
from animat.spaces import Codec
from animat.timestep import TimeStep
from benchmarks.controller import numpy_reference, speed
from benchmarks.controller.experiment import make_env_design
from benchmarks.controller.tasks import FLIP_FLOP
from tests.controller.compilation import jit_unoptimized

OBSERVATION_SIZE, PAIN_COUNT, OUTPUT_COUNT = 3, 2, 2
DESIRED_PAINS = (0.0, 0.75)
INITIAL_INPUTS = [1.0, 0.0, 1.0, 0.0, 0.0]


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


def make_controller(settings):
    """Return a design and state for which scaling is the identity, and pain is -reward."""
    settings = replace(settings, desired={"b": -0.75}, controller_hidden=1, model_hidden=2)
    settings = replace(settings, controller_weight=1.0, model_weight=1.0)
    observations = Codec.of(spaces.MultiBinary(OBSERVATION_SIZE))
    actions = Codec.of(spaces.Box(0, 1, (OUTPUT_COUNT,)))
    design = make_design(settings, observations, actions, ["a", "b"], [-1, -1], [0, 0])
    return design, jit_unoptimized(partial(init, design))(jax.random.PRNGKey(1))


def make_timestep(inputs, action, first):
    inputs = jnp.asarray(inputs)
    flags = jnp.asarray(first), jnp.array(False), jnp.array(False)
    return TimeStep(
        inputs[:OBSERVATION_SIZE],
        jnp.asarray(action),
        -inputs[OBSERVATION_SIZE:],
        jnp.zeros(0, bool),
        *flags,
    )


def simulate_inputs(step, action):
    """Return observations and pains in [0, 1] that depend on `step` and `action`."""
    waves = [
        math.sin(step * (k + 1) + 3 * action[k % 2]) for k in range(OBSERVATION_SIZE + PAIN_COUNT)
    ]
    return [(wave + 1) / 2 for wave in waves]


def run_paper_algorithm(settings, controller, model, initial_inputs, step_count):
    """Run section 1 in the paper's notation. Yield each action, and W_C and W_M after step 4."""
    inputs = [("input", k) for k in range(OBSERVATION_SIZE + PAIN_COUNT)]
    c_units = [("C", k) for k in range(len(controller))]
    m_units = [("M", k) for k in range(len(model))]
    a_units, pred = c_units[:OUTPUT_COUNT], dict(zip(inputs, m_units, strict=False))
    desired = dict(zip(inputs[OBSERVATION_SIZE:], DESIRED_PAINS, strict=True))
    sources = {i: [*inputs, *c_units, "bias"] for i in c_units}
    sources |= {i: [*inputs, *a_units, *m_units, "bias"] for i in m_units}
    w_c = {(i, j): controller[i[1], n] for i in c_units for n, j in enumerate(sources[i])}
    w_m = {(i, j): model[i[1], n] for i in m_units for n, j in enumerate(sources[i])}
    w = w_c | w_m
    y, p = defaultdict(float, bias=1.0), defaultdict(float)
    for k, value in zip(inputs, initial_inputs, strict=True):
        y[k] = y[pred[k]] = value  # `tick` teacher-forces the first timestep too

    def update_units(units, weights):
        y_new = {i: 1 / (1 + math.exp(-sum(w[i, j] * y[j] for j in sources[i]))) for i in units}
        p_new = {}
        for i, j in weights:
            for k in units:
                indirect = sum(w[k, other] * p[other, i, j] for other in sources[k])
                p_new[k, i, j] = y_new[k] * (1 - y_new[k]) * (indirect + (i == k) * y[j])
        y.update(y_new)
        p.update(p_new)

    for step in range(step_count):
        for _ in range(settings.controller_iterations):  # step 1
            update_units(c_units, w_c)
        action = [y[k] for k in a_units]  # step 2
        y_new = dict(zip(inputs, simulate_inputs(step, action), strict=True))
        for _ in range(settings.model_iterations):  # step 3
            update_units(m_units, w)
        for i, j in w_m:  # step 4
            negative_gradient = sum((y_new[k] - y[pred[k]]) * p[pred[k], i, j] for k in inputs)
            w[i, j] += settings.model_rate * negative_gradient
        for i, j in w_c:
            negative_gradient = sum((c - y_new[k]) * p[pred[k], i, j] for k, c in desired.items())
            w[i, j] += settings.controller_rate * negative_gradient
        for k in inputs:
            y[k] = y[pred[k]] = y_new[k]
            for i, j in w_m:
                p[pred[k], i, j] = 0.0
            for i, j in w_c:
                p[k, i, j] = p[pred[k], i, j]
        yield action, [w[key] for key in w_c], [w[key] for key in w_m]


@pytest.mark.parametrize("iterations", [(1, 1), (2, 3)])
def test_200_steps_match_the_paper_algorithm(float64, iterations):
    settings = replace(PRINTED, controller_iterations=iterations[0], model_iterations=iterations[1])
    design, state = make_controller(settings)
    initial = jax.device_get(state.params)
    agent_step = jit_unoptimized(partial(tick, design))
    state, action = agent_step(state, make_timestep(INITIAL_INPUTS, np.zeros(OUTPUT_COUNT), True))
    reference = run_paper_algorithm(
        settings,
        initial.controller_weights.reshape(design.controller_shape),
        initial.model_weights.reshape(design.model_shape),
        INITIAL_INPUTS,
        200,
    )
    for step, (expected_action, expected_controller, expected_model) in enumerate(reference):
        np.testing.assert_allclose(action, expected_action, rtol=0, atol=1e-11)
        inputs = simulate_inputs(step, action.tolist())
        state, action = agent_step(state, make_timestep(inputs, action, False))
        np.testing.assert_allclose(state.params.controller_weights, expected_controller, 0, 1e-11)
        np.testing.assert_allclose(state.params.model_weights, expected_model, 0, 1e-11)
    assert np.abs(state.params.controller_weights - initial.controller_weights).max() > 0.01


FROZEN = {"controller_rate": 0.0, "model_rate": 0.0, "credit_decay": 1.0, "head_start": 100}
CASES = {
    "printed, with learn_spread": replace(
        PRINTED, **FROZEN, noise=0.05, learn_spread=True, controller_iterations=2
    ),
    "default": Settings(**FROZEN, noise=0.0, curiosity=0.0, sensitivity_limit=1e9),
}


@pytest.mark.parametrize("case", CASES)
def test_sensitivities_match_autodiff(float64, case):
    """The model's are exact for any inputs; the controller's, if the model generates the inputs."""
    design, initial = make_controller(CASES[case])
    if case == "default":  # small weights keep the linear predictions in (0, 1)
        params = initial.params._replace(model_weights=initial.params.model_weights / 10)
        initial = initial._replace(params=params)

    def get_activations(state):
        activations, action = state.carried.activations, state.carried.action
        return activations._replace(controller=replace_prefix(activations.controller, action))

    def unroll_controller(weights, use_model_inputs):
        # Step -1 is the first timestep. Including it in the scan compiles `tick` only once.
        def run_step(state, step):
            first = step < 0
            predictions = run_model(design, state.params, get_activations(state)).activations
            scripted_inputs = (1 + jnp.sin(step + jnp.arange(design.input_count))) / 2
            scripted_action = jnp.full(OUTPUT_COUNT, 0.5 + jnp.cos(step) / 3)
            inputs = jnp.where(use_model_inputs, predictions[: design.input_count], scripted_inputs)
            action = jnp.where(use_model_inputs, state.carried.action, scripted_action)
            inputs = jnp.where(first, jnp.array(INITIAL_INPUTS), inputs)
            timestep = make_timestep(inputs, jnp.where(first, 0, action), first)
            return state._replace(carried=tick(design, state, timestep)[0].carried), inputs

        state = initial._replace(params=initial.params._replace(**weights))
        state, inputs = jax.lax.scan(run_step, state, jnp.arange(-1.0, 12.0))
        return get_activations(state), (state.carried.sensitivities, inputs[1:])

    differentiate = jit_unoptimized(jax.jacfwd(unroll_controller, has_aux=True))

    def compute_sensitivities(use_model_inputs):
        names = "controller_weights", "model_weights"
        weights = {name: getattr(initial.params, name) for name in names}
        expected, (actual, inputs) = jax.device_get(differentiate(weights, use_model_inputs))
        assert ((inputs > 0) & (inputs < 1)).all()  # otherwise scaling would have clipped them
        return expected, actual

    expected, actual = compute_sensitivities(use_model_inputs=True)
    for name, jacobians in expected._asdict().items():
        assert np.abs(getattr(actual, name)).max() > 1e-4
        np.testing.assert_allclose(getattr(actual, name), jacobians["controller_weights"], 0, 1e-12)
    expected, actual = compute_sensitivities(use_model_inputs=False)
    expected_hidden = expected.model["model_weights"][design.input_count :]
    np.testing.assert_allclose(actual.model_hidden, expected_hidden, 0, 1e-12)


@pytest.fixture(scope="module")
def flip_flop_case():
    """A design, its initial state, and 200 recorded events with their targets."""
    design = make_env_design(FLIP_FLOP, Settings(noise=0.0, head_start=20, sensitivity_limit=3.0))
    state = jit_unoptimized(partial(init, design))(jax.random.PRNGKey(0))
    return design, state, speed.record_events(200)


@pytest.mark.parametrize("fused", [False, True])
def test_default_tick_matches_the_numpy_reference(flip_flop_case, fused):
    design, state, data = flip_flop_case
    train = partial(speed.train_on_events, design)
    train = jit_one(design, train) if fused else jit_unoptimized(train)
    # Any `dot` operation would prevent XLA from fusing the steps into one kernel.
    assert (
        not fused or " dot(" not in jit_unoptimized(train).lower(state, *data).compile().as_text()
    )
    _, actions = train(state, *data)
    expected = numpy_reference.train_on_events(design, state.params, *data)
    np.testing.assert_allclose(actions[:-1, 0], expected, atol=1e-4)
