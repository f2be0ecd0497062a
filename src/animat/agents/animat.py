"""The multi-motive agent (Palm & Schwenker 2019)."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from animat import trees
from animat.agents import saving
from animat.agents.agent import Agent, Parts
from animat.agents.front import Front, format_front_summary
from animat.agents.front_evaluation import SnapshotEvaluator, compute_axis_scale, evaluate_front
from animat.agents.limit_search import LimitSearch
from animat.agents.motive_actor import MotiveActor
from animat.agents.policy import EvaluatedFront, Policy, PolicySet
from animat.agents.preference import DEFAULT_CONFIDENCE, Preference, Tiers, needs_critic
from animat.agents.schedule_state import ScheduleState
from animat.algorithms.factory import make_algorithm
from animat.algorithms.learner import Learner
from animat.arbiters import Arbiter
from animat.envs import environments, metadata
from animat.envs.pool import EnvPool
from animat.envs.vectorization import open_pool
from animat.errors import AnimatError, validate_integer
from animat.motives.kinds import Curiosity, Motive, Reward, get_fixed_level
from animat.pareto.archive import Archive
from animat.pareto.dominance import find_nondominated
from animat.pareto.measurement import FrontRecord
from animat.pareto.results import DISCOUNTED, UNDISCOUNTED, Criteria, Percentile
from animat.planning.tabular_model import TabularModel
from animat.policies.config import NO_SEQUENCE, REPEAT_PENALTY, PolicyConfig
from animat.policies.snapshot import PolicySnapshot
from animat.protocols import Algorithm, BoundPolicy
from animat.rollout.determinism import DeterminismMonitor
from animat.rollout.evaluator import Budget
from animat.rollout.known_losses import KnownLosses
from animat.seeding import Stream, make_generator, sample_seed
from animat.serialization.checkpoint import Arrays, Description
from animat.settings import DEFAULT_GAMMA, Settings
from animat.spaces import Codec
from animat.timestep import Rows

LIMIT_SEARCH_EPISODES = 500  # the least that `policy(env=...)` gets by default
OWN_LOOP_INDICES = np.zeros(1, int)


class Animat(MotiveActor, Agent):
    """An agent with several motives over one world model. It learns from every step."""

    kind = "animat"

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        motives: Sequence[Motive],
        *,
        reward_names: Sequence[str] | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        """Create an agent for `observation_space`, `action_space` and `motives`, from `seed`.

        `reward_names` are the reward's components, and by default the Reward motives' names.
        """
        codecs = Codec.of(observation_space), Codec.of_actions(action_space)
        self._initialize_agent(*make_algorithm(*codecs, motives, reward_names, settings), seed)

    @classmethod
    def for_env(
        cls,
        env: environments.EnvSource,
        *,
        motives: Sequence[Motive] | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> Animat:
        """Create an agent for `env`. The default `motives` are its rewards and Curiosity."""
        with environments.open_env(env) as instance:
            names = metadata.get_reward_names(instance)
            if motives is None:
                motives = [*map(Reward, names), Curiosity()]
            spaces = instance.observation_space, instance.action_space
        return cls(*spaces, motives, reward_names=names, seed=seed, **settings)

    def _initialize_agent(self, algorithm: Algorithm, settings: Settings, seed: int) -> None:
        self.seed, self.settings = validate_integer("seed", seed, 0), settings
        self.learner = Learner(algorithm, settings, self.seed)
        super().__init__(algorithm, self.learner.get_params)
        self.motives = self.spec.motives
        self.archive = Archive[PolicySnapshot](
            self.criteria._replace(scored=DISCOUNTED), settings.front_size
        )
        self.tabular_model = TabularModel(self.spec, self.criteria.gamma, self.uses_sequences)
        self.monitor, self.schedule_state = DeterminismMonitor(self.layout), ScheduleState()
        self.evaluated_front: EvaluatedFront | None = None
        self._known_losses: tuple[int, KnownLosses] | None = None
        self.prefer()

    @property
    def uses_sequences(self) -> bool:
        """Whether policies may store action sequences while the environment is deterministic."""
        return self.settings.routes and self.spec.is_enumerated

    def policy(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        maximize: str | None = None,
        at_least: Mapping[str, float] | None = None,
        arbiter: str | Arbiter | None = None,
        tiers: Tiers | None = None,
        confidence: float = DEFAULT_CONFIDENCE,
        env: environments.EnvSource | None = None,
        evaluation_steps: int | None = None,
        num_envs: int | None = None,
        vectorization: str = "sync",
    ) -> Policy:
        """Return a frozen policy. With no arguments it follows the motives' own urgencies.

        `weights` are per unit of each motive's return, and 0 if left out. `maximize` and the limits
        in `at_least` concern the mean undiscounted return of the whole episode, or a Caution's
        percentile. The limits hold with `confidence`. `arbiter` decides between the motives.
        `tiers` ranks the motives, the most important first. With `env`, it searches near the front
        and validates the result, in up to `evaluation_steps`, with `train`'s `num_envs` and
        `vectorization`.
        """
        preference = Preference(weights, maximize, at_least, arbiter, tiers, confidence)
        policy_set = self.get_policy_set()
        if env is None:
            if evaluation_steps is not None:
                raise AnimatError("evaluation_steps needs an environment. Pass env too.")
            return Policy(policy_set, *policy_set.select_policy(preference))
        config = policy_set.make_config(preference)
        if not self.spec.objectives or (not at_least and needs_critic(self.spec, config)):
            return Policy(policy_set, config)
        with open_pool(env, None, num_envs, vectorization) as pool:
            self.validate_env(pool.env)
            if not policy_set.selectable_points:
                self._evaluate_again(pool, None, None)
                policy_set = self.get_policy_set()
            length = np.mean([point.measurement.length for point in policy_set.selectable_points])
            default_steps = max(self.steps, LIMIT_SEARCH_EPISODES * float(length))
            budget = Budget.from_steps(pool, evaluation_steps, default_steps)
            evaluator = SnapshotEvaluator(self, pool, budget, policy_set.front.counts)
            return Policy(
                policy_set, config, LimitSearch(self, preference, evaluator).find_policy()
            )

    def prefer(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        maximize: str | None = None,
        at_least: Mapping[str, float] | None = None,
        arbiter: str | Arbiter | None = None,
        tiers: Tiers | None = None,
        confidence: float = DEFAULT_CONFIDENCE,
    ) -> None:
        """Change the preference that the agent follows while it learns, from the next `act` on.

        `weights`, `maximize`, `at_least`, `arbiter`, `tiers` and `confidence` are those of
        `policy`.
        """
        preference = Preference(weights, maximize, at_least, arbiter, tiers, confidence)
        config, _ = self.get_policy_set().select_policy(preference)
        config = config._replace(epsilon=self.settings.noise, action_sequence=NO_SEQUENCE)
        if preference.by_urgencies:
            levels = np.array([get_fixed_level(motive, 1.0) for motive in self.motives])
            penalty = REPEAT_PENALTY * levels[list(self.spec.repeat_penalty_indices)].max(initial=0)
            config = config._replace(urgencies=levels, repeat_penalty=penalty)
        self.set_config(config)

    def set_config(self, config: PolicyConfig) -> None:
        """Follow `config` in the user's own loop."""
        self.config, self._bound = config, PolicySnapshot(config, None).bind_policy(self.algorithm)

    def front(
        self,
        env: environments.EnvSource | None = None,
        *,
        episodes: int | None = None,
        evaluation_steps: int | None = None,
        num_envs: int | None = None,
        vectorization: str = "sync",
    ) -> Front:
        """Return the stored front. Given `env`, it is first evaluated there again.

        That takes up to `evaluation_steps`. With `episodes`, those steps only select the points,
        and each is then reported on that many episodes. `num_envs` and `vectorization` are
        `train`'s.
        """
        if env is not None:
            episode_count = None if episodes is None else validate_integer("episodes", episodes, 1)
            with open_pool(env, None, num_envs, vectorization) as pool:
                self.validate_env(pool.env)
                self._evaluate_again(pool, episode_count, evaluation_steps)
        if self.record is None:
            raise AnimatError("No front has been measured yet. Call agent.front(env).")
        return Front(self.record, self.get_policy_set())

    @property
    def criteria(self) -> Criteria:
        spec, gamma = self.spec, self.settings.gamma
        names = [caution.name for caution in spec.cautions]
        indices, fractions = spec.caution_objectives.tolist(), spec.risk_tolerances.tolist()
        percentiles = tuple(map(Percentile, names, indices, fractions, strict=True))
        return Criteria(
            spec.objectives,
            gamma or DEFAULT_GAMMA,
            DISCOUNTED if gamma else UNDISCOUNTED,
            percentiles,
        )

    def get_horizon(self, env: gymnasium.Env) -> int:
        return metadata.get_horizon(env, self.settings.horizon, self.longest_episode)

    def evaluate_front(
        self,
        pool: EnvPool,
        budget: Budget,
        episode_count: int | None = None,
        after_training: bool = True,
    ) -> int:
        params = self.get_policy_set().params
        evaluator = SnapshotEvaluator(self, pool, budget, params.counts)
        points = evaluate_front(self, evaluator, episode_count, after_training)
        scale = compute_axis_scale(self.spec, self.criteria, params.inference.returns, points)
        self.evaluated_front = EvaluatedFront(tuple(points), scale, params.counts)
        self.record = FrontRecord(
            tuple(point.measurement for point in points),
            self.spec.objectives,
            self.gamma,
            evaluator.horizon,
            self.steps,
            deterministic=all(point.deterministic for point in points),
        )
        return evaluator.step_count

    def get_policy_set(self) -> PolicySet:
        params = self.learner.params._replace(
            counts=trees.copy_to_device(self.learner.params.counts)
        )
        front = self.evaluated_front or EvaluatedFront((), np.ones(0), params.counts)
        horizon = (
            self.record.horizon
            if self.record
            else self.settings.horizon or metadata.DEFAULT_HORIZON
        )
        return PolicySet(self.algorithm, self.settings, params, front, horizon)

    def get_bound_policy(self, at_episode_start: bool = True) -> BoundPolicy:
        return self._bound

    def add_steps(self, env_indices: np.ndarray, rows: Rows, outputs: np.ndarray) -> None:
        """Queue `rows` from `env_indices` for learning, with the policy's `outputs` at them."""
        self.monitor.add_rows(env_indices, rows)
        self.learner.add_steps(env_indices, rows, outputs)

    def count_deterministic_episodes(self) -> int:
        return self.monitor.episode_count * self.monitor.deterministic

    def get_known_losses(self) -> KnownLosses:
        if self._known_losses is None or self._known_losses[0] != self.learner.row_count:
            timesteps = self.layout.unpack(self.learner.get_episode_rows())
            is_discrete, has_memory = self.actions.category_counts > 0, bool(self.settings.memory)
            losses = KnownLosses(timesteps, self.spec.reward_indices, is_discrete, has_memory)
            self._known_losses = self.learner.row_count, losses
        return self._known_losses[1]

    def format_summary(self, reference: Sequence[float] | None) -> str:
        views = self.archive.views[:, [self.criteria.scored, UNDISCOUNTED]]
        returns = views[find_nondominated(views)] if self.spec.objectives else views
        return format_front_summary(self.spec.objectives, returns, reference, self.gamma)

    def vitals(self) -> dict[str, float]:
        """Return moving averages of the model's error, curiosity's value and boredom.

        Boredom is 1 less the intrinsic reward that the agent expected of the steps that it took.
        """
        return self.algorithm.get_metrics(self.learner.state)

    def make_untrained(self, seed: int) -> Animat:
        other = Animat.__new__(Animat)
        other._initialize_agent(self.algorithm, self.settings, seed)
        return other

    def _evaluate_again(
        self, pool: EnvPool, episode_count: int | None, evaluation_steps: int | None
    ) -> None:
        points = self.record.points if self.record else ()
        budget = Budget.from_steps(
            pool, evaluation_steps, max(self.steps, sum(p.length for p in points))
        )
        self.evaluate_front(pool, budget, episode_count, after_training=False)

    def _get_own_state(self) -> tuple[saving.Details, Arrays]:
        return saving.get_saved_state(self)

    def _restore_own_state(self, description: Description, arrays: Arrays, parts: Parts) -> None:
        self._initialize_agent(*saving.restore_algorithm(description, parts), description.seed)
        saving.restore_state(self, description, arrays, parts)

    def _start_episode(self) -> None:
        super()._start_episode()
        rng = make_generator(self.seed, Stream.EXPLORATION, self.learner.row_count)
        self.compiled_actor.seed_episode(0, sample_seed(rng))

    def _add_steps(self, rows: Rows, outputs: np.ndarray) -> None:
        self.add_steps(OWN_LOOP_INDICES, rows, outputs)

    def _update_learner(self) -> None:
        self.learner.run_updates()
