"""Training with several copies of an environment."""

import os
from functools import partial

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode
from mo_gymnasium.wrappers.vector import MOAsyncVectorEnv, MOSyncVectorEnv

import animat
from animat import AnimatError
from animat.envs.vectorization import open_pool
from animat.serialization import checkpoint
from tests.algorithms.test_contract import VectorRewardEnv, get_saved_bytes, take_random_step
from tests.probes import SMALL, Probe

make_random_env = partial(Probe, take_random_step)
# Gymnasium's asynchronous environments fork by default, which is unsafe once JAX has threads.
CONTEXT = "forkserver"


def train_small(env, steps=300, **arguments):
    return animat.train(env, steps=steps, evaluation_steps=300, **SMALL, **arguments)


class CrashingEnv(Probe):
    """Its process exits at its 100th step if the file `marker` exists, and removes that first."""

    def __init__(self, marker):
        super().__init__(
            lambda state, action, rng: (int(rng.integers(5)), (action, state), False), limit=7
        )
        self.marker = marker

    def step(self, action):
        if self.steps == 100 and self.marker.exists():
            self.marker.unlink(missing_ok=True)
            os._exit(3)
        return super().step(action)


def test_worker_processes_give_the_same_agent_and_a_crash_leaves_a_checkpoint(tmp_path):
    env, arguments = (
        partial(CrashingEnv, tmp_path / "marker"),
        {"num_envs": 2, "checkpoint_seconds": 0.02},
    )
    expected = train_small(env, **arguments)
    (tmp_path / "marker").touch()
    with pytest.raises(
        AnimatError, match=r"worker process of environment \d died with exit status 3"
    ):
        train_small(env, out=tmp_path / "run", vectorization="async", **arguments)
    assert 0 < max(checkpoint.list_checkpoints(tmp_path / "run")) <= 200
    resumed = animat.resume(tmp_path / "run", env=env)
    keys = [key for key in get_saved_bytes(expected) if key.startswith(("learner/", "params/0/"))]
    assert [*map(get_saved_bytes(resumed).get, keys)] == [*map(get_saved_bytes(expected).get, keys)]


def test_an_exception_in_a_worker_is_reported_with_its_traceback():
    with pytest.raises(AnimatError, match=r"(?s)Environment 0 failed.*ZeroDivisionError"):
        train_small(lambda: Probe(lambda *_: 1 / 0), vectorization="async")


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environment_trains_and_resumes_like_separate_copies(mode, tmp_path):
    def make_vector_env():
        return VectorRewardEnv([make_random_env] * 3, autoreset_mode=mode)

    expected = train_small(make_random_env, num_envs=3)
    train_small(make_vector_env, 151, out=tmp_path)
    resumed = animat.resume(tmp_path, 300, make_vector_env)
    key = "params/0/network/value_head"
    assert get_saved_bytes(resumed)[key] == get_saved_bytes(expected)[key]


def test_batched_copies_resume_bit_for_bit(tmp_path):
    unbroken = train_small(make_random_env, 600, num_envs=8)
    train_small(make_random_env, 301, num_envs=8, out=tmp_path)
    assert get_saved_bytes(animat.resume(tmp_path, 600, make_random_env)) == get_saved_bytes(
        unbroken
    )


def test_copies_of_a_built_in_environment_resume_bit_for_bit(tmp_path):
    unbroken = train_small("risky-path-v0", 400, num_envs=3)
    train_small("risky-path-v0", 201, num_envs=3, out=tmp_path)
    assert get_saved_bytes(animat.resume(tmp_path, 400)) == get_saved_bytes(unbroken)


def test_an_agent_continues_with_another_number_of_copies():
    agent = train_small(make_random_env, 100, num_envs=3)
    animat.train(make_random_env, steps=101, agent=agent, num_envs=2)
    assert (
        agent.steps == 201 == (~agent.layout.unpack(agent.learner.get_episode_rows()).first).sum()
    )


def test_all_copies_together_stay_within_the_step_budget():
    copies = []
    train_small(lambda: copies.append(make_random_env()) or copies[-1], 301, num_envs=3)
    assert len(copies) == 3 and 301 < sum(copy.steps for copy in copies) <= 601


@pytest.mark.parametrize(
    "vector_class", [MOSyncVectorEnv, partial(MOAsyncVectorEnv, context=CONTEXT)]
)
def test_mo_gymnasium_vector_environments_give_the_same_front(
    vector_class, deep_sea_agent, tmp_path
):
    deep_sea_agent.save(tmp_path)
    agent, expected = animat.load(tmp_path), [point.returns for point in deep_sea_agent.front()]
    factories = [partial(mo_gymnasium.make, "deep-sea-treasure-concave-v0")] * 2
    front = agent.front(lambda: vector_class(factories), evaluation_steps=1500)
    assert [point.returns for point in front] == expected and front.horizon == 100


@pytest.mark.parametrize(
    "make_vector_env",
    [
        partial(gymnasium.make_vec, "CartPole-v1", 2),  # one implementation for all copies
        partial(
            AsyncVectorEnv,
            [partial(gymnasium.make, "CartPole-v1")] * 2,
            shared_memory=False,
            context=CONTEXT,
        ),
        lambda: gymnasium.wrappers.vector.NormalizeObservation(
            gymnasium.make_vec("CartPole-v1", 2, "sync")
        ),
    ],
    ids=["native", "no shared memory", "normalized"],
)
def test_without_partial_resets_an_episode_starts_at_the_automatic_reset(make_vector_env):
    with open_pool(make_vector_env) as pool:
        running, lengths, steps = {*pool.reset_envs({0: 1, 1: 2}, True)}, [], [0, 0]
        for step in range(100):
            indices = sorted(running)
            pool.step_async(indices, [1 if index == 0 else step % 2 for index in indices])
            for index, (_, reward, terminated, _, _) in zip(indices, pool.step_wait(), strict=True):
                assert reward == 1  # the step of an automatic reset has the reward 0
                steps[index] += 1
                if terminated:
                    lengths += [steps[index]] * (index == 0)
                    steps[index] = 0
                    running.remove(index)
            if waiting := {0, 1} - running:
                running |= pool.reset_envs(dict.fromkeys(waiting, step), not running).keys()
    assert len(lengths) > 5 and np.isin(lengths, range(8, 12)).all()


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        (make_random_env(), {"num_envs": 2}, "instance cannot be copied"),
        (make_random_env(), {"vectorization": "async"}, "instance cannot be copied"),
        (lambda env=make_random_env(): env, {"num_envs": 2}, "the same one twice"),  # noqa: B008
        (VectorRewardEnv([make_random_env] * 2), {"num_envs": 3}, "has 2 copies"),
        (make_random_env, {"num_envs": 0}, "num_envs must be an integer from 1 to 1024"),
        (make_random_env, {"num_envs": 1024}, "needs a replay_size of at least 16,384"),
        (make_random_env, {"vectorization": "threads"}, "'async' or 'sync'"),
    ],
)
def test_an_impossible_request_names_its_cause(env, arguments, message, tmp_path):
    with pytest.raises(AnimatError, match=message):
        train_small(env, out=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()
