import json

import gymnasium
import numpy as np
import pytest

import animat
import animat.training.sweep  # binds the real `load_config` before a test replaces it
from tests.probes import SMALL, Probe
from tests.training.shared import FAULTY_ENV_ID, read_saved_arrays, run_command

CONFIG_TOML = f'env = "{FAULTY_ENV_ID}"\nsteps = 2e2\n[settings]\n' + "".join(
    f"{name} = {value}\n" for name, value in SMALL.items()
)


def make_time_limited_env(time_limit=20):
    return Probe(lambda state, action, random: (0, (action, -action), False), limit=time_limit)


gymnasium.register("TimeLimited-v0", make_time_limited_env)


@pytest.fixture
def working_directory(tmp_path):
    (tmp_path / "run.toml").write_text(CONFIG_TOML, "utf-8-sig", newline="\r\n")
    return tmp_path


@pytest.fixture(scope="module")
def uninterrupted_arrays(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("uninterrupted") / "run"
    animat.train(FAULTY_ENV_ID, steps=200, out=run_directory, **SMALL)
    return read_saved_arrays(run_directory)


@pytest.mark.parametrize(
    ("signal_name", "exit_status", "saved_steps"),
    [("SIGINT", 130, 151), ("SIGTERM", 143, 151), ("SIGKILL", -9, 0)],
)
def test_a_run_stopped_by_a_signal_resumes_to_the_same_agent(
    run_cli, working_directory, uninterrupted_arrays, signal_name, exit_status, saved_steps
):
    run_directory = working_directory / "runs/Faulty-v0-1"
    options = f"--env-kwarg name={signal_name} --env-kwarg marker=once --set checkpoint_seconds=999"
    stopped = run_command(working_directory, "train", "run.toml", *options.split())
    assert stopped.returncode == exit_status
    assert animat.load(run_directory).steps == saved_steps
    resume_line = "resume runs/Faulty-v0-1 --import tests.training.shared"
    assert not saved_steps or stopped.stderr.endswith(f"To resume: animat {resume_line}\n")

    # Without the marker file, the environment would send the signal to this process.
    assert (working_directory / "once").is_file()
    resumed = run_cli(working_directory, resume_line)
    assert "points after 200 steps" in resumed.stdout
    assert "Report: runs/Faulty-v0-1/report.html\nNext: animat eval " in resumed.stderr
    assert (run_directory / "report.html").is_file()
    np.testing.assert_equal(read_saved_arrays(run_directory), uninterrupted_arrays)


def test_eval_recreates_the_environment_with_the_saved_kwargs(run_cli, tmp_path):
    env_kwargs = {"time_limit": 3}
    animat.train("TimeLimited-v0", steps=50, env_kwargs=env_kwargs, out=tmp_path / "run", **SMALL)
    saved_point = json.loads(run_cli(tmp_path, "front run --json").stdout)["points"][0]
    evaluation = json.loads(run_cli(tmp_path, "eval run --json").stdout)
    assert evaluation["length"] == saved_point["length"] == 3


def test_sweep_prints_its_summary_and_fails_if_a_trial_failed(working_directory):
    options = "--seeds", 1, "--grid", "env_kwargs.name=,raise"
    result = run_command(working_directory, "sweep", "run.toml", *options)
    assert result.returncode == 1 and "raise/seed-0 failed: RuntimeError" in result.stderr
    assert result.stdout.splitlines()[1].split()[:4] == ["env_kwargs.name=", "1", "1", "1"]
    assert (working_directory / "runs/run-sweep/report.html").is_file()


@pytest.mark.parametrize("subcommand", ["train", "sweep"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "{}"),
        ("--num-envs 4 --vectorization async", "{'num_envs': 4, 'vectorization': 'async'}"),
        ("--set num_envs=2 --num-envs 3", "{'num_envs': 3}"),
    ],
)
def test_vectorization_options_are_passed_to_configure(
    run_cli, tmp_path, monkeypatch, subcommand, options, expected
):
    def raise_with_changes(source, changes):
        raise animat.AnimatError(repr(changes))

    monkeypatch.setattr("animat.training.config.load_config", raise_with_changes)
    result = run_cli(tmp_path, f"{subcommand} CartPole-v1 {options}")
    assert result.stderr == f"animat: {expected}\n"


def test_an_unknown_vectorization_is_a_usage_error(run_cli, tmp_path):
    result = run_cli(tmp_path, "train CartPole-v1 --vectorization threads")
    assert result.returncode == 2 and "'sync', 'async'" in result.stderr
