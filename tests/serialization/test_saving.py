import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import animat
from animat import Animat, AnimatError
from animat.serialization import checkpoint
from tests.probes import SMALL, Probe, choose_meal, count_to_three, run_own_loop, take_gamble


def assert_equal_states(agent, other):
    description, arrays = agent.get_saved_state()
    other_description, other_arrays = other.get_saved_state()
    assert description == other_description
    np.testing.assert_equal(arrays, other_arrays)


@pytest.fixture
def saved_directory(tmp_path):
    animat.train(Probe(choose_meal), steps=200, **SMALL).save(tmp_path / "run")
    return tmp_path / "run"


def test_agent_saved_in_mid_episode_continues_identically(tmp_path):
    env, other_env = Probe(count_to_three), Probe(count_to_three)
    uninterrupted, restored = Animat.for_env(env, **SMALL), Animat.for_env(env, **SMALL)
    actions = run_own_loop(uninterrupted, env, 200)
    first_actions = run_own_loop(restored, other_env, 100)
    restored.save(tmp_path)
    restored = animat.load(tmp_path)
    assert first_actions + run_own_loop(restored, other_env, 100) == actions
    assert_equal_states(uninterrupted, restored)


@pytest.mark.parametrize("rule", [choose_meal, take_gamble])
def test_training_continues_identically_after_loading_and_evaluating(tmp_path, rule):
    agent = animat.train(Probe(rule), steps=500, out=tmp_path, **SMALL)
    loaded = animat.load(tmp_path)
    assert loaded.record == agent.record
    loaded.front(Probe(rule), episodes=7)
    for instance in (agent, loaded):
        animat.train(Probe(rule), steps=500, agent=instance)
    assert_equal_states(agent, loaded)


def test_saving_again_replaces_only_the_previous_save(saved_directory):
    (saved_directory / "notes.txt").write_text("mine")
    agent = animat.load(saved_directory)
    run_own_loop(agent, Probe(choose_meal), 50)
    agent.save(saved_directory)
    assert sorted(file.suffix for file in saved_directory.iterdir()) == [
        ".json",
        ".safetensors",
        ".txt",
    ]
    assert animat.load(saved_directory).steps == 250


def test_unrelated_files_are_not_overwritten(saved_directory, tmp_path):
    (tmp_path / "agent.json").write_text('{"mine": 1}')
    with pytest.raises(AnimatError, match="not an animat manifest"):
        animat.load(saved_directory).save(tmp_path)
    assert (tmp_path / "agent.json").read_text() == '{"mine": 1}'


def test_transposed_array_keeps_its_element_order(saved_directory):
    description, _ = checkpoint.read_agent(saved_directory)
    checkpoint.write_agent(saved_directory, description, {"array": np.arange(6.0).reshape(2, 3).T})
    assert checkpoint.read_agent(saved_directory)[1]["array"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_renamed_motive_in_manifest_is_rejected(saved_directory):
    manifest = saved_directory / "agent.json"
    manifest.write_text(manifest.read_text().replace("food", "wine"))
    with pytest.raises(AnimatError, match="changed after saving"):
        animat.load(saved_directory)


def test_environment_with_other_reward_names_is_rejected(saved_directory):
    env = Probe(choose_meal)
    env.reward_names = ("water", "food")
    with pytest.raises(AnimatError, match=r"\['food', 'water'\].*\['water', 'food'\]"):
        animat.train(env, steps=10, agent=animat.load(saved_directory))


def test_reformatted_manifest_loads(saved_directory):
    manifest = saved_directory / "agent.json"
    text = json.dumps(json.loads(manifest.read_text()), indent=4, sort_keys=True)
    manifest.write_text(text, "utf-8-sig", newline="\r\n")
    assert animat.load(saved_directory).policy({"food": 1}).act(0) == 0


def test_corrupt_arrays_and_newer_formats_are_reported(saved_directory):
    (arrays_path,) = saved_directory.glob("*.safetensors")
    arrays_path.write_bytes(arrays_path.read_bytes()[:-1])
    with pytest.raises(AnimatError, match="missing or corrupt"):
        animat.load(saved_directory)
    (saved_directory / "agent.json").write_text('{"format": 99}')
    with pytest.raises(AnimatError, match="Upgrade animat"):
        animat.load(saved_directory)


def test_custom_parts_come_from_the_caller_and_nothing_is_imported(saved_directory):
    def maximize_water(choice):
        return choice.values[1]

    agent = animat.load(saved_directory)
    agent.prefer(arbiter=maximize_water)
    agent.env_id = "this:Zen-v0"
    agent.save(saved_directory)
    with pytest.raises(AnimatError, match=r"parts=\{'arbiter'"):
        animat.load(saved_directory)
    loaded = animat.load(saved_directory, parts={"arbiter": maximize_water})
    assert run_own_loop(loaded, Probe(choose_meal), 50).count(2) > 40
    assert "this" not in sys.modules


def test_concurrent_saves_leave_one_complete_agent(tmp_path):
    def save_repeatedly(agent):
        for _ in range(30):
            try:
                agent.save(tmp_path / "agent")
            except AnimatError as error:
                assert "Another process is writing" in str(error)
            else:
                assert animat.load(tmp_path / "agent").seed in (1, 2)

    agents = [Animat.for_env(Probe(choose_meal), seed=seed, **SMALL) for seed in (1, 2)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(save_repeatedly, agents))
    assert len(list((tmp_path / "agent").glob("arrays-*"))) == 1
    assert animat.load(tmp_path / "agent").seed in (1, 2)
