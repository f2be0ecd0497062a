import json

import numpy as np
import pandas as pd
import pytest

import animat
from animat import AnimatError, CuriousController
from animat.training.directory import read_config
from animat.training.metrics import MAX_ROWS, Metrics
from tests.probes import SMALL, Probe, choose_meal, count_to_three


def test_run_writes_config_versions_metrics_and_episode_trace(tmp_path):
    animat.train(Probe(count_to_three), steps=250, seed=7, out=tmp_path, **SMALL)
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["steps"], config["seed"], config["agent"]) == (250, 7, "animat")
    assert (config["settings"]["state_size"], config["settings"]["gamma"]) == (32, None)
    assert [motive["name"] for motive in config["motives"]] == ["food", "water", "curiosity"]
    assert json.loads((tmp_path / "versions.json").read_text())["numpy"] == np.__version__
    metrics = pd.read_csv(tmp_path / "metrics.csv")
    # The last step starts an episode that the step budget truncates, so its return is excluded.
    assert metrics[["step", "episodes", "return/food"]].to_numpy().tolist() == [
        [102, 34, 3], [201, 67, 3], [250, 83, 3],
    ]  # fmt: skip
    assert metrics[["model_error", "curiosity", "boredom"]].notna().all(axis=None)
    trace = pd.read_csv(tmp_path / "life.csv")
    assert trace["step"].tolist() == [1, 2, 3] and set(trace["in_charge"]) <= {"food", "water"}
    assert {"urgency/food", "value/water", "proposal/curiosity"} < set(trace)


def test_controller_metrics_split_a_nonterminating_episode_at_the_horizon(tmp_path):
    env = Probe(lambda state, action, _: (0, (2, -1), False))
    animat.train(env, steps=1100, agent=CuriousController.for_env(env, head_start=10), out=tmp_path)
    metrics = pd.read_csv(tmp_path / "metrics.csv").set_index("step")
    assert metrics.index.tolist() == list(range(100, 1101, 100))
    assert metrics["return/food"].dropna().to_dict() == {1000: 2000}
    assert list(metrics)[3:] == ["pain", "mismatch", "curiosity", "expected_curiosity"]


def test_controller_metrics_count_episodes_in_a_jax_environment(tmp_path):
    agent = CuriousController.for_env("cue-v0", head_start=10)
    animat.train("cue-v0", steps=3100, agent=agent, out=tmp_path)
    episode_length = agent.record.points[0].length
    assert pd.read_csv(tmp_path / "metrics.csv")["episodes"].iloc[-1] == 3100 // episode_length


def test_downsampling_leaves_no_gaps_and_preserves_means():
    metrics = Metrics(["food"], 0)
    while metrics.last_step < 2**25:
        start, end = metrics.last_step, metrics.next_row_step
        metrics.add_row(end, np.array([1, 3]) * (end - start), {"age": (start + end) / 2})
    _, *rows = metrics.to_table()
    steps, episodes, food, age = np.array(rows).T
    assert MAX_ROWS / 2 <= len(rows) <= MAX_ROWS and (steps == episodes).all()
    assert set(food) == {3} and len(set(np.diff(steps, prepend=0))) == 1
    np.testing.assert_allclose(age, steps - steps[0] / 2)


def test_csv_escapes_names_that_resemble_formulas(tmp_path):
    env = Probe(choose_meal)
    env.reward_names = ('=1+1,"x"\n', "@water")
    animat.train(env, steps=100, out=tmp_path, **SMALL)
    escaped_names = {"'" + name for name in env.reward_names}
    assert pd.read_csv(tmp_path / "life.csv")["in_charge"][0] in escaped_names
    assert f"return/{env.reward_names[0]}" in pd.read_csv(tmp_path / "metrics.csv")


@pytest.mark.parametrize("name", ["notes.txt", "config.json", "metrics.csv"])
def test_user_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("user data")
    with pytest.raises(AnimatError, match="already exists"):
        animat.train(Probe(choose_meal), steps=10, out=tmp_path, **SMALL)
    with pytest.raises(AnimatError, match="no saved agent"):
        animat.resume(tmp_path, 10, Probe(choose_meal))
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "user data"}


def test_run_has_an_initial_checkpoint_and_rejects_a_second_writer(tmp_path):
    def attempt_concurrent_writes(*step):
        if not env.steps:
            loaded_agent = animat.load(tmp_path)
            assert loaded_agent.steps == 0
            for write in (
                loaded_agent.save,
                lambda path: animat.resume(path, env=Probe(choose_meal)),
            ):
                with pytest.raises(AnimatError, match="Another process is writing"):
                    write(tmp_path)
            with pytest.raises(AnimatError, match=r"already exists.*resume"):
                animat.train(Probe(choose_meal), steps=10, out=tmp_path, **SMALL)
        return choose_meal(*step)

    env = Probe(attempt_concurrent_writes)
    assert animat.train(env, steps=10, out=tmp_path, **SMALL).steps == 10


def test_run_that_fails_on_its_first_step_removes_its_directory(tmp_path):
    with pytest.raises(ZeroDivisionError):
        animat.train(Probe(lambda *_: 1 / 0), steps=500, out=tmp_path / "run", **SMALL)
    assert not list(tmp_path.iterdir())


def test_modified_manifest_raises_instead_of_falling_back(tmp_path):
    animat.train(Probe(choose_meal), steps=10, out=tmp_path, **SMALL)
    manifest = tmp_path / "agent.json"
    manifest.write_text(manifest.read_text().replace("food", "wine"))
    with pytest.raises(AnimatError, match="changed after saving"):
        animat.load(tmp_path)


OLD_CONFIG = {
    "env": None,
    "env_kwargs": {},
    "steps": 250,
    "seed": 7,
    "agent": "animat",
    "settings": {},
    "motives": [],
    "first_step": 5,
    "checkpoint_seconds": 60,
    "evaluation_steps": None,
}


def test_config_without_vectorization_options_decodes_with_defaults(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(OLD_CONFIG))
    config = read_config(tmp_path)
    assert {name: getattr(config, name) for name in OLD_CONFIG} == OLD_CONFIG
    assert (config.num_envs, config.vectorization) == (None, "sync")


@pytest.mark.parametrize("missing_key", ["steps", "seed"])
def test_config_without_steps_or_seed_is_corrupt(tmp_path, missing_key):
    fields = {key: value for key, value in OLD_CONFIG.items() if key != missing_key}
    (tmp_path / "config.json").write_text(json.dumps(fields))
    with pytest.raises(AnimatError, match=f"corrupt.*`{missing_key}`"):
        read_config(tmp_path)
