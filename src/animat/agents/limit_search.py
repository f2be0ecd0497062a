"""Searching near the front for the best policy that meets limits, and validating it.

The candidates are the points nearest to the limits, and weighted sums in which each limited
objective has a Lagrange multiplier. Successive halving narrows them, and refines the multipliers.
Other episodes then test the finalists, as in the Seldonian safety test (Thomas et al. 2019).
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import Float

from animat.agents.front_evaluation import SnapshotEvaluator
from animat.agents.policy import FrontPoint
from animat.agents.preference import Preference, compute_utilities, get_limits, select_point
from animat.pareto import selection
from animat.pareto.dominance import rank_policies
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.limits import compute_margins
from animat.pareto.results import EpisodeResults
from animat.policies.config import make_empty_config
from animat.policies.snapshot import PolicySnapshot
from animat.seeding import Stream, iterate_seeds

if TYPE_CHECKING:
    from animat.agents.animat import Animat

NEIGHBOUR_COUNT = 6
# Base-2 logarithms of the first multipliers, in urgency relative to the goal's.
LOG_MULTIPLIERS = (0.0, 1.5, -1.5, 3.0, -3.0, 4.5, -4.5)
SEARCH_FRACTION = 0.5  # of the steps; the others validate
# Each finalist is the best policy whose margin is this many times the expected width of the bound.
MARGIN_FACTORS = (1.0, 2.0, 3.5)


@dataclass(eq=False)
class SearchCandidate:
    snapshot: PolicySnapshot
    log_multipliers: Float[np.ndarray, "limits"] | None = None  # None for a point of the front


class LimitSearch:
    def __init__(self, agent: Animat, preference: Preference, evaluator: SnapshotEvaluator) -> None:
        self.agent, self.preference, self.evaluator = agent, preference, evaluator
        self.policy_set = agent.get_policy_set()
        self.config = self.policy_set.make_config(preference)
        self.limits = get_limits(self.config)
        self.deterministic = agent.monitor.deterministic

    def find_policy(self) -> FrontPoint | None:
        """Return the validated policy, or raise an error if none meets the limits."""
        seeds = iterate_seeds(self.agent.seed, Stream.LIMIT_SEARCH)
        candidates = self._make_candidates()
        if self.deterministic:
            policies = _get_snapshots(candidates[:1])
            count = selection.VERIFICATION_EPISODES
            (results,) = self.evaluator.sample_episodes(policies, seeds, count, required=True)
            self.deterministic = not results.varies
        if not self.deterministic:
            candidates = [
                SearchCandidate(c.snapshot.remove_sequence(), c.log_multipliers) for c in candidates
            ]
            known_losses = self.agent.get_known_losses()
            self.evaluator.assume_stochastic(known_losses, self.evaluator.remaining_steps)
        points = selection.report_stochastic_front(
            self.evaluator,
            self._select_finalists(candidates, seeds),
            iterate_seeds(self.agent.seed, Stream.LIMIT_VALIDATION),
            selection.VERIFICATION_EPISODES if self.deterministic else None,
        )
        spec, scale = self.agent.spec, self.policy_set.front.scale
        return select_point(spec, self.agent.settings, self.preference, self.config, points, scale)

    def _make_candidates(self) -> list[SearchCandidate]:
        points, scale = self.policy_set.selectable_points, self.policy_set.front.scale
        margins = ((np.array([point.scores for point in points]) - self.limits) / scale).min(axis=1)
        order = _order_candidates(self._compute_utilities(points), margins)
        indices = dict.fromkeys([*order[:NEIGHBOUR_COUNT], int(margins.argmax())])
        neighbours = [points[index].policy for index in indices]
        candidates = [SearchCandidate(snapshot) for snapshot in neighbours]
        if not (limit_count := np.isfinite(self.limits).sum()):
            return candidates
        newest = PolicySnapshot(neighbours[0].config, self.policy_set.params.inference)
        anchors = {
            (id(s.params), float(s.config.use_auxiliary_values)): s
            for s in (*neighbours[:2], newest)
        }
        return candidates + [
            self._apply_multipliers(anchor, np.full(limit_count, log_multiplier))
            for log_multiplier in LOG_MULTIPLIERS
            for anchor in anchors.values()
        ]

    def _apply_multipliers(
        self, anchor: PolicySnapshot, log_multipliers: Float[np.ndarray, "limits"]
    ) -> SearchCandidate:
        """Return the weighted-sum policy with the parameters and the discount of `anchor`."""
        spec, params = self.agent.spec, anchor.params or self.policy_set.params.inference
        scale = jax.device_get(params.returns).compute_scale(spec)
        urgencies = self.config.urgencies + self.config.weights * scale
        urgencies = urgencies / urgencies.max()
        urgencies[spec.axis_motives[np.isfinite(self.limits)]] += 2.0**log_multipliers
        config = make_empty_config(spec)._replace(
            urgencies=urgencies, use_auxiliary_values=anchor.config.use_auxiliary_values
        )
        return SearchCandidate(PolicySnapshot(config, params), log_multipliers)

    def _select_finalists(
        self, candidates: list[SearchCandidate], seeds: Iterator[int]
    ) -> list[selection.Entry[PolicySnapshot]]:
        evaluator = self.evaluator
        history: dict[SearchCandidate, list[EpisodeResults]] = defaultdict(list)
        validation_steps = evaluator.remaining_steps * (1 - SEARCH_FRACTION)
        max_episodes = 1 if self.deterministic else selection.MAX_ROUND_EPISODES
        evaluated, step_size = [], LOG_MULTIPLIERS[1]
        for rounds_left in range(selection.HALVING_ROUNDS, 0, -1):
            steps = (evaluator.remaining_steps - validation_steps) / rounds_left
            policies = _get_snapshots(candidates)
            if not (sampled := evaluator.sample_episodes(policies, seeds, max_episodes, steps)):
                continue
            for candidate, results in zip(candidates, sampled, strict=False):
                history[candidate].append(results)
            # Each round is ranked on its own seeds, on which the new candidates are paired too.
            evaluated = candidates[: len(sampled)]
            utilities, margins = self._score_results(sampled)
            order = _order_candidates(utilities, margins)[: max(len(evaluated) // 2, 4)]
            kept = [*dict.fromkeys([*order, int(margins.argmax())])]
            candidates, step_size = [evaluated[index] for index in kept], step_size / 2
            candidates += self._refine_multipliers(candidates, step_size)
        if not evaluated:
            return [selection.Entry(policy) for policy in _get_snapshots(candidates[:3])]
        merged = [EpisodeResults.concatenate(history[c]) for c in evaluated]
        indices = self._choose_by_margin(merged, validation_steps)
        policies = _get_snapshots([evaluated[index] for index in indices])
        return [selection.Entry(p, merged[i]) for p, i in zip(policies, indices, strict=True)]

    def _refine_multipliers(
        self, candidates: list[SearchCandidate], step_size: float
    ) -> list[SearchCandidate]:
        """Return neighbours of the first candidate that has multipliers, along each of them."""
        for candidate in candidates:
            if (centre := candidate.log_multipliers) is not None:
                offsets = step_size * np.vstack([np.eye(len(centre)), -np.eye(len(centre))])
                return [self._apply_multipliers(candidate.snapshot, centre + x) for x in offsets]
        return []

    def _choose_by_margin(
        self, results: list[EpisodeResults], validation_steps: float
    ) -> list[int]:
        utilities, margins = self._score_results(results)
        length = np.mean([own.lengths.mean() for own in results])
        episode_count = min(validation_steps / length / 3, selection.MAX_REPORT_EPISODES)
        quantile = NormalDist().inv_cdf(self.preference.confidence)
        width = 0.0 if self.deterministic else quantile / math.sqrt(max(episode_count, 1))
        # The safest candidate is always validated, in case the others were merely lucky.
        chosen = [margins]
        for factor in MARGIN_FACTORS:
            passes = margins >= factor * width
            chosen.append(np.where(passes, utilities, -np.inf) if passes.any() else margins)
        return [*dict.fromkeys(int(scores.argmax()) for scores in chosen)]

    def _score_results(self, results: list[EpisodeResults]) -> tuple[np.ndarray, np.ndarray]:
        """Return the utilities, and the margins over the limits in standard deviations."""
        criteria = self.agent.criteria
        points = [
            EvaluatedPolicy.from_results(None, criteria, own, self.deterministic) for own in results
        ]
        samples = [criteria.get_axis_samples(own.returns) for own in results]
        scores = np.array([point.scores + point.tolerance for point in points])
        return self._compute_utilities(points), compute_margins(samples, scores, self.limits)

    def _compute_utilities(self, points: list) -> np.ndarray:
        spec, scale = self.agent.spec, self.policy_set.front.scale
        return compute_utilities(spec, self.preference, self.config, points, scale)


def _get_snapshots(candidates: list[SearchCandidate]) -> list[PolicySnapshot]:
    return [candidate.snapshot for candidate in candidates]


def _order_candidates(utilities: np.ndarray, margins: np.ndarray) -> list[int]:
    """Order by non-dominated sorting of (utility, margin), and then by distance from the limits."""
    if np.isinf(margins).all():
        return np.argsort(-utilities, kind="stable").tolist()
    order, front_size = rank_policies(np.column_stack([utilities, margins])[:, None])
    by_distance = sorted(order[:front_size], key=lambda index: abs(margins[index]))
    # The distant ends of the trade-off matter less than a dominated policy near the limits.
    others = sorted(
        order[front_size:] + by_distance[NEIGHBOUR_COUNT:], key=lambda i: abs(margins[i])
    )
    return by_distance[:NEIGHBOUR_COUNT] + others
