"""Evaluating an Animat's front: its candidate policies, and the scale of their returns."""

import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from animat.agents.policy import FrontPoint, PolicySet
from animat.data.return_statistics import ReturnStatistics
from animat.envs.pool import EnvPool
from animat.pareto import selection
from animat.pareto.archive import Candidate
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.results import FLOAT32_ROUNDING, Criteria, EpisodeResults
from animat.pareto.selection import Entry
from animat.policies.config import make_empty_config
from animat.policies.snapshot import PolicySnapshot
from animat.protocols import BoundPolicy
from animat.rollout.evaluator import Budget, Evaluator
from animat.seeding import Stream, iterate_seeds
from animat.specs.agent import AgentSpec

if TYPE_CHECKING:
    from animat.agents.animat import Animat


class SnapshotEvaluator(Evaluator[PolicySnapshot]):
    """Evaluates `agent`'s snapshots with the state-action `counts`."""

    def __init__(self, agent: Animat, pool: EnvPool, budget: Budget, counts: Any) -> None:
        super().__init__(pool, agent.encoder, agent.criteria, agent.get_horizon(pool.env), budget)
        self._algorithm, self._counts = agent.algorithm, counts

    def bind_policy(self, policy: PolicySnapshot) -> BoundPolicy:
        return policy.bind_policy(self._algorithm, self._counts)


def evaluate_front(
    agent: Animat, evaluator: SnapshotEvaluator, episode_count: int | None, after_training: bool
) -> list[FrontPoint]:
    """Return the points of `agent`'s front in ascending order of their returns.

    With `episode_count`, each point is reported on that many episodes, beyond `evaluator`'s budget.
    `after_training` means that it runs the training environment and the archive is current.
    """
    if not agent.spec.objectives:
        return []
    points, worst_returns, budget = None, None, evaluator.budget
    if agent.monitor.deterministic:
        points, worst_returns = _evaluate_exactly(agent, evaluator, episode_count, after_training)
    if points is None:
        if episode_count:  # then the budget is for selection alone
            evaluator.budget = budget._replace(steps=evaluator.step_count + budget.steps)
        points = _evaluate_by_sampling(
            agent, evaluator, episode_count, after_training, worst_returns
        )
    return sorted(points, key=lambda point: point.scores.tolist())


def compute_axis_scale(
    spec: AgentSpec, criteria: Criteria, statistics: ReturnStatistics, points: Sequence[FrontPoint]
) -> Float[np.ndarray, "axes"]:
    """Return the range of returns seen in training, or the front's if that overflowed float32."""
    with np.errstate(over="ignore"):
        scale = (np.asarray(statistics.gains) + np.asarray(statistics.losses))[criteria.scored]
    scale = np.append(scale, scale[spec.caution_objectives]).astype(float)
    if points:
        scale = np.where(np.isfinite(scale), scale, np.abs([p.scores for p in points]).max(axis=0))
    return np.where(scale > 0, scale, 1.0)


def _evaluate_exactly(
    agent: Animat, evaluator: SnapshotEvaluator, episode_count: int | None, after_training: bool
) -> tuple[list[EvaluatedPolicy[PolicySnapshot]] | None, np.ndarray | None]:
    """Return the points. If a policy's episodes differ, return the worst of those instead."""
    archive, spec, policy_set = agent.archive, agent.spec, agent.get_policy_set()
    latest = policy_set.params.inference
    candidates = [*archive.rank_candidates(), *reversed(archive.proposed)]
    entries = [
        Entry(
            c.policy._replace(params=c.policy.params or latest),
            _get_exact_results(c) if after_training else None,
        )
        for c in candidates
    ]
    if not after_training:
        current = [point.policy for point in policy_set.selectable_points]
        entries = [Entry(snapshot) for snapshot in current] + entries
    if not (after_training and agent.uses_sequences and archive.nondominated):
        entries += _make_actor_entries(policy_set)
    if episode_count:
        evaluator.budget = Budget(math.inf)
    front = selection.evaluate_deterministic_front(
        evaluator,
        entries,
        iterate_seeds(agent.seed, Stream.DETERMINISTIC_FRONT),
        agent.settings.front_size,
        0.0 if spec.is_enumerated else selection.CONTINUOUS_RESOLUTION,
        agent.monitor.episode_count,
        episode_count,
    )
    results = [entry.results for entry in front if entry.results]
    if varying := [own.returns for own in results if own.varies]:
        return None, np.concatenate(varying)
    # After fewer training episodes, one evaluation episode does not establish an exact return.
    is_exact = agent.monitor.episode_count >= selection.VERIFICATION_EPISODES
    return [
        EvaluatedPolicy.from_results(entry.policy, agent.criteria, own, is_exact)
        for entry, own in zip(front, results, strict=True)
    ], None


