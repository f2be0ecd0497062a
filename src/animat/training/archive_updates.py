"""What a finished training episode changes in the archive."""

import numpy as np

from animat.agents.animat import Animat
from animat.agents.schedule_state import Assignment
from animat.pareto.archive import Candidate
from animat.policies.action_sequence import make_action_sequence
from animat.policies.config import NO_SEQUENCE
from animat.policies.snapshot import PolicySnapshot
from animat.rollout.episode import Episode


def apply_determinism(agent: Animat) -> None:
    """Drop all of `agent`'s action sequences if its environment has just proved stochastic."""
    if agent.archive.deterministic and not agent.monitor.deterministic:
        agent.archive.restart_trials(lambda x: x.remove_sequence() if x.params else None)
        agent.tabular_model.disable_planning()


def update_archive(
    agent: Animat, assignment: Assignment, episode: Episode, rng: np.random.Generator
) -> None:
    """Record `episode` as a trial, or propose its policy. Then propose the planner's new paths."""
    snapshot, horizon, archive = assignment.snapshot, assignment.horizon, agent.archive
    if snapshot.params and not (episode.terminated or _compute_returns(agent, episode).any()):
        agent.schedule_state.stalled_steps += min(episode.length, horizon)
    if not episode.cut or episode.length == horizon:
        if assignment.candidate and assignment.candidate in archive:
            _record_trial(agent, assignment.candidate, snapshot, episode)
        elif not assignment.is_trial and (snapshot.params or archive.deterministic):
            _propose_candidate(agent, snapshot, episode, rng)
    for rows in agent.tabular_model.add_episode(episode.rows):
        if len(rows) <= horizon + 1:
            _propose_candidate(
                agent, snapshot._replace(params=None), Episode(agent.layout, rows), rng
            )


def _compute_returns(agent: Animat, episode: Episode) -> np.ndarray:
    return episode.compute_returns(agent.archive.criteria.gamma)[:, agent.spec.reward_indices]


def _propose_candidate(
    agent: Animat, snapshot: PolicySnapshot, episode: Episode, rng: np.random.Generator
) -> None:
    returns, archive, spec = _compute_returns(agent, episode), agent.archive, agent.spec
    if archive.is_promising(returns):
        urgencies, sequence = snapshot.config.urgencies.copy(), NO_SEQUENCE
        urgencies[len(spec.objectives) : spec.value_count] = 0
        if agent.uses_sequences and archive.deterministic:
            sequence = make_action_sequence(spec, episode.rows)
        config = snapshot.config._replace(
            urgencies=urgencies, epsilon=0.0, action_sequence=sequence
        )
        archive.propose_candidate(
            Candidate(snapshot._replace(config=config), returns, agent.steps), rng.random()
        )


def _record_trial(
    agent: Animat, candidate: Candidate, snapshot: PolicySnapshot, episode: Episode
) -> None:
    """A candidate keeps the parameters of `snapshot` only if a trial has left its sequence."""
    sequence = snapshot.config.action_sequence[: episode.length]
    if (
        len(sequence) < episode.length
        or (sequence != make_action_sequence(agent.spec, episode.rows)).any()
    ):
        candidate.policy = snapshot
    elif not candidate.trial_count:
        candidate.policy = snapshot._replace(params=None)
    agent.archive.record_trial(
        candidate, _compute_returns(agent, episode), episode.length, episode.cut
    )
