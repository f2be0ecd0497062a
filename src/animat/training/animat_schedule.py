"""An Animat's training episodes: trials of candidates for the front, and exploration."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from animat.agents.animat import Animat
from animat.agents.saving import get_actor_state_keys
from animat.agents.schedule_state import Assignment
from animat.envs import metadata
from animat.envs.pool import EnvPool
from animat.errors import AnimatError
from animat.pareto.archive import Candidate
from animat.policies.action_sequence import ANY_STATE
from animat.policies.snapshot import PolicySnapshot
from animat.protocols import BoundPolicy
from animat.rollout.collector import EpisodePlan, OpenEpisode, divide_steps
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.episode import Episode
from animat.seeding import Stream, make_generator, sample_seed
from animat.serialization.array_keys import flatten_arrays, restore_arrays
from animat.serialization.checkpoint import Arrays, select_prefixed
from animat.timestep import FIRST, Rows
from animat.training.archive_updates import apply_determinism, update_archive
from animat.training.preference_sampling import sample_exploring_policy
from animat.training.run import Run
from animat.training.schedule import TrainingSchedule

# A frozen episode that is truncated without any reward has stalled in a cycle. Above the first
# fraction of stalled steps, new policies have the repeat penalty, and are frozen only if some
# reward has been positive. Above the second, none is frozen.
STALL_FRACTION, MAX_STALL_FRACTION = 0.03, 0.15
STALLED_RETRIAL_PROBABILITY = 0.3  # that a candidate with trials gets its next one while stalling
# Without a time limit, a noisy episode may run past the horizon, for half of the steps taken within
# this range. If one has not ended even then, the next waits until the steps have grown by the
# factor.
PROBE_STEP_RANGE, PROBE_INTERVAL_FACTOR = (5000, 100_000), 4
MIN_REPLAY_ROWS_PER_ENV = 16


class AnimatSchedule(TrainingSchedule):
    def __init__(self, run: Run, agent: Animat, pool: EnvPool) -> None:
        if (capacity := agent.spec.replay_capacity) < MIN_REPLAY_ROWS_PER_ENV * pool.num_envs:
            raise AnimatError(
                f"num_envs={pool.num_envs} needs a replay_size of at least "
                f"{MIN_REPLAY_ROWS_PER_ENV * pool.num_envs:,}, but it is {capacity:,}."
            )
        super().__init__(
            [run], pool, CompiledActor(agent.base_policy, pool.num_envs, agent.learner.get_params)
        )
        self.run, self.agent, self.state = run, agent, agent.schedule_state
        # The number and the summed returns of the episodes since the last row of metrics.
        self._episode_totals = np.zeros(1 + len(agent.reward_names))
        self._actor_keys = get_actor_state_keys(agent.algorithm)

    def get_step_count(self, index: int) -> int:
        return self.agent.steps

    def plan_episode(self, index: int) -> EpisodePlan:
        agent, seed = self.agent, self.run.seed
        apply_determinism(agent)
        rng = make_generator(seed, Stream.TRAINING, agent.steps, index)
        horizon, stalled_fraction = (
            agent.get_horizon(self.pool.env),
            self._compute_stalled_fraction(),
        )
        is_stalling = stalled_fraction > STALL_FRACTION
        may_freeze = not is_stalling or (
            stalled_fraction < MAX_STALL_FRACTION and self._has_gained()
        )
        if candidate := self._select_trial(rng, is_stalling, may_freeze):
            params = candidate.policy.params or agent.learner.params.inference
            assignment = Assignment(
                candidate.policy._replace(params=params), horizon, horizon, True, candidate
            )
            rng = make_generator(seed, Stream.TRIALS, candidate.trial_count)
        else:
            # Before any step, nothing would show that a frozen policy stalls.
            may_freeze &= agent.steps > 0 or index == 0
            snapshot = sample_exploring_policy(agent, rng, is_stalling, may_freeze)
            snapshot = self._apply_exploring_start(snapshot)
            may_probe = snapshot.params is None or not agent.steps
            assignment = Assignment(
                snapshot, horizon, self._get_probe_steps(horizon) if may_probe else horizon
            )
        self.state.assignments[index] = assignment
        policy = self._bind_policy(assignment)
        return EpisodePlan(policy, sample_seed(rng), assignment.max_steps, sample_seed(rng))

    def allocate_steps(self, indices: Sequence[int], max_steps: int) -> Sequence[int]:
        steps = min(max(self.agent.learner.rows_until_update // max(len(indices), 1), 1), max_steps)
        return divide_steps(self.run.remaining_steps, len(indices), steps)

    def add_steps(self, indices: np.ndarray, rows: Rows, outputs: np.ndarray) -> None:
        stepped = indices[rows[:, FIRST] == 0].tolist()
        self.agent.steps += len(stepped)
        self.state.trial_steps += sum(self.state.assignments[index].is_trial for index in stepped)
        self.agent.add_steps(indices, rows, outputs)

    def add_episode(self, index: int, episode: Episode) -> None:
        agent, assignment = self.agent, self.state.assignments.pop(index)
        if not episode.cut:
            agent.longest_episode = max(agent.longest_episode, episode.length)
        elif assignment.max_steps > assignment.horizon:
            self.state.next_probe_step = PROBE_INTERVAL_FACTOR * agent.steps
        horizon = agent.get_horizon(self.pool.env)
        if horizon > assignment.horizon:  # then the returns of episodes that were cut are obsolete
            agent.archive.set_candidates([c for c in agent.archive.candidates if not c.cut])
        apply_determinism(agent)
        config, params = assignment.snapshot
        if params and self._follows_learner(assignment):
            params = agent.learner.params.inference
        # An action sequence is no evidence about any policy of a stochastic environment.
        if agent.spec.objectives and (
            agent.archive.deterministic or not len(config.action_sequence)
        ):
            assignment = assignment._replace(
                snapshot=PolicySnapshot(config, params), horizon=horizon
            )
            rng = make_generator(self.run.seed, Stream.PROPOSALS, agent.steps, index)
            update_archive(agent, assignment, episode, rng)
        self._episode_totals = self._episode_totals + np.append(1, episode.rewards.sum(axis=0))
        if agent.steps >= self.run.metrics.next_row_step:
            self._add_metrics_row()

    def update_learner(self) -> None:
        self.agent.learner.run_updates()

    def restore_state(self) -> Mapping[int, OpenEpisode]:
        arrays, episodes = self.run.schedule_arrays, {}
        self._episode_totals = arrays.get("episode_totals", self._episode_totals)
        for index, assignment in [*self.state.assignments.items()]:
            if not (own := select_prefixed(f"episodes/{index}/", arrays)):
                self.discard_episode(index)
                continue
            episodes[index] = OpenEpisode(self._bind_policy(assignment), own)
            if index < self.actor.num_envs:
                self.actor.set_state(
                    index, restore_arrays(self.actor.get_state(0), own, self._actor_keys, "actor/")
                )
        return episodes

    def discard_episode(self, index: int) -> None:
        del self.state.assignments[index]

    def get_arrays(self, run: Run) -> Arrays:
        arrays = {"episode_totals": self._episode_totals}
        for index in self.state.assignments:
            if own := self.collector.get_episode_arrays(index):
                own |= flatten_arrays(self.actor.get_state(index), self._actor_keys, "actor/")
                arrays |= {f"episodes/{index}/{key}": array for key, array in own.items()}
        return arrays

    def finish_training(self) -> None:
        self.state.assignments.clear()
        self.update_learner()
        apply_determinism(self.agent)
        self._add_metrics_row()

    def _add_metrics_row(self) -> None:
        if self.run.directory and self.agent.steps > self.run.metrics.last_step:
            self.run.metrics.add_row(self.agent.steps, self._episode_totals, self.agent.vitals())
            self._episode_totals = np.zeros_like(self._episode_totals)

    def _get_probe_steps(self, horizon: int) -> int:
        """Return `horizon`, or more while it is due to test whether episodes end after it."""
        has_limit = self.agent.settings.horizon or metadata.get_time_limit(self.pool.env)
        if has_limit or self.agent.steps < self.state.next_probe_step:
            return horizon
        return max(horizon, int(np.clip(self.agent.steps // 2, *PROBE_STEP_RANGE)))

    def _select_trial(
        self, rng: np.random.Generator, is_stalling: bool, may_freeze: bool
    ) -> Candidate | None:
        agent, archive, fraction = self.agent, self.agent.archive, self.agent.settings.trial_share
        busy: list = [x.candidate for x in self.state.assignments.values() if x.is_trial]
        # The limit on concurrent trials keeps all environments from starting one at the same step.
        if self.state.trial_steps >= fraction * agent.steps or len(busy) >= math.ceil(
            fraction * self.pool.num_envs
        ):
            return None
        candidate = archive.select_trial(is_stalling, busy)
        if not candidate or not is_stalling:
            return candidate
        # If the best return is zero, a better policy stalls too, and it must still get a trial.
        is_new = not candidate.trial_count and (
            archive.nondominated or candidate.initial_return.any()
        )
        return (
            candidate
            if is_new or (may_freeze and rng.random() < STALLED_RETRIAL_PROBABILITY)
            else None
        )

    def _compute_stalled_fraction(self) -> float:
        """Open frozen episodes without a reward count too, or all environments could enter one."""
        frozen = (index for index, x in self.state.assignments.items() if x.snapshot.params)
        open_rewards = map(self.collector.get_episode_rewards, frozen)
        open_steps = sum(len(rewards) for rewards in open_rewards if not rewards.any())
        return (self.state.stalled_steps + open_steps) / max(self.agent.steps, 1)

    def _apply_exploring_start(self, snapshot: PolicySnapshot) -> PolicySnapshot:
        """Try each first action once, since a few long episodes might all begin with the same."""
        if self.agent.count_deterministic_episodes() < 2:  # one says nothing about determinism
            return snapshot
        if (point := self.agent.tabular_model.find_untried_first_action()) is None:
            return snapshot
        sequence = np.array([[ANY_STATE, point]], np.float32)
        return PolicySnapshot(snapshot.config._replace(action_sequence=sequence), None)

    def _has_gained(self) -> bool:
        return bool(np.asarray(self.agent.learner.params.inference.returns.gains).any())

    def _follows_learner(self, assignment: Assignment) -> bool:
        """With n environments a snapshot ages n times as fast, so only trials use one then.

        A greedy exploring episode then follows the latest parameters, and proposes its last ones.
        """
        return self.pool.num_envs > 1 and not assignment.is_trial

    def _bind_policy(self, assignment: Assignment) -> BoundPolicy:
        params = None if self._follows_learner(assignment) else assignment.snapshot.params
        return assignment.snapshot._replace(params=params).bind_policy(self.agent.algorithm)
