"""Finding what is wrong with an environment. This package imports no JAX."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium
import numpy as np

from animat.checking.findings import Report
from animat.checking.random_rollout import RandomRollout
from animat.envs import environments, metadata
from animat.envs.encoding import TimeStepEncoder
from animat.errors import AnimatError
from animat.spaces import Codec

MAX_STEPS = 5000
TIMEOUT = 2.0  # seconds of one rollout
MAX_INTERLEAVED_STEPS = 500
# A step that is faster than a learning step gains little from worker processes.
MIN_ASYNC_STEP_SECONDS = 1e-3
MAX_RECOMMENDED_ENVS = 16


def check(source: environments.EnvSource, kwargs: environments.Kwargs | None = None) -> Report:
    """Check the declarations of `source` with `kwargs`, its random episodes, and its copies."""
    report = Report()
    try:
        with environments.open_env(source, kwargs) as env:
            if encoder := _check_declarations(env, report):
                _check_rollouts(env, encoder, report)
    except AnimatError:
        raise  # a wrong id or keyword is no fault of the environment
    except Exception as error:
        report.add_exception("While the environment was made, read or closed", error)
    return report


def _check_declarations(env: gymnasium.Env, report: Report) -> TimeStepEncoder | None:
    with (
        _report_errors("observation_space", report),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        observations = Codec.of(_get_space(env, "observation_space"))
        for warning in caught:
            report.add_finding("text", str(warning.message))
    with _report_errors("action_space", report):
        actions = Codec.of_actions(_get_space(env, "action_space"))
    with _report_errors("reward_names", report):
        report.reward_names = metadata.get_reward_names(env)
    return TimeStepEncoder(observations, actions, report.reward_names) if report.trains else None


def _get_space(env: gymnasium.Env, name: str) -> gymnasium.Space:
    if not isinstance(space := getattr(env, name, None), gymnasium.Space):
        raise AnimatError(f"{name} is {space!r:.200}. Set it to one of gymnasium.spaces.")
    return space


@contextmanager
def _report_errors(kind: str, report: Report) -> Iterator[None]:
    try:
        yield
    except AnimatError as error:
        report.add_finding(kind, str(error))


def _check_rollouts(env: gymnasium.Env, encoder: TimeStepEncoder, report: Report) -> None:
    first = RandomRollout(env, encoder, report).take_steps(MAX_STEPS, TIMEOUT)
    report.steps, report.episodes = first.step_count, first.ended_count
    if not report.trains:
        return
    if first.cut_count:
        episodes = f"{first.cut_count} of {first.cut_count + first.ended_count} episodes"
        report.add_finding("no_end", f"{episodes} had not ended after {first.horizon:,} steps.")
    elif not first.ended_count:
        report.add_finding(
            "no_end", f"No episode ended in the {first.step_count:,} steps there was time for."
        )
    second = RandomRollout(env, encoder, report).take_steps(first.step_count)
    if location := second.find_difference(first):
        report.add_finding("seed", f"{location}, the same seeds and actions had another outcome.")
    elif report.trains and (factory := environments.get_factory(env)):
        report.independent_copies = _check_copies(factory, first, report)
    median_seconds = np.median(first.step_seconds, axis=0)[0]
    if report.independent_copies is not None and median_seconds >= MIN_ASYNC_STEP_SECONDS:
        # A step that mostly waits needs no core of its own. The times are summed, because the CPU
        # clock's resolution can exceed a step. The first step may compile or load.
        wall, cpu = np.sum(first.step_seconds[1:] or first.step_seconds, axis=0)
        parallel_count = (os.process_cpu_count() or 1) * wall / max(cpu, 1e-9)
        report.num_envs = (
            round(min(parallel_count, MAX_RECOMMENDED_ENVS)) if report.independent_copies else 1
        )
        report.vectorization = "async" if report.num_envs > 1 else "sync"


def _check_copies(factory: environments.EnvFactory, first: RandomRollout, report: Report) -> bool:
    """Repeat the rollout `first`, alternating with the steps of a copy that has other seeds."""
    scratch = Report()
    try:
        with factory.make_env() as copy:
            other = RandomRollout(copy, first.encoder, scratch, first_seed=MAX_STEPS + 1)
            repeated = RandomRollout(first.env, first.encoder, scratch)
            for _ in range(min(first.step_count, MAX_INTERLEAVED_STEPS)):
                repeated.take_steps(1)
                other.take_steps(1)
    except Exception as error:
        report.add_finding("copies", f"A second copy could not be made: {error!r:.300}.")
        return False
    if not scratch.trains:
        problem = next(x.problem for x in scratch.findings if x.severity == "fault")
        report.add_finding("copies", f"Two copies do not run together. {problem}")
    elif location := repeated.find_difference(first):
        report.add_finding("copies", f"{location}, the steps of a second copy changed the outcome.")
    return all(finding.kind != "copies" for finding in report.findings)
