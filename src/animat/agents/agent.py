"""What both learning agents share: evaluating a policy, saving and loading."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self

import gymnasium
import msgspec

from animat.envs import environments, metadata
from animat.envs.pool import EnvPool
from animat.envs.vectorization import open_pool
from animat.errors import AnimatError, validate_integer
from animat.pareto.evaluated import summarize_results
from animat.pareto.measurement import FrontRecord, Measurement
from animat.pareto.results import Criteria, EpisodeResults
from animat.pareto.selection import (
    MAX_REPORT_EPISODES,
    MIN_DETERMINISTIC_EPISODES,
    VERIFICATION_EPISODES,
)
from animat.protocols import BoundPolicy
from animat.rollout.actor import Actor
from animat.rollout.evaluator import Budget, Evaluator
from animat.rollout.known_losses import KnownLosses
from animat.seeding import Stream, iterate_seeds
from animat.serialization import checkpoint
from animat.serialization.checkpoint import Arrays, Description

type Parts = Mapping[str, Any]

EVALUATE_STEPS = 10_000  # for one policy by default; a percentile gets ten times as many


class Agent(Actor):
    kind: ClassVar[str]
    seed: int
    settings: Any
    env_id: str | None = None  # what `train` was given, if it was an id
    env_kwargs: environments.Kwargs = MappingProxyType({})
    record: FrontRecord | None = None

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.reward_names)

    @property
    def gamma(self) -> float:
        """The discount of the returns that it reports."""
        return self.criteria.reported_gamma

    def get_horizon(self, env: gymnasium.Env) -> int:
        """Return the step at which an episode of `env` is cut."""
        return metadata.get_horizon(env, None, self.longest_episode)

    def evaluate(
        self,
        policy: Actor,
        env: environments.EnvSource,
        *,
        episodes: int | None = None,
        seed: int = 0,
        num_envs: int | None = None,
        vectorization: str = "sync",
    ) -> Measurement:
        """Return a frozen `policy`'s mean returns in `env`, on the episodes that `seed` gives.

        By default there are 5 `episodes` in an environment that training has shown to be
        deterministic, and otherwise up to 1,000, within about 10,000 steps. `num_envs` and
        `vectorization` are those of `train`.
        """
        seeds = iterate_seeds(validate_integer("seed", seed, 0), Stream.EVALUATION)
        episode_count = (
            VERIFICATION_EPISODES if episodes is None else validate_integer("episodes", episodes, 1)
        )
        policy = policy.policy() if isinstance(policy, Agent) else policy
        bound = [policy.get_bound_policy()]
        with open_pool(env, None, num_envs, vectorization) as pool:
            policy.validate_env(pool.env)
            horizon, budget = self.get_horizon(pool.env), Budget(math.inf)
            evaluator = Evaluator[BoundPolicy](pool, policy.encoder, self.criteria, horizon, budget)
            if not (deterministic_episodes := self.count_deterministic_episodes()):
                length = self.record.points[0].length if self.record and self.record.points else 1
                evaluator.assume_stochastic(self.get_known_losses(), episode_count * length)
            (results,) = evaluator.sample_episodes(bound, seeds, episode_count)
            missing_count = MIN_DETERMINISTIC_EPISODES - deterministic_episodes
            if results.varies or not deterministic_episodes:
                missing_count = MAX_REPORT_EPISODES
            steps = EVALUATE_STEPS * (10 if self.criteria.percentiles else 1) - evaluator.step_count
            if episodes is None and missing_count > episode_count:
                more = evaluator.sample_episodes(bound, seeds, missing_count - episode_count, steps)
                results = EpisodeResults.concatenate([results, *more])
        is_exact = deterministic_episodes >= VERIFICATION_EPISODES and not results.varies
        return summarize_results(self.criteria, results, is_exact)

    def count_deterministic_episodes(self) -> int:
        """Return the number of training episodes if all agree with determinism, and else 0."""
        return 0

    def get_known_losses(self) -> KnownLosses | None:
        return None

    @abstractmethod
    def policy(self) -> Actor:
        """Return the default frozen policy."""

    @abstractmethod
    def evaluate_front(self, pool: EnvPool, budget: Budget) -> int:
        """Evaluate and store the front in `pool`, within `budget`. Returns the steps taken."""

    @abstractmethod
    def format_summary(self, reference: Sequence[float] | None) -> str:
        """Return the progress bar's text, with the hypervolume from `reference` if there is one."""

    @abstractmethod
    def vitals(self) -> dict[str, float]:
        """Return the agent's own columns of a run's metrics."""

    @abstractmethod
    def make_untrained(self, seed: int) -> Self:
        """Return a new agent with the same settings and another `seed`."""

    def save(self, path: checkpoint.PathLike) -> None:
        """Write the whole agent to `path`, a directory that is new, empty or an earlier save."""
        checkpoint.write_agent(path, *self.get_saved_state())

    def get_saved_state(self) -> tuple[Description, Arrays]:
        details, arrays = self._get_own_state()
        description = Description(
            self.kind, self.observations, self.actions, self.reward_names, self.seed, self.steps,
            self.phase, self.env_id, self.record, msgspec.to_builtins(details),
            dict(self.env_kwargs), self.episode_steps, self.longest_episode,
        )  # fmt: skip
        return description, arrays | {"row": self.row, "action": self.action}

    @classmethod
    def from_saved_state(cls, description: Description, arrays: Arrays, parts: Parts) -> Self:
        """Restore an agent from `description` and `arrays`, with the user's own `parts`."""
        agent = cls.__new__(cls)
        agent._restore_own_state(description, arrays, parts)
        agent.steps, agent.phase = description.steps, description.phase
        agent.env_id, agent.env_kwargs = description.env_id, description.env_kwargs
        agent.episode_steps = description.episode_steps
        agent.longest_episode = description.longest_episode
        agent.row, agent.action = arrays["row"].copy(), arrays["action"]
        return agent

    @abstractmethod
    def _get_own_state(self) -> tuple[msgspec.Struct, Arrays]:
        """Return the details for the manifest, and the arrays."""

    @abstractmethod
    def _restore_own_state(self, description: Description, arrays: Arrays, parts: Parts) -> None:
        """Initialize the agent in place of `__init__`."""


def require_parts(parts: Parts, *names: str) -> dict[str, Any]:
    """Return the entries `names` of `parts`: the user's own code, which a save cannot hold."""
    if missing := [name for name in names if name not in parts]:
        entries = ", ".join(f"{name!r}: ..." for name in missing)
        raise AnimatError(
            f"This agent was saved with its own {' and '.join(missing)}. Open it from Python: "
            f"animat.load(path, parts={{{entries}}})."
        )
    return {name: parts[name] for name in names}
