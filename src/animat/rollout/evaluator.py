"""The evaluator: whole episodes of frozen policies on paired seeds, within a step budget."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, groupby, islice
from typing import Any, NamedTuple, cast

import numpy as np

from animat.envs.encoding import TimeStepEncoder
from animat.envs.pool import EnvPool, JaxPool
from animat.errors import validate_integer
from animat.pareto.results import UNDISCOUNTED, Criteria, EpisodeResults
from animat.protocols import BoundPolicy
from animat.rollout.collector import EpisodePlan
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.episode import Episode
from animat.rollout.known_losses import KnownLosses
from animat.rollout.runner import EpisodeRunner

MIN_SEEDS_PER_ROUND = 16
MIN_BATCHED_STEPS = 20_000  # fewer steps take less time than compiling the batched program
# Under a default budget, this many policies get one whole episode each, whatever its length.
REQUIRED_POLICY_COUNT = 3
# A batched step of a `JaxEnv` costs a small fraction of a training step.
COMPILED_BUDGET_FACTOR = 5

type Job = tuple[BoundPolicy, int]  # with the seed of an episode


class Budget(NamedTuple):
    steps: float
    strict: bool = False  # whether it also binds the first REQUIRED_POLICY_COUNT episodes

    @classmethod
    def from_steps(
        cls, pool: EnvPool, evaluation_steps: int | None, default_steps: float
    ) -> Budget:
        """Return the user's `evaluation_steps` as a strict budget, or else `pool`'s default one."""
        if evaluation_steps is not None:
            return cls(validate_integer("evaluation_steps", evaluation_steps, 1), strict=True)
        return cls(default_steps * (COMPILED_BUDGET_FACTOR if isinstance(pool, JaxPool) else 1))


class Evaluator[Policy]:
    def __init__(
        self,
        pool: EnvPool,
        encoder: TimeStepEncoder,
        criteria: Criteria,
        horizon: int,
        budget: Budget,
    ) -> None:
        """Evaluate by `criteria` in `pool`, with episodes cut at `horizon`, within `budget`."""
        self.criteria, self.horizon, self.budget = criteria, horizon, budget
        self.step_count = 0
        self.known_losses: KnownLosses | None = None
        self._pool, self._encoder = pool, encoder
        self._reward_indices = [encoder.reward_names.index(name) for name in criteria.objectives]
        self._use_batches = False
        self._runner: EpisodeRunner | None = None

    @property
    def remaining_steps(self) -> float:
        return max(self.budget.steps - self.step_count, 0)

    @property
    def num_envs(self) -> int:
        return self._pool.capacity if self._use_batches or self._pool.is_parallel else 1

    def assume_stochastic(self, known_losses: KnownLosses | None, expected_steps: float) -> None:
        """Allow for `known_losses`, and batch episodes if `expected_steps` repay the compilation.

        Exact returns are never batched, because a batched product rounds differently and can break
        a tie between actions the other way.
        """
        self.known_losses, self._runner = known_losses, None
        self._use_batches = self._pool.num_envs > 1 or expected_steps >= MIN_BATCHED_STEPS

    def bind_policy(self, policy: Policy) -> BoundPolicy:
        """Return the runnable form of `policy`. By default it has that form already."""
        return cast(BoundPolicy, policy)

    def sample_episodes(
        self,
        policies: Sequence[Policy],
        seeds: Iterator[int],
        max_episodes: int,
        max_steps: float = math.inf,
        required: bool = False,
    ) -> list[EpisodeResults]:
        """Run all `policies` on the same `seeds`, for up to `max_episodes` each.

        The first seed goes to the policies in order, and there are results only for those that
        `max_steps` and the budget reach. If `required`, there is at least one result.
        """
        end = self.step_count + min(max_steps, self.remaining_steps)
        bound = [*map(self.bind_policy, policies)]
        seed, episodes = next(seeds), list[list[EpisodeResults]]()
        if required:
            limit = min(self.horizon, self.remaining_steps) if self.budget.strict else self.horizon
            limit = max(limit, 1)
            for policy in bound[: 1 if self.budget.strict else REQUIRED_POLICY_COUNT]:
                episodes.append(self._run_jobs([(policy, seed)], int(limit)))
        jobs = [(policy, seed) for policy in bound[len(episodes) :]]
        episodes += [[results] for results in self._run_within(jobs, end)]
        bound = bound[: len(episodes)]
        steps_per_seed = sum(own[0].lengths[0] for own in episodes)
        start = self.step_count - steps_per_seed
        while episodes and (done := len(episodes[-1])) < max_episodes:
            affordable = (end - self.step_count) * done / (self.step_count - start)
            round_size = max(MIN_SEEDS_PER_ROUND, 2 * self.num_envs)
            if (count := int(min(round_size, max_episodes - done, affordable))) < 1:
                break
            chunk = [*islice(seeds, count)]
            finished = self._run_within([(p, seed) for p in bound for seed in chunk], end)
            for own, results in zip(episodes, batched(finished, count, strict=False), strict=False):
                own.extend(results)
            if len(finished) < count * len(bound):
                break
        return [EpisodeResults.concatenate(own) for own in episodes]

    def _run_within(self, jobs: list[Job], end: float) -> list[EpisodeResults]:
        """Run `jobs` in order, and return those that finish before `step_count` passes `end`."""
        finished: list[EpisodeResults] = []
        # Only equal parameters share a compiled call, but parallel environments are worth filling.
        for _, group in groupby(
            jobs, lambda job: self._pool.is_parallel or id(job[0].params.inference)
        ):
            batch = [*group]
            finished += (results := self._run_jobs(batch, self.horizon, end - self.step_count))
            if len(results) < len(batch):
                break
        return finished

    def _run_jobs(
        self, jobs: list[Job], episode_steps: int, max_steps: float = math.inf
    ) -> list[EpisodeResults]:
        if self._runner is None:
            min_batch_size = None if self._use_batches else math.inf
            actor = CompiledActor(jobs[0][0].policy, self.num_envs, min_batch_size=min_batch_size)
            self._runner = EpisodeRunner(self._pool, actor, self._encoder)
        start = self._runner.step_count
        episodes = self._runner.run_episodes(
            [EpisodePlan(*job, episode_steps) for job in jobs], max_steps
        )
        self.step_count += self._runner.step_count - start
        return [*map(self._summarize_episode, episodes)]

    def _summarize_episode(self, episode: Episode) -> EpisodeResults:
        indices = self._reward_indices
        returns: Any = episode.compute_returns(self.criteria.gamma)[:, indices]
        losses = np.zeros((3, len(indices)))
        if self.known_losses:
            losses = self.known_losses.compute_losses(episode.timesteps)
        return EpisodeResults(
            returns[None],
            np.array([episode.length]),
            int(episode.cut),
            episode.rounding[indices],
            returns[UNDISCOUNTED] - losses,
        )
