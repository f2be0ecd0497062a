import json
import os
import random
import subprocess
import sys
import time
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from animat import AnimatError, checking
from animat.checking import check
from animat.envs import environments
from animat.envs.builtin import BUILTIN_ENVS
from animat.envs.encoding import TimeStepEncoder
from animat.envs.pool import EnvPool
from animat.rollout.collector import EpisodePlan
from animat.rollout.runner import EpisodeRunner
from animat.spaces import Codec

GLOBAL_GENERATOR = random.Random()


@pytest.fixture(autouse=True)
def limit_steps_and_not_time(monkeypatch):
    monkeypatch.setattr(checking, "MAX_STEPS", 200)
    monkeypatch.setattr(checking, "TIMEOUT", float("inf"))


class StubEnv(gymnasium.Env):
    """Valid, unless `overrides` replace attributes, or outputs of the third of its five steps."""

    observation_space = spaces.Box(0, 1, (3,))
    action_space = spaces.Discrete(4, start=-1)
    reward_names = ("food", "time")

    def __init__(self, **overrides):
        vars(self).update(overrides)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_index = 0
        return self.get_observation(), {}

    def get_observation(self):
        return self.np_random.random(3)

    def step(self, action):
        self.step_index += 1
        outputs = {
            "observation": self.get_observation(),
            "reward": [1, -1],
            "terminated": self.step_index == 5,
            "truncated": False,
            "info": {},
        }
        overrides = vars(self) if self.step_index == 3 else {}
        return tuple(overrides.get(name, value) for name, value in outputs.items())


def list_kinds(report):
    return [finding.kind for finding in report.findings]


def test_a_valid_environment_has_no_findings():
    report = check(StubEnv)
    assert (report.findings, report.steps, report.episodes) == ([], 200, 40)
    assert report.trains and report.reward_names == ("food", "time")


class StubActor:
    """Replaces `CompiledActor`, so that the collector validates steps without any compilation."""

    num_envs = 1

    def bind_policy(self, index, policy):
        pass

    def seed_episode(self, index, seed):
        pass

    def select_actions(self, indices, rows):
        return np.zeros((1, 1), np.float32)


def is_rejected_by_collector(env):
    codecs = Codec.of(env.observation_space), Codec.of_actions(env.action_space)
    runner = EpisodeRunner(EnvPool(env), StubActor(), TimeStepEncoder(*codecs, env.reward_names))
    try:
        runner.run_episodes([EpisodePlan(None, seed=0, max_steps=10)])
    except AnimatError, AttributeError:
        return True
    return False


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("overrides", "kind", "message"),
    [
        ({"observation": [0, 0]}, "observation", "shape (3,), got [0, 0]"),
        ({"observation": {"a": 1}}, "observation", "got {'a': 1}"),
        ({"observation": [0, np.nan, 0]}, "not_finite", "observation entry 1 is nan"),
        ({"observation": [0, 0, 1e300]}, "not_finite", "observation entry 2 is inf"),
        (
            {"observation": [0, 0, 1.5]},
            "outside_space",
            "entry 2 is 1.5, but the space holds numbers",
        ),
        ({"reward": 1.0}, "reward", "the reward is 1.0, but its names are ['food', 'time']"),
        ({"reward": [1, 2, 3]}, "reward", "the reward is [1, 2, 3]"),
        ({"reward": [0, -np.inf]}, "not_finite", "reward 'time' is -inf"),
        ({"info": None}, "info", "info is None"),
        ({"info": {"action_mask": [1, 1]}}, "action_mask", "[1, 1], for 4 discrete values"),
        ({"info": {"action_mask": [0, 0, 0, 0]}}, "action_mask", "[0, 0, 0, 0]"),
        ({"info": {"action_mask": [0] * 4}, "truncated": True}, "action_mask", "[0, 0, 0, 0]"),
    ],
)
def test_an_invalid_step_is_a_fault_only_if_training_rejects_it(overrides, kind, message):
    report = check(StubEnv, overrides)
    (finding,) = report.findings
    assert finding.kind == kind and finding.remedy
    assert finding.problem.startswith("At step 3 of episode 1,") and message in finding.problem
    assert report.trains != is_rejected_by_collector(StubEnv(**overrides))


@pytest.mark.parametrize(
    "overrides",
    [{"reward": np.ones((1, 2))}, {"info": {"action_mask": [0] * 4}, "terminated": True}],
)
def test_a_step_that_training_accepts_has_no_finding(overrides):
    assert not check(StubEnv, overrides).findings
    assert not is_rejected_by_collector(StubEnv(**overrides))


