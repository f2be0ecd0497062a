import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import pytest

from tests.probes import SMALL

SMALL_OPTIONS = " ".join(f"--set {name}={value}" for name, value in SMALL.items())
# It has the spaces of tests.probes.Probe, so that it reuses the compiled agent.
USER_MODULE_SOURCE = """
import gymnasium, numpy

class Custom(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(3)
    reward_names = ("[red]depth", "\\x1b[2Jwater")

    def __init__(self, water):
        self.water = water

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, numpy.array([action, self.water - action]), True, False, {}

gymnasium.register("Custom-v0", Custom, kwargs={"water": 1})
gymnasium.register("NanReward-v0", Custom, kwargs={"water": numpy.nan})
"""


def unload_user_module():
    sys.modules.pop("user_envs", None)
    for env_id in ("Custom-v0", "NanReward-v0"):
        gymnasium.registry.pop(env_id, None)


@pytest.fixture(scope="module")
def working_directory(run_cli, tmp_path_factory):
    """A directory with a trained `run`, a `format-1` agent, and a user's module, `user_envs`."""
    directory = tmp_path_factory.mktemp("subcommands")
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/animat", directory / "format-1")
    (directory / "user_envs.py").write_text(USER_MODULE_SOURCE)
    result = run_cli(directory, "train deep-sea-treasure-concave-v0 --steps 4000 --out run")
    assert "10 points" in result.stdout, result.stderr
    return directory


@pytest.fixture
def run_animat(run_cli, working_directory):
    yield partial(run_cli, working_directory)
    unload_user_module()


def run_subprocess(working_directory, command_line, *python_options):
    return subprocess.run(
        [sys.executable, "-P", *python_options, "-m", "animat", *command_line.split()],
        cwd=working_directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def test_front_and_eval_give_the_true_deep_sea_treasure_returns(run_animat):
    front = json.loads(run_animat("front run --json --reference 0,-50").stdout)
    treasures = [point["returns"]["treasure"] for point in front["points"]]
    assert treasures == [1, 2, 3, 5, 8, 16, 24, 50, 74, 124]
    assert front["hypervolume"] == 4255  # of the undiscounted returns
    result = run_animat("eval run --maximize treasure --at-least time=-10 --json")
    evaluation = json.loads(result.stdout)
    assert evaluation["returns"] == {"treasure": 16, "time": -9}
    assert evaluation["limits"] == {
        "time": {"at_least": -10, "value": -9, "interval": [-9, -9], "holds": True}
    }


def test_hypervolume_is_printed_with_its_reference_point_and_discount(run_animat):
    result = run_animat("front run --reference 0,-50")
    assert "4255 from [0.0, -50.0] at discount 1" in result.stdout


@pytest.mark.parametrize("command_line", ["--help", "front run", "front format-1", "list"])
def test_read_only_commands_import_neither_jax_nor_plotly(working_directory, command_line):
    result = run_subprocess(working_directory, command_line, "-X", "importtime")
    assert result.returncode == 0
    imported_modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert not {"jax", "plotly"} & imported_modules


def test_list_includes_animat_gymnasium_and_mo_gymnasium_environments(run_animat):
    ids_by_package = json.loads(run_animat("list --json").stdout)
    assert "bonus-world-v0" in ids_by_package["animat"]
    assert "fruit-tree-v0" in ids_by_package["mo_gymnasium"]
    assert "CartPole-v1" in ids_by_package["gymnasium"]


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("train deep-see-treasure-v0", "nearest is 'deep-sea-treasure-v0'"),
        ("train CartPole-v1 --set gama=0.9", "nearest is 'gamma'"),
        ("train CartPole-v1 --set gamma=high", "gamma"),
        ("train CartPole-v1 --set gamma", "name=value"),
        ("train CartPole-v1 --out run", "already exists"),
        ("train fruit-tree-v0 --reference 0,0", "needs 6"),
        (f"train user_envs:NanReward-v0 {SMALL_OPTIONS}", "water' is nan"),
        ("train user_env:Custom-v0", "Cannot import 'user_env'"),
        ("front missing", "no saved agent"),
        ("eval run --maximize tresure", "nearest is 'treasure'"),
        ("eval run --at-least treasure=200", "nearest gets treasure=124, time=-19"),
        ("eval run --confidence 95", "confidence must be at least 0.5 and less than 1"),
        ("eval run --evaluation-steps 100", "--tighten"),
        ("train CartPole-v1 --evaluation-steps 0", "evaluation_steps"),
        ("eval run --weight time=lots", "requires a number"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_with_1(run_animat, command_line, expected_message):
    result = run_animat(command_line)
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert result.stderr.count("\n") == 1


def test_an_error_in_a_subprocess_prints_one_line_and_exits_with_1(tmp_path):
    result = run_subprocess(tmp_path, "front missing")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_a_user_module_is_imported_only_on_request_and_reward_names_are_escaped(run_animat):
    trained = run_animat(f"train user_envs:Custom-v0 --steps 2e2 {SMALL_OPTIONS}")
    assert "[red]depth" in trained.stdout and "\x1b" not in trained.stdout
    unload_user_module()
    error = run_animat("eval runs/Custom-v0-1 --json").stderr
    assert error.endswith("Run: animat eval runs/Custom-v0-1 --json --import user_envs\n")
    assert "user_envs" not in sys.modules
    assert json.loads(run_animat(error.split("Run: animat ")[1]).stdout)["length"] == 1


def test_the_1991_controller_trains_and_evaluates(run_animat):
    trained = run_animat(
        "train flip-flop-v0 --agent controller --steps 1e5 --out flip --set model_hidden=8 "
        "--set desired.accuracy=0 --json"
    )
    (point,) = json.loads(trained.stdout)["points"]
    assert point["returns"]["accuracy"] > -50
    assert json.loads(run_animat("eval flip --episodes 2 --json").stdout)["length"] == 1000
    assert "takes no preference" in run_animat("eval flip --maximize accuracy").stderr
