"""Selecting a front among candidate policies, and reporting it on other episodes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from animat.pareto.dominance import rank_policies
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.results import DISCOUNTED, RARE, Criteria, EpisodeResults, Returns

SELECTION_FRACTION = 0.4  # of the steps; the others report the front
HALVING_ROUNDS = 4
MIN_SURVIVORS = 3  # so that a small front is chosen on all the rounds' episodes
MAX_ROUND_EPISODES = 250
MAX_REPORT_EPISODES = 1000  # doubled with percentiles, whose bounds need more
# Points that differ by less than these fractions of the front's extent are near-duplicates.
STOCHASTIC_RESOLUTION, CONTINUOUS_RESOLUTION = 0.01, 0.001
# An environment that appears deterministic is checked on this many episodes for each point, and
# on enough that training and evaluation have MIN_DETERMINISTIC_EPISODES together.
VERIFICATION_EPISODES = 5
MIN_DETERMINISTIC_EPISODES = 300


class Sampler(Protocol):
    criteria: Criteria

    @property
    def remaining_steps(self) -> float: ...

    def sample_episodes(
        self,
        policies: Sequence[Any],
        seeds: Iterator[int],
        max_episodes: int,
        max_steps: float = ...,
        required: bool = ...,
    ) -> list[EpisodeResults]: ...


class Entry[Policy](NamedTuple):
    """A candidate, with the results that it has so far."""

    policy: Policy
    results: EpisodeResults | None = None
    trial_returns: Returns | None = None  # from training
    step: float = math.inf  # the training step of its parameters


def rank_results(
    criteria: Criteria,
    results: Sequence[EpisodeResults],
    resolution: float,
    is_final: bool = False,
) -> tuple[list[int], int]:
    """Rank as `rank_policies` does. Of equal policies, the higher discounted return goes first.

    `resolution` is a fraction of the front's extent. If `is_final`, differences within one
    standard error are near-duplicates too. Until then, the best worst case of each percentile's
    objective counts as non-dominated, as a rival's percentile may rest on too few episodes.
    """
    means = np.array([own.compute_means() for own in results])
    indices = list(range(len(results)))
    if criteria.scored != DISCOUNTED:
        indices.sort(key=lambda index: (-means[index, DISCOUNTED]).tolist())
    views = np.array([criteria.compute_views(results[i].returns, means[i]) for i in indices])
    if criteria.percentiles and not is_final:
        worst_cases = [criteria.compute_worst_case_views(results[i]) for i in indices]
        views = np.hstack([views, np.array(worst_cases)])
    order, front_size = rank_policies(views)
    if resolution:
        front = views[order[:front_size]]
        tolerance = resolution * np.ptp(front, axis=0)
        if is_final:
            errors = [
                results[i].returns.std(axis=0) / len(results[i].returns) ** 0.5 for i in indices
            ]
            tolerance = np.maximum(tolerance, np.array(errors).max(axis=1, keepdims=True))
        order, front_size = rank_policies(views, tolerance)
    return [indices[position] for position in order], front_size


def select_stochastic_front[Policy](
    sampler: Sampler,
    entries: Sequence[Entry[Policy]],
    selection_seeds: Iterator[int],
    max_size: int,
) -> list[Entry[Policy]]:
    """Select by successive halving (Karnin et al. 2013) on paired seeds.

    `entries` come in order of priority, and the first round admits as many as its steps allow.
    Each round keeps the better half by non-dominated sorting, and never fewer than the front.
    """
    report_steps = sampler.remaining_steps * (1 - SELECTION_FRACTION)
    survivors, front_size = list(entries), len(entries)
    for rounds_left in range(HALVING_ROUNDS, 0, -1):
        steps = (sampler.remaining_steps - report_steps) / rounds_left
        policies = [entry.policy for entry in survivors]
        sampled = sampler.sample_episodes(policies, selection_seeds, MAX_ROUND_EPISODES, steps)
        # A round that cannot afford the front leaves its steps to the next.
        if len(sampled) < min(front_size if survivors[0].results else 2, len(survivors)):
            continue
        merged = [
            e._replace(results=_merge_results(e, own))
            for e, own in zip(survivors, sampled, strict=False)
        ]
        # Policies that tie may differ in a state that no episode reached. The newer has seen more.
        survivors = sorted(merged, key=lambda entry: -entry.step)
        results = [entry.results for entry in survivors if entry.results]
        order, front_size = rank_results(sampler.criteria, results, STOCHASTIC_RESOLUTION)
        # With N reporting episodes, sqrt(2 N) points balance the front's density and precision.
        episode_count = report_steps / np.mean([own.lengths.mean() for own in results])
        front_size = min(front_size, max_size, math.ceil(math.sqrt(2 * episode_count)))
        kept = order[: max(front_size, math.ceil(len(order) / 2), MIN_SURVIVORS)]
        survivors = [survivors[index] for index in kept]
    return survivors[: min(front_size, max_size)]


def report_stochastic_front[Policy](
    sampler: Sampler,
    finalists: Sequence[Entry[Policy]],
    seeds: Iterator[int],
    episode_count: int | None = None,
    possible_returns: Returns | None = None,
) -> list[EvaluatedPolicy[Policy]]:
    """Evaluate `finalists` on fresh `seeds`.

    Their own earlier episodes count only as known losses, and so do other `possible_returns`.
    """
    criteria, points = sampler.criteria, []
    max_episodes = episode_count or MAX_REPORT_EPISODES * (2 if criteria.percentiles else 1)
    policies = [entry.policy for entry in finalists]
    sampled = sampler.sample_episodes(policies, seeds, max_episodes, required=True)
    for (policy, selection, trial_returns, _), results in zip(finalists, sampled, strict=False):
        selection_returns = selection.returns if selection else None
        for returns in (selection_returns, trial_returns):
            results = results if returns is None else results.add_known_returns(returns)
        if possible_returns is not None:
            results = results.add_known_returns(possible_returns, first_row=RARE)
        points.append(
            EvaluatedPolicy.from_results(policy, criteria, results, False, selection_returns)
        )
    return points


def filter_front[Policy](
    points: Sequence[EvaluatedPolicy[Policy]],
) -> list[EvaluatedPolicy[Policy]]:
    """Remove the points that their reported returns show to be dominated or near-duplicates."""
    results = [point.results for point in points if point.results]
    order, front_size = rank_results(points[0].criteria, results, STOCHASTIC_RESOLUTION, True)
    return [points[index] for index in order[:front_size]]


def evaluate_deterministic_front[Policy](
    sampler: Sampler,
    entries: Sequence[Entry[Policy]],
    seeds: Iterator[int],
    max_size: int,
    resolution: float,
    training_episodes: int,
    episode_count: int | None = None,
) -> list[Entry[Policy]]:
    """Evaluate each entry once, and repeat the non-dominated ones on other seeds.

    An entry that the steps do not reach keeps the results that it came with, if any. The caller
    checks whether the repeats agree.
    """
    sampled = sampler.sample_episodes([e.policy for e in entries], seeds, 1, required=True)
    results = [*sampled, *(entry.results for entry in entries[len(sampled) :])]
    known = [(entry, own) for entry, own in zip(entries, results, strict=True) if own]
    order, front_size = rank_results(sampler.criteria, [own for _, own in known], resolution)
    front = [known[i][0]._replace(results=known[i][1]) for i in order[: min(front_size, max_size)]]
    missing_episodes = math.ceil((MIN_DETERMINISTIC_EPISODES - training_episodes) / len(front))
    repeat_count = (episode_count or max(VERIFICATION_EPISODES, missing_episodes)) - 1
    while repeat_count > 0 and not any(entry.results and entry.results.varies for entry in front):
        count = min(repeat_count, VERIFICATION_EPISODES - 1)
        repeats = sampler.sample_episodes([entry.policy for entry in front], seeds, count)
        for index, own in enumerate(repeats):
            front[index] = front[index]._replace(results=_merge_results(front[index], own))
        repeat_count = repeat_count - count if len(repeats) == len(front) else 0
    return front


def _merge_results(entry: Entry, results: EpisodeResults) -> EpisodeResults:
    return EpisodeResults.concatenate([entry.results, results]) if entry.results else results
