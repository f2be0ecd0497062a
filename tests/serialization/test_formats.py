"""Agents that each release saved. These fixtures are never recorded again."""

import json
import re
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import animat
from animat.serialization import checkpoint
from animat.training.loading import restore_agent
from tests.fixtures.environments import ENVIRONMENTS, make_fixture_env
from tests.fixtures.record import PREFERENCES, make_policy, query_policy
from tests.probes import compute_episode_return

FIXTURES = Path(__file__).parents[1] / "fixtures"
DIRECTORIES = sorted(path.parent for path in FIXTURES.glob("format-*/*/agent.json"))
RECORDINGS = sorted(FIXTURES.glob("format-*/*.json"))
CONTROLLERS = sorted(FIXTURES.glob("format-*/controller"))
# These were trained on one-step episodes, and have no recording.
UNRECORDED = sorted([*FIXTURES.glob("format-*/animat*"), *CONTROLLERS])

# The arrays of earlier formats that have no array of equal values in the current one.
UNMATCHED_KEYS = (
    r"squares|candidates/\d+/(squares|claim|samples|mean)",  # format 4 stores the trials' returns
    r"inbox|learner/sums|carried/0/steps|monitor/counters",  # sliced or split, and tested below
    r"learner/(trail|latest)",  # copies of the policy's recurrent state
    r"run/.*",  # the run's state, which `resume` reads
)


def get_fixture_id(path):
    return f"{path.parent.name}/{path.stem}"


def get_sorted_bytes(array):
    """Return the values of `array` in a form that is independent of its shape and axis order."""
    return np.sort(array + 0, axis=None).tobytes()  # adding 0 turns -0.0 into 0.0


def find_mismatches(agent, expected):
    """Return the queries whose actions, and those whose values, differ from `expected`."""
    mismatches = {"actions": [], "values": []}
    has_open_loop = any(point.open_loop for point in agent.front())
    for recorded in expected["policies"]:
        if has_open_loop and recorded["query"] in PREFERENCES[:3]:
            continue  # format 3 answered these with open-loop points too
        actual = query_policy(make_policy(agent, recorded["query"]), expected["steps"])
        for key, queries in mismatches.items():
            if not np.allclose(actual[key], recorded[key], rtol=1e-3, atol=1e-3):
                queries.append(recorded["query"])
    return mismatches


def assert_learning_continues(directory):
    """Take 40 steps with the agent in `directory`, which must change its parameters."""
    agent = animat.load(directory)
    initial_steps, initial_arrays = agent.steps, agent.get_saved_state()[1]
    env = make_fixture_env(directory.name)
    for step in range(40):
        if agent.phase == "between episodes":
            observation, _ = env.reset(seed=step)
        observation, *outcome, _ = env.step(agent.act(observation))
        agent.observe(observation, *outcome)
    arrays = agent.get_saved_state()[1]
    assert agent.steps == initial_steps + 40
    assert [key for key, array in arrays.items() if np.isnan(array).any()] == []
    key = "params/0/network/value_head" if agent.kind == "animat" else "params/model_weights"
    assert not np.array_equal(arrays[key], initial_arrays[key])


def test_each_format_has_a_fixture_of_each_kind():
    found = {(path.parent.name, checkpoint.read_description(path).kind) for path in DIRECTORIES}
    formats = [f"format-{index + 1}" for index in range(checkpoint.FORMAT)]
    assert found == {(name, kind) for name in formats for kind in ("animat", "controller")}


@pytest.mark.parametrize("directory", DIRECTORIES, ids=get_fixture_id)
def test_values_of_every_saved_array_are_in_the_loaded_agent(directory, tmp_path):
    animat.load(directory).save(tmp_path)
    old, new = checkpoint.read_agent(directory)[1], checkpoint.read_agent(tmp_path)[1]
    unused, missing = Counter(map(get_sorted_bytes, new.values())), []
    for key, array in old.items():
        if not re.fullmatch("|".join(UNMATCHED_KEYS), key):
            unused[values := get_sorted_bytes(array)] -= 1
            if unused[values] < 0:
                missing.append(key)
    assert missing == []


@pytest.mark.parametrize("directory", DIRECTORIES, ids=get_fixture_id)
def test_loaded_parameters_have_the_shapes_and_dtypes_of_a_new_agent(directory):
    agent = animat.load(directory)
    arrays = agent.get_saved_state()[1]
    for key, expected in agent.make_untrained(0).get_saved_state()[1].items():
        if re.match("(params|learner|actor|previous_actor|state)/", key):
            start = key.startswith("learner/replay/")  # only the filled rows are saved
            actual = arrays[key].shape[start:], arrays[key].dtype
            assert actual == (expected.shape[start:], expected.dtype), key