@pytest.mark.parametrize(
    ("kind", "declared", "message"),
    [
        ("observation_space", spaces.Sequence(spaces.Discrete(2)), "has no fixed size"),
        ("observation_space", None, "Set it to one of gymnasium.spaces"),
        ("action_space", spaces.Dict(go=spaces.Discrete(2), say=spaces.Text(5)), "no fixed size"),
        ("action_space", 4, "action_space is 4"),
        ("reward_names", ("food", "food"), "a different name for each"),
    ],
)
def test_an_invalid_declaration_is_a_fault(kind, declared, message):
    report = check(StubEnv, {kind: declared})
    assert (
        list_kinds(report) == [kind] and message in report.findings[0].problem and not report.trains
    )


def test_faults_of_one_step_are_found_together():
    assert set(list_kinds(check(StubEnv, {"observation": [0], "reward": 0}))) == {
        "observation",
        "reward",
    }


def test_text_and_fractions_in_a_dict_are_named():
    space = spaces.Dict(at=spaces.Box(0, 1, (2,)), door=spaces.Discrete(3), sign=spaces.Text(5))
    observation = {"at": [0, 1], "door": 0.5, "sign": "exit"}
    report = check(StubEnv, {"observation_space": space, "get_observation": lambda: observation})
    assert list_kinds(report) == ["text", "outside_space"] and report.trains
    assert "'sign'" in report.findings[0].problem
    assert (
        "entry 2 (in ['door']) is 0.5, but the space holds integers" in report.findings[1].problem
    )


def test_a_bound_that_float32_rounds_is_still_inside():
    space = spaces.Box(0, 0.1, (1,), np.float64)
    assert not check(
        StubEnv, {"observation_space": space, "get_observation": lambda: [0.1]}
    ).findings


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.Discrete(4, start=-1), [1, 0, 0, 1], {(-1,), (2,)}),
        (spaces.MultiDiscrete([2, 3]), ([0, 1], [1, 0, 1]), {(1, 0), (1, 2)}),
    ],
)
def test_random_actions_respect_the_mask(space, mask, allowed):
    actions = set()

    def step(action):
        actions.add(tuple(np.ravel(action)))
        return [0] * 3, [0, 0], True, False, {}

    def reset(seed):
        return [0] * 3, {"action_mask": mask}

    assert not check(StubEnv, {"action_space": space, "step": step, "reset": reset}).findings
    assert actions == allowed


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"step": lambda action: 1 / 0}, "ZeroDivisionError('division by zero') was raised in"),
        ({"step": lambda action: ([0] * 3, [0, 0], False, {})}, "expected 5, got 4"),
        ({"reset": lambda: [0] * 3}, "At the reset of episode 1, TypeError"),
    ],
)
def test_an_exception_is_a_fault(overrides, message):
    report = check(StubEnv, overrides)
    assert list_kinds(report) == ["exception"] and message in report.findings[0].problem
    assert not report.trains


def test_an_exception_in_the_factory_has_its_file_and_line():
    (finding,) = check(lambda: 1 / 0).findings
    assert f"{__file__}, line " in finding.problem


def test_an_unknown_id_is_an_error():
    with pytest.raises(AnimatError, match="The nearest is 'minecart-v0'"):
        check("minecar-v0")


def test_an_ignored_seed_is_a_warning():
    report = check(StubEnv, {"get_observation": lambda: np.random.default_rng().random(3)})
    assert list_kinds(report) == ["seed"] and report.trains


def test_endless_episodes_are_a_warning_without_a_time_limit(monkeypatch):
    monkeypatch.setattr(checking, "MAX_STEPS", 2000)
    endless = StubEnv(step=lambda action: ([0] * 3, [0, 0], False, False, {}))
    (finding,) = check(endless).findings
    assert finding.problem == "2 of 2 episodes had not ended after 1,000 steps."
    assert finding.severity == "warning"
    assert not check(gymnasium.wrappers.TimeLimit(endless, 2000)).findings


def test_a_slow_environment_gets_fewer_steps(monkeypatch):
    monkeypatch.setattr(checking, "TIMEOUT", -1)
    report = check(StubEnv)
    assert report.steps == 1 and list_kinds(report) == ["no_end"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("minecart-v0", ["seed"]),
        ("minecart-deterministic-v0", []),
        ("breakable-bottles-v0", ["outside_space"]),
        ("Taxi-v4", []),
    ],
)
def test_third_party_environments(monkeypatch, name, expected):
    monkeypatch.setattr(checking, "MAX_STEPS", 2000)
    assert list_kinds(check(name)) == expected


