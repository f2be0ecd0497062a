import dataclasses
import json
import subprocess
import sys

import jax
import numpy as np
import pytest

import animat
from animat import compiling, trees
from animat.envs.builtin.chain import DeepSeaChain
from animat.envs.jax_state import reset_env
from animat.rollout.programs import compile_program
from animat.scalarization import scalarize_gains
from tests.probes import SMALL, Probe, choose_meal

COMPILE_EVENT = "/jax/core/compile/backend_compile_duration"  # also emitted on a cache hit
GAINS, OFFSETS = np.float32([1, 2]), np.float32([0, 0])


@pytest.fixture
def compilations():
    events = []

    def record_event(event, seconds, **details):
        if event == COMPILE_EVENT:
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(record_event)
    yield events
    jax.monitoring.unregister_event_duration_listener(record_event)


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_get_cache_directory", lambda: tmp_path)
    return tmp_path


def compile_uncached(*arguments):
    """Call `compile_function` without its in-memory cache, as a new process would."""
    return compiling.compile_function.__wrapped__(*arguments)


@pytest.mark.parametrize(
    ("env", "settings"),
    [(Probe(choose_meal), SMALL), ("bonus-world-v0", SMALL | {"gamma": 0.97})],
    ids=["gymnasium", "jax"],
)
def test_changing_seed_steps_or_preference_does_not_recompile(
    env, settings, compilations, tmp_path
):
    compiling.compile_function.cache_clear()  # the first run must compile or load each program
    compile_program.cache_clear()
    animat.train(env, steps=200, **settings)
    assert 2 <= len(compilations) <= 3  # the step, the training iteration and a JaxEnv's reset
    compilations.clear()
    animat.train(env, steps=333, seed=7, out=tmp_path, **settings)
    agent = animat.load(tmp_path)
    first_reward, second_reward = agent.reward_names[:2]
    for preference in [
        {"weights": {first_reward: 1, second_reward: 3}},
        {"maximize": first_reward, "at_least": {second_reward: -100}},
        {"arbiter": "strongest"},
        {"tiers": [second_reward, first_reward]},
    ]:
        agent.evaluate(agent.policy(**preference), env, episodes=1)
        agent.prefer(**preference)
    animat.train(env, steps=50, agent=agent)
    assert not compilations


def test_changing_seed_or_steps_does_not_recompile_a_controller(compilations):
    def train_controller(steps, seed):
        agent = animat.CuriousController.for_env("flip-flop-v0", seed=seed)
        animat.train("flip-flop-v0", steps=steps, seed=seed, agent=agent)

    train_controller(100, 0)
    compilations.clear()
    train_controller(777, 1)
    assert not compilations


def test_cached_program_is_not_retraced(cache_directory, monkeypatch):
    assert compile_uncached(scalarize_gains)(GAINS, OFFSETS) == pytest.approx(1.06)
    monkeypatch.setattr(jax.export, "export", None)
    assert compile_uncached(scalarize_gains)(2 * GAINS, OFFSETS) == pytest.approx(2.12)


def test_cache_key_includes_shapes_static_arguments_and_code_versions(cache_directory, monkeypatch):
    key = np.zeros(2, np.uint32)
    for size in (3, 4, 3):
        compile_uncached(reset_env, DeepSeaChain(size))(key)
    for length in (1, 2, 1):
        compile_uncached(scalarize_gains)(GAINS[:length], OFFSETS[:length])
    monkeypatch.setattr(compiling, "_get_code_versions", lambda: ["another release"])
    compile_uncached(scalarize_gains)(GAINS, OFFSETS)
    assert len(list(cache_directory.iterdir())) == 5


@dataclasses.dataclass(frozen=True)
class UserChain(DeepSeaChain):
    pass


def test_user_code_is_never_cached(cache_directory):
    compile_uncached(reset_env, UserChain(3))(np.zeros(2, np.uint32))
    assert compile_uncached(lambda x: 2 * x)(GAINS).tolist() == [2, 4]
    assert not list(cache_directory.iterdir())


@pytest.mark.parametrize("retained_fraction", [0, 0.5])
def test_truncated_cache_entry_is_retraced(cache_directory, retained_fraction):
    compile_uncached(scalarize_gains)(GAINS, OFFSETS)
    (file,) = cache_directory.iterdir()
    file.write_bytes(file.read_bytes()[: int(retained_fraction * file.stat().st_size)])
    assert compile_uncached(scalarize_gains)(GAINS, OFFSETS) == pytest.approx(1.06)


def test_packing_round_trip_is_bit_exact():
    tree = {"flag": np.array([True, False]), "count": np.int32([-1, 2**30 + 1]), "large": np.eye(3)}
    packer = trees.TreePacker(tree, max_leaf_size=4)
    bits, large_leaves = packer.pack_tree(tree)
    round_trip = jax.jit(lambda *packed: packer.pack_tree(packer.unpack_tree(*packed))[0])
    restored = packer.unpack_tree(np.asarray(round_trip(bits, large_leaves)), large_leaves)
    assert packer.size == 4
    for name, array in tree.items():
        np.testing.assert_array_equal(restored[name], array, strict=True)


def test_cli_import_does_not_load_slow_libraries():
    code = "import animat.cli, json, sys; print(json.dumps(list(sys.modules)))"
    loaded_modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"jax", "jaxtyping", "jinja2", "PIL", "plotly", "moocore"} & set(loaded_modules)