def test_sliced_and_split_arrays_of_format_4_keep_their_values():
    directory = FIXTURES / "format-4" / "multi-step"
    old, new = checkpoint.read_agent(directory)[1], animat.load(directory).get_saved_state()[1]
    pending_rows = new["pending_steps"][:, 1 : 1 + old["inbox"].shape[1]]
    np.testing.assert_array_equal(pending_rows, old["inbox"][:10])
    np.testing.assert_array_equal(new["learner/running_sums"][0], old["learner/sums"][:, :2])
    steps = [new["actor/policy/step_index"], new["actor/sequence/match_count"]]
    assert steps == old["carried/0/steps"].tolist()
    counters = [new[f"monitor/{name}"].item() for name in ("deterministic", "episode_count")]
    counters.append(new["monitor/observation_hashes"][0, 1].item())
    assert counters == old["monitor/counters"].tolist()


@pytest.mark.parametrize("name", ["format-1/animat", "format-4/multi-step"])
def test_migrated_replay_links_consecutive_rows_of_each_episode(name):
    """The buffer of format 4's fixture is full, so its newest row precedes its oldest."""
    agent = animat.load(FIXTURES / name)
    replay = agent.learner.state.training.replay
    order = np.roll(np.arange(int(replay.size)), -int(replay.head))
    is_linked = ~agent.layout.unpack(np.asarray(replay.rows)[order]).first[1:]
    assert replay.previous_offsets[order[1:]].tolist() == is_linked.tolist()
    assert replay.next_offsets[order].tolist() == [*is_linked.tolist(), 0]


@pytest.mark.parametrize("directory", UNRECORDED, ids=get_fixture_id)
def test_saved_policies_give_their_measured_returns(directory):
    agent = animat.load(directory)
    policies = [x.policy() for x in agent.front()] if agent.kind == "animat" else [agent.policy()]
    for index in (0, -1):
        actual = compute_episode_return(policies[index], make_fixture_env(directory.name))
        assert actual == pytest.approx([*agent.record.points[index].returns.values()])


@pytest.mark.parametrize("path", RECORDINGS, ids=get_fixture_id)
def test_saved_policies_give_their_recorded_actions_and_values(path, tmp_path):
    expected = json.loads(path.read_text())
    agent = animat.load(path.with_suffix(""))
    agent.save(tmp_path)
    for loaded in agent, animat.load(tmp_path):
        assert [point.returns for point in loaded.front()] == expected["returns"]
        assert find_mismatches(loaded, expected) == {"actions": [], "values": []}


@pytest.mark.parametrize("path", RECORDINGS, ids=get_fixture_id)
def test_recorded_actions_and_values_depend_on_the_weights(path):
    description, arrays = checkpoint.read_agent(path.with_suffix(""))
    pattern = r"knowledge/\d+/weights/|params/\d+/network/"
    zeroed = {key: 0 * array for key, array in arrays.items() if re.match(pattern, key)}
    agent = restore_agent(path, description, arrays | zeroed, None)
    assert all(find_mismatches(agent, json.loads(path.read_text())).values())


def test_value_head_without_auxiliary_values_is_padded():
    """Before format 5, a `hasty_gamma` that was not below `gamma` gave the same arrays as None."""
    path = FIXTURES / "format-4" / "run.json"
    description, arrays = checkpoint.read_agent(path.with_suffix(""))
    description.details["settings"]["hasty_gamma"] = 0.995
    agent = restore_agent(path, description, arrays, None)
    assert agent.spec.has_auxiliary_values
    assert find_mismatches(agent, json.loads(path.read_text())) == {"actions": [], "values": []}


def test_open_loop_point_is_labelled_and_selected_only_by_index():
    agent = animat.load(FIXTURES / "format-3" / "open-loop")
    front = agent.front()
    assert [point.open_loop for point in front] == [False] + [True] * 5
    assert "open-loop" in repr(front[5]) and "open-loop" in front._repr_html_()
    assert agent.policy(maximize="distance").measurement.returns == front[0].returns
    with pytest.raises(animat.AnimatError, match="No known policy"):
        agent.policy(at_least={"distance": front[1].returns["distance"]}, confidence=0.5)
    front = agent.front(ENVIRONMENTS["open-loop"])
    assert len(front) > 1 and not any(len(x.policy().config.action_sequence) for x in front)


def test_old_point_without_variance_in_a_stochastic_environment_is_not_exact():
    agent = animat.load(FIXTURES / "format-1" / "animat-with-memory")
    point = agent.front()[-1]
    assert point.standard_error["food"] == 0 and point.interval["food"][0] < point.returns["food"]
    with pytest.raises(animat.AnimatError, match="not with confidence"):
        agent.policy(at_least={"food": point.returns["food"]})


@pytest.mark.parametrize("directory", CONTROLLERS, ids=get_fixture_id)
def test_saved_controller_continues_learning(directory):
    assert_learning_continues(directory)


@pytest.mark.parametrize("directory", sorted(FIXTURES.glob("format-*/run")), ids=get_fixture_id)
def test_saved_run_resumes_from_its_checkpoint(directory, tmp_path):
    run_directory = shutil.copytree(directory, tmp_path / "run")
    with warnings.catch_warnings(action="ignore"):  # about the versions that wrote it
        agent = animat.resume(run_directory, 1200, ENVIRONMENTS["run"])
    assert agent.steps == animat.load(run_directory).record.steps == 1200
    assert agent.policy(maximize="distance").measurement.returns["distance"] > 10