@pytest.mark.parametrize("name", BUILTIN_ENVS)
def test_the_builtin_environments_pass(name, monkeypatch):
    monkeypatch.setattr(checking, "MAX_STEPS", 1000)
    with environments.open_env(name) as env:
        is_endless = env.unwrapped.jax_env.max_episode_steps is None
        assert set(list_kinds(check(env))) <= ({"no_end"} if is_endless else set())


def test_independent_copies_with_fast_steps_get_one_synchronous_environment():
    report = check(StubEnv)
    assert (report.independent_copies, report.num_envs, report.vectorization) == (True, 1, "sync")


def test_the_copies_of_an_instance_are_not_tested():
    report = check(StubEnv())
    assert (report.findings, report.independent_copies, report.num_envs) == ([], None, 1)


class ClassStateEnv(StubEnv):
    """All instances share one step counter."""

    counters: ClassVar = {}

    @property
    def step_index(self):
        return self.counters["step_index"]

    @step_index.setter
    def step_index(self, value):
        self.counters["step_index"] = value


class GlobalGeneratorEnv(StubEnv):
    """All instances seed and sample one module-level generator."""

    def reset(self, *, seed=None, options=None):
        GLOBAL_GENERATOR.seed(seed)
        return super().reset(seed=seed)

    def get_observation(self):
        return [GLOBAL_GENERATOR.random()] * 3


@pytest.mark.parametrize("env_class", [ClassStateEnv, GlobalGeneratorEnv])
def test_state_that_copies_share_is_a_warning(env_class):
    report = check(env_class)
    assert list_kinds(report) == ["copies"] and report.trains
    assert "the steps of a second copy changed the outcome" in report.findings[0].problem
    assert report.independent_copies is False


def test_a_second_copy_that_cannot_be_made_is_a_warning():
    envs = [StubEnv()]
    report = check(lambda: envs.pop())
    assert list_kinds(report) == ["copies"] and report.trains
    assert "A second copy could not be made: IndexError" in report.findings[0].problem
    assert report.independent_copies is False


def test_a_factory_that_returns_one_instance_twice_is_a_warning():
    env = StubEnv()
    report = check(lambda: env)
    assert list_kinds(report) == ["copies"] and report.independent_copies is False


def check_with_slow_steps(monkeypatch, env_class):
    """Check `env_class` on 4 cores, with a sleep of 2 ms in each step."""

    class SlowEnv(env_class):
        def step(self, action):
            time.sleep(0.002)
            return super().step(action)

    monkeypatch.setattr(checking, "MAX_STEPS", 50)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 4)
    return check(SlowEnv)


@pytest.mark.parametrize(
    ("env_class", "expected"), [(StubEnv, (16, "async")), (ClassStateEnv, (1, "sync"))]
)
def test_steps_that_sleep_get_workers_if_copies_are_independent(monkeypatch, env_class, expected):
    report = check_with_slow_steps(monkeypatch, env_class)
    assert (report.num_envs, report.vectorization) == expected


@pytest.mark.parametrize("resolution", [1e-9, 1 / 64])  # the second is that of Windows
def test_cpu_bound_steps_get_one_worker_for_each_core(monkeypatch, resolution):
    # The CPU clock follows the wall clock, as if the sleep were a computation.
    monkeypatch.setattr(
        time, "process_time", lambda: time.perf_counter() // resolution * resolution
    )
    report = check_with_slow_steps(monkeypatch, StubEnv)
    assert report.num_envs == pytest.approx(4, abs=2) and report.vectorization == "async"


USER_MODULE_SOURCE = """
import gymnasium

class Well(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    reward_names = ("\\x1b[2Jwater",)

    def __init__(self, water=1):
        print("debug output")
        self.water = water

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.water, True, False, {}

gymnasium.register("Well-v0", Well)
"""


def test_the_subcommand_imports_no_jax_and_exits_with_1_on_a_fault(tmp_path):
    (tmp_path / "wells.py").write_text(USER_MODULE_SOURCE)

    def run_check(*options):
        command = [sys.executable, "-P", "-X", "importtime", "-m", "animat", "check", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    valid = run_check("wells:Well-v0")
    assert valid.returncode == 0 and "Found nothing" in valid.stdout and "\x1b" not in valid.stdout
    assert "Copies are independent. Recommended: --num-envs 1." in valid.stdout
    assert "jax" not in {line.rpartition("|")[2].strip() for line in valid.stderr.splitlines()}
    invalid = run_check("wells:Well-v0", "--env-kwarg", "water=nan", "--json")
    report = json.loads(invalid.stdout)
    assert invalid.returncode == 1 and not report["trains"]
    assert [finding["kind"] for finding in report["findings"]] == ["not_finite"]
