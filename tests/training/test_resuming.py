import errno
import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest

import animat
from animat import Animat, AnimatError, CuriousController
from animat.serialization import checkpoint
from animat.training import controller_schedule
from tests.probes import SMALL, Probe, choose_meal, count_to_three, run_own_loop, take_gamble
from tests.training.shared import (
    SimulatedKill,
    make_crashing_env,
    read_run_result,
    take_endless_walk,
    take_random_walk,
)

# A run that does not repeat its open episode only warns, so unexpected warnings are errors.
pytestmark = pytest.mark.filterwarnings("error:The environment did not repeat")

CHECKPOINT_EVERY_STEP = {"checkpoint_seconds": 1e-9}


@pytest.fixture(autouse=True)
def shorten_controller_window(monkeypatch):
    monkeypatch.setattr(controller_schedule, "WINDOW_STEPS", 130)


def make_agent(kind, env):
    if kind == "animat":
        return Animat.for_env(env, **SMALL)
    return CuriousController.for_env(env, head_start=10)


def train_agent(kind, env, steps, out, **options):
    return animat.train(env, steps=steps, agent=make_agent(kind, env), out=out, **options)


@pytest.mark.parametrize("rule", [take_random_walk, take_endless_walk])
@pytest.mark.parametrize("kind", ["animat", "controller"])
def test_an_extended_run_equals_an_uninterrupted_one(tmp_path, kind, rule):
    env = Probe(rule) if kind == "controller" else gymnasium.wrappers.TimeLimit(Probe(rule), 50)
    options = {"evaluation_steps": 300}
    train_agent(kind, env, 500, tmp_path / "expected", **options)
    train_agent(kind, env, 157, tmp_path / "run", **options)
    for total in (158, 400, 500):
        assert animat.resume(tmp_path / "run", total, env).steps == total
    assert read_run_result(tmp_path / "run") == read_run_result(tmp_path / "expected")


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("animat", take_random_walk),
        ("controller", take_random_walk),
        ("controller", take_endless_walk),
    ],
)
def test_a_run_that_is_killed_twice_equals_an_uninterrupted_one(tmp_path, kind, rule):
    run, options = tmp_path / "run", {"evaluation_steps": 300}
    train_agent(kind, Probe(rule), 140, tmp_path / "expected", **options)
    with pytest.raises(SimulatedKill):
        train_agent(kind, make_crashing_env(rule, 41), 140, run, **options, **CHECKPOINT_EVERY_STEP)
    assert animat.load(run).steps == 41
    with pytest.raises(SimulatedKill):
        animat.resume(run, env=make_crashing_env(rule, 80))
    assert animat.load(run).steps >= 80
    animat.resume(run, env=Probe(rule))
    assert read_run_result(run) == read_run_result(tmp_path / "expected")
    assert len(list(run.glob("actions-*"))) <= 2 and len(list(run.glob("arrays-*"))) == 3


def test_an_animat_in_a_builtin_environment_extends_exactly(tmp_path):
    options = {"env_kwargs": {"distractors": 5}, **SMALL}
    animat.train("cue-v0", steps=400, out=tmp_path / "expected", **options)
    animat.train("cue-v0", steps=203, out=tmp_path / "run", **options)
    animat.resume(tmp_path / "run", 400)
    assert read_run_result(tmp_path / "run") == read_run_result(tmp_path / "expected")


def test_continuous_actions_urgencies_and_caution_extend_exactly(tmp_path):
    motives = [animat.Reward("reward", animat.Tank()), animat.Caution("reward"), animat.Curiosity()]
    options = {"env_kwargs": {"max_episode_steps": 10}, "motives": motives, **SMALL}
    animat.train("Pendulum-v1", steps=600, out=tmp_path / "expected", **options)
    animat.train("Pendulum-v1", steps=405, out=tmp_path / "run", **options)
    animat.resume(tmp_path / "run", 600)
    assert read_run_result(tmp_path / "run") == read_run_result(tmp_path / "expected")


@pytest.mark.parametrize(("seed", "subdirectory"), [(0, ""), ([3, 4], "seed-4")])
def test_a_controller_in_a_builtin_environment_extends_exactly(tmp_path, seed, subdirectory):
    run, expected = tmp_path / "run" / subdirectory, tmp_path / "expected" / subdirectory
    train_agent("controller", "cart-pole-v0", 4000, tmp_path / "expected", seed=seed)
    train_agent("controller", "cart-pole-v0", 3050, tmp_path / "run", seed=seed)
    assert max(checkpoint.list_checkpoints(run)) >= 3050 - 2048
    animat.resume(run, 4000)
    assert read_run_result(run) == read_run_result(expected)


