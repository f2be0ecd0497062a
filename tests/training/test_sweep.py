import json
import os

import msgspec
import numpy as np
import pandas as pd
import pytest

import animat
from animat import AnimatError
from animat.envs import environments
from animat.report.summary import estimate_interquartile_mean
from animat.serialization import files
from animat.training.config import Config
from animat.training.sweep import SweepFile
from animat.training.trial import run_trial
from tests.probes import SMALL
from tests.training.shared import FAULTY_ENV_ID, read_saved_arrays


@pytest.fixture(scope="module")
def expected_arrays(tmp_path_factory):
    """The arrays of an uninterrupted `train` call, by its step count."""
    directories = {steps: tmp_path_factory.mktemp("expected") for steps in (200, 250)}
    for steps, directory in directories.items():
        animat.train(FAULTY_ENV_ID, steps=steps, out=directory, **SMALL)
    return {steps: read_saved_arrays(directory) for steps, directory in directories.items()}


def run_sweep(out, failure_modes, **overrides):
    defaults = {"seeds": 1, "steps": 200, "env_kwargs": {"marker": str(out.with_name("marker"))}}
    grid = {"env_kwargs.name": failure_modes}
    return animat.sweep(FAULTY_ENV_ID, out=out, grid=grid, **SMALL | defaults | overrides)


def test_sweep_resumes_killed_trials_isolates_failures_and_skips_finished_trials(
    tmp_path, expected_arrays
):
    out, killed_path = tmp_path / "sweep", "env_kwargs.name=SIGKILL"
    summary = run_sweep(out, ["raise", "SIGKILL"], reference=[-1, -1])
    assert summary.failures == {"env_kwargs.name=raise/seed-0": "RuntimeError('the pump broke')"}
    assert summary.variants[killed_path]["best food"].mean == 1 and (tmp_path / "marker").exists()
    np.testing.assert_equal(read_saved_arrays(out / killed_path / "seed-0"), expected_arrays[200])
    table = pd.read_csv(out / "summary.csv")
    assert table["measure"].tolist() == ["hypervolume", "best food", "best water", "points"]

    assert run_sweep(out, ["SIGKILL"]).ran == 0
    assert run_sweep(out, ["SIGKILL"], steps=250).ran == 1
    np.testing.assert_equal(read_saved_arrays(out / killed_path / "seed-0"), expected_arrays[250])
    with pytest.raises(AnimatError, match="a sweep with different settings"):
        run_sweep(out, ["SIGKILL"], gamma=0.5)
    with pytest.raises(AnimatError, match="a sweep with different num_envs"):
        run_sweep(out, ["SIGKILL"], num_envs=2)
    with files.lock_directory(out), pytest.raises(AnimatError, match="Another process"):
        run_sweep(out, ["SIGKILL"])


@pytest.mark.cluster
def test_cluster_reschedules_the_trial_of_a_killed_worker(tmp_path, expected_arrays):
    out, killed_path = tmp_path / "sweep", "env_kwargs.name=SIGKILL/seed-0"
    import distributed

    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        summary = run_sweep(out, ["raise", "SIGKILL"], scheduler=cluster.scheduler_address)
        assert list(summary.failures) == ["env_kwargs.name=raise/seed-0"]
        assert (tmp_path / "marker").exists()
        np.testing.assert_equal(read_saved_arrays(out / killed_path), expected_arrays[200])
        assert run_sweep(out, ["SIGKILL"], steps=250, scheduler=cluster.scheduler_address).ran == 1
    np.testing.assert_equal(read_saved_arrays(out / killed_path), expected_arrays[250])
    assert json.loads((out / killed_path / "config.json").read_text())["steps"] == 250


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"gama": [0.9]}}, "nearest is 'gamma'"),
        ({"grid": {"gamma": [0.9, 2]}}, "<= 1.0.*gamma"),
        ({"grid": {"gamma": 0.9}}, "must be a non-empty list"),
        ({"grid": {"seed": [1]}}, "cannot be in the grid"),
        ({"grid": {"noise": np.linspace(0, 1, 1000)}, "seeds": 1000}, "1,000,000 trials"),
        ({"seeds": None}, "number of seeds"),
        ({"arbiter": len}, "not functions"),
        ({"env_kwargs": {"size": (1, 2)}}, "JSON round trip"),
        ({"workers": 0}, "1 or more"),
        ({"out": __file__}, "already exists"),
    ],
)
def test_invalid_sweep_is_rejected_before_writing_files(tmp_path, arguments, message):
    with pytest.raises(AnimatError, match=message):
        animat.sweep("CartPole-v1", **{"out": tmp_path, "seeds": 2} | arguments)
    assert not list(tmp_path.iterdir())


def test_interquartile_mean_ignores_outliers_and_its_interval_covers_the_true_mean():
    assert estimate_interquartile_mean([-1000, 1, 2, 3, 4, 5, 6, 9000]).mean == 3.5
    assert estimate_interquartile_mean([7]).low is None
    estimates = [
        estimate_interquartile_mean(row) for row in np.random.default_rng(0).normal(size=(200, 20))
    ]
    assert 0.88 < np.mean([estimate.low < 0 < estimate.high for estimate in estimates]) < 0.99


def test_trial_disables_gpu_memory_preallocation(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    assert "Unknown environment" in run_trial(Config("unregistered-v0"), tmp_path)
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"


def test_resumed_trial_passes_a_source_that_creates_copies(tmp_path, monkeypatch):
    sources = []
    monkeypatch.setattr(
        "animat.training.resume.resume", lambda path, steps, env, progress: sources.append(env)
    )
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    (tmp_path / "checkpoint-0.json").touch()
    env_kwargs = {"marker": str(tmp_path / "marker")}
    assert run_trial(Config(FAULTY_ENV_ID, env_kwargs, num_envs=2), tmp_path) is None
    source = environments.resolve_saved_source(FAULTY_ENV_ID, env_kwargs, sources[0], {})
    with environments.open_env(*source) as first, environments.open_env(*source) as second:
        assert first.unwrapped is not second.unwrapped
        assert first.spec.kwargs == second.spec.kwargs == env_kwargs


def test_sweep_file_without_vectorization_options_decodes_with_defaults():
    encoded = """{
        "config": {
            "env": "meadow-v0", "env_kwargs": {}, "steps": 200, "seed": 0, "agent": "animat",
            "settings": {}, "motives": null, "reference": null, "checkpoint_seconds": null,
            "evaluation_steps": null, "seeds": 1, "grid": {}
        },
        "seeds": [0],
        "variants": {"default": {}}
    }"""
    config = msgspec.json.decode(encoded, type=SweepFile).config
    assert config == Config("meadow-v0", steps=200, seeds=1, num_envs=None, vectorization="sync")
