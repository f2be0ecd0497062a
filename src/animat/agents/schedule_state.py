"""What an Animat's training schedule keeps between episodes and between runs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from animat.pareto.archive import Candidate
from animat.policies.snapshot import PolicySnapshot


class Assignment(NamedTuple):
    """The purpose of an open training episode."""

    snapshot: PolicySnapshot  # with parameters if the policy is frozen
    horizon: int  # when the episode began
    max_steps: int
    is_trial: bool = False
    candidate: Candidate[PolicySnapshot] | None = None  # of a trial


@dataclass
class ScheduleState:
    trial_steps: int = 0
    stalled_steps: int = 0  # of frozen episodes that were truncated without any reward
    next_probe_step: int = 0  # from which an episode may run past the horizon
    assignments: dict[int, Assignment] = field(default_factory=dict)  # by environment