def _evaluate_by_sampling(
    agent: Animat,
    evaluator: SnapshotEvaluator,
    episode_count: int | None,
    after_training: bool,
    worst_returns: np.ndarray | None,
) -> list[EvaluatedPolicy[PolicySnapshot]]:
    """`worst_returns` are of episodes that refuted determinism, which training had not seen."""
    archive, policy_set = agent.archive, agent.get_policy_set()
    evaluator.assume_stochastic(agent.get_known_losses(), evaluator.remaining_steps)

    def make_entries(
        candidates: Iterable[Candidate[PolicySnapshot]],
    ) -> list[Entry[PolicySnapshot]]:
        return [
            Entry(
                candidate.policy.remove_sequence(),
                trial_returns=np.array(candidate.returns) if candidate.returns else None,
                step=candidate.step,
            )
            for candidate in candidates
            if candidate.policy.params
        ]

    current = [] if after_training else [point.policy for point in policy_set.selectable_points]
    entries = [Entry(snapshot.remove_sequence()) for snapshot in current]
    entries += _interleave(make_entries(archive.rank_candidates()), _make_actor_entries(policy_set))
    dominated = sorted(archive.dominated, key=lambda candidate: candidate.deficit or 0)
    entries += _interleave(make_entries(dominated), make_entries(reversed(archive.proposed)))
    finalists = selection.select_stochastic_front(
        evaluator, entries, iterate_seeds(agent.seed, Stream.SELECTION), agent.settings.front_size
    )
    if episode_count:
        evaluator.budget = Budget(math.inf)
    seeds = iterate_seeds(agent.seed, Stream.REPORTING)
    return selection.filter_front(
        selection.report_stochastic_front(evaluator, finalists, seeds, episode_count, worst_returns)
    )


def _make_actor_entries(policy_set: PolicySet) -> list[Entry[PolicySnapshot]]:
    """Return the newest parameters' policies: cautious ones, one for each objective, the rest."""
    spec, params = policy_set.algorithm.spec, policy_set.params.inference
    configs = policy_set.algorithm.make_candidate_configs(params)
    corners = np.eye(len(spec.objectives), len(spec.motives))
    # Shuffled, so that any prefix spans the trade-offs and both discounts.
    configs = [configs[index] for index in np.random.default_rng(0).permutation(len(configs))]
    cautious = [config for config in configs if config.urgencies[spec.value_count :].any()]
    configs = [
        *cautious,
        *(
            make_empty_config(spec)._replace(urgencies=corner)
            for corner in corners
            if len(corners) > 1
        ),
        *(config for config in configs if not config.urgencies[spec.value_count :].any()),
    ]
    return [Entry(PolicySnapshot(config, params)) for config in configs]


def _get_exact_results(candidate: Candidate[PolicySnapshot]) -> EpisodeResults | None:
    """Return the result of a stored action sequence's trial, which needs no second episode."""
    if candidate.policy.params or not candidate.returns or candidate.cut:
        return None
    returns = candidate.returns[0]
    worst_cases = np.tile(returns[1], (3, 1))
    rounding = FLOAT32_ROUNDING * np.abs(returns[1]) * (returns[1] != returns[1].round())
    return EpisodeResults(returns[None], np.array([candidate.length]), 0, rounding, worst_cases)


def _interleave[Item](first: Sequence[Item], second: Sequence[Item]) -> list[Item]:
    return [item for pair in zip_longest(first, second) for item in pair if item is not None]