@pytest.mark.parametrize(
    ("kind", "env", "steps"),
    [
        ("animat", Probe(take_random_walk), 60),
        ("controller", Probe(take_random_walk), 140),
        ("controller", "cart-pole-v0", 300),
    ],
)
def test_checkpoints_and_the_progress_bar_do_not_change_the_agent(tmp_path, kind, env, steps):
    options = {"evaluation_steps": 300}
    expected = train_agent(kind, env, steps, None, **options).get_saved_state()
    options |= {"progress": True, **CHECKPOINT_EVERY_STEP}
    description, arrays = train_agent(kind, env, steps, tmp_path, **options).get_saved_state()
    assert description == expected[0]
    np.testing.assert_equal(arrays, expected[1])


def test_the_replay_buffer_holds_every_step_once(tmp_path):
    train_agent("animat", Probe(count_to_three), 100, tmp_path)
    agent = animat.resume(tmp_path, 200, Probe(count_to_three))
    timesteps = agent.layout.unpack(agent.learner.get_episode_rows())
    assert timesteps.observation[~timesteps.first, 0].tolist() == ([1, 2, 3] * 67)[:200]


@pytest.mark.parametrize("kind", ["animat", "controller"])
def test_a_kill_between_any_two_file_operations_loses_nothing(tmp_path, monkeypatch, kind):
    run, copies = tmp_path / "run", []

    def copy_run_before(operation):
        def copy_and_apply(file, *arguments, **keywords):
            if file.exists() and file.is_relative_to(run):
                copies.append(shutil.copytree(run, tmp_path / str(len(copies))))
            return operation(file, *arguments, **keywords)

        return copy_and_apply

    env = gymnasium.wrappers.TimeLimit(Probe(take_random_walk), 8)
    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, copy_run_before(getattr(Path, name)))
        train_agent(kind, env, 30, run, evaluation_steps=100)
    assert len(copies) > 10
    for copy in copies:
        if checkpoint.list_checkpoints(copy):
            animat.resume(copy, env=env)
        else:
            train_agent(kind, env, 30, copy, evaluation_steps=100)
        assert read_run_result(copy) == read_run_result(run)
        assert not list(copy.glob("*.partial"))


@pytest.mark.parametrize("write_count", [100, 103, 106])
def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, monkeypatch, write_count):
    calls, run, options = itertools.count(), tmp_path / "run", {"evaluation_steps": 100}

    def fsync(_):
        if next(calls) >= write_count:
            raise OSError(errno.ENOSPC, "No space left on device")

    train_agent("controller", Probe(take_endless_walk), 40, tmp_path / "expected", **options)
    options |= CHECKPOINT_EVERY_STEP
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        train_agent("controller", Probe(take_endless_walk), 40, run, **options)
    assert animat.load(run).steps > 5
    animat.resume(run, env=Probe(take_endless_walk))
    assert read_run_result(run) == read_run_result(tmp_path / "expected")


@pytest.mark.parametrize(("signal_count", "saved_steps"), [(1, 151), (2, 0)])
def test_sigint_waits_for_a_checkpoint_and_a_second_does_not(tmp_path, signal_count, saved_steps):
    def raise_signals(*arguments):
        for _ in range(signal_count * (env.steps == 150)):
            signal.raise_signal(signal.SIGINT)
        return choose_meal(*arguments)

    env = Probe(raise_signals)
    with pytest.raises(KeyboardInterrupt):
        train_agent("animat", env, 900, tmp_path, checkpoint_seconds=999)
    assert animat.load(tmp_path).steps == saved_steps
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("corrupted", ["arrays", "manifests"])
def test_a_corrupt_checkpoint_falls_back_to_the_previous_one_with_a_warning(tmp_path, corrupted):
    run = tmp_path / "run"
    train_agent("animat", Probe(take_gamble), 40, tmp_path / "expected")
    with pytest.raises(SimulatedKill):
        train_agent("animat", make_crashing_env(take_gamble, 20), 40, run, **CHECKPOINT_EVERY_STEP)
    digest = json.loads((run / "agent.json").read_text())["sha256"][:16]
    names = {
        "arrays": [f"arrays-{digest}.safetensors"],
        "manifests": ["agent.json", "checkpoint-20.json"],
    }
    for name in names[corrupted]:
        (run / name).write_bytes((run / name).read_bytes()[:-9])
    with pytest.warns(UserWarning, match=r"Falling back .*checkpoint-19\.json"):
        assert animat.load(run).steps == 19
    with pytest.warns(UserWarning) as caught:
        animat.resume(run, env=Probe(take_gamble))
    assert "checkpoint-19.json" in str(caught[-1].message)
    assert read_run_result(run) == read_run_result(tmp_path / "expected")


def test_a_final_agent_with_missing_arrays_is_recreated(tmp_path):
    train_agent("animat", Probe(take_gamble), 150, tmp_path)
    expected = read_run_result(tmp_path)
    (tmp_path / f"arrays-{expected[0][:16]}.safetensors").unlink()
    with pytest.warns(UserWarning, match="missing or"):
        animat.resume(tmp_path, env=Probe(take_gamble))
    assert read_run_result(tmp_path) == expected


@pytest.mark.parametrize("kind", ["animat", "controller"])
def test_an_open_episode_that_does_not_repeat_is_discarded_with_a_warning(tmp_path, kind):
    train_agent(kind, Probe(take_endless_walk), 100, tmp_path, evaluation_steps=100)
    rng = np.random.default_rng(1)
    unseeded = Probe(lambda state, action, _: take_endless_walk(state, action, rng))
    # The last checkpoint of a finished run precedes its last step.
    with pytest.warns(UserWarning, match="a new one starts at step 99"):
        assert animat.resume(tmp_path, 200, unseeded).steps == 200
    steps = [line.partition(",")[0] for line in read_run_result(tmp_path)[1].split()]
    # An Animat adds rows of metrics only at the end of an episode or of the run.
    assert steps == (["step", "100", "200"] if kind == "controller" else ["step", "200"])


def test_a_finished_run_is_neither_modified_nor_shortened(tmp_path):
    train_agent("animat", Probe(choose_meal), 100, tmp_path)
    expected, env = read_run_result(tmp_path), Probe(choose_meal)
    assert animat.resume(tmp_path, env=env).steps == 100
    with pytest.raises(AnimatError, match="already taken 100 steps"):
        animat.resume(tmp_path, 50, env)
    assert (read_run_result(tmp_path), env.steps) == (expected, 0)


def test_a_killed_extension_keeps_the_finished_agent_and_the_new_total(tmp_path):
    train_agent("animat", Probe(choose_meal), 20, tmp_path, **CHECKPOINT_EVERY_STEP)
    expected = read_run_result(tmp_path)
    with pytest.raises(SimulatedKill):
        animat.resume(tmp_path, 40, make_crashing_env(choose_meal, 1))
    assert read_run_result(tmp_path) == expected
    assert animat.resume(tmp_path, env=Probe(choose_meal)).steps == 40


def test_resuming_continues_from_an_agent_that_was_saved_over_the_run(tmp_path):
    env = Probe(choose_meal)
    agent = train_agent("animat", env, 100, tmp_path)
    run_own_loop(agent, env, 50)
    agent.save(tmp_path)
    with pytest.warns(UserWarning, match="saved over"):
        resumed = animat.resume(tmp_path, 200, env)
    animat.train(env, steps=50, agent=agent)
    jax.tree.map(np.testing.assert_array_equal, resumed.learner.params, agent.learner.params)


def test_a_saved_agent_becomes_a_run_when_given_steps(tmp_path):
    train_agent("animat", Probe(choose_meal), 100, None).save(tmp_path)
    with pytest.raises(AnimatError, match="Give the total steps"):
        animat.resume(tmp_path, env=Probe(choose_meal))
    (tmp_path / "metrics.csv").write_text("user data")
    with pytest.raises(AnimatError, match="would overwrite"):
        animat.resume(tmp_path, 200, Probe(choose_meal))
    (tmp_path / "metrics.csv").rename(tmp_path / "user.csv")
    assert animat.resume(tmp_path, 200, Probe(choose_meal)).steps == 200
    assert json.loads((tmp_path / "config.json").read_text())["steps"] == 200


def test_custom_parts_and_environments_come_from_the_caller(tmp_path):
    parts, env = {"mapping": lambda ratio: 0 * ratio + 0.25}, Probe(take_random_walk)
    agent = CuriousController.for_env(env, **parts)
    animat.train(env, steps=100, agent=agent, out=tmp_path, evaluation_steps=100)
    with pytest.raises(AnimatError, match="its own mapping"):
        animat.resume(tmp_path, 200, env)
    with pytest.raises(AnimatError, match=r"your own environment.*env="):
        animat.resume(tmp_path, 200, parts=parts)
    assert animat.resume(tmp_path, 200, env, parts).vitals()["curiosity"] == 0.25


def test_changed_library_versions_are_named_in_a_warning(tmp_path):
    train_agent("animat", Probe(choose_meal), 100, tmp_path)
    versions = json.loads((tmp_path / "versions.json").read_text())
    (tmp_path / "versions.json").write_text(json.dumps(versions | {"jax": "0.1"}))
    with pytest.warns(UserWarning, match="'jax': '0.1'"):
        animat.resume(tmp_path, 110, Probe(choose_meal))
