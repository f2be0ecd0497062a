"""What can be wrong with an environment, and what to do about it."""

import traceback
from typing import Literal

import msgspec

from animat.envs.encoding import REMEDIES

Severity = Literal["fault", "warning"]  # a fault stops training

# The severity and the remedy of each kind of finding.
KINDS: dict[str, tuple[Severity, str]] = {
    "exception": (
        "fault",
        "Fix its cause. reset(seed=...) must return (observation, info), and step must return "
        "(observation, reward, terminated, truncated, info) for every action in action_space that "
        'info["action_mask"] does not rule out.',
    ),
    "observation_space": ("fault", ""),
    "action_space": ("fault", ""),
    "reward_names": ("fault", ""),
    "info": ("fault", "Return a dict last from both reset and step. It may be empty."),
    **{kind: ("fault", remedy) for kind, remedy in REMEDIES.items()},
    "text": ("warning", "If the text matters, wrap the environment to give it as numbers."),
    "outside_space": (
        "warning",
        "Correct observation_space. The agent cannot tell apart integers that lie outside it.",
    ),
    "seed": (
        "warning",
        "Runs will not repeat. In reset, call super().reset(seed=seed) and clear all state, and "
        "draw only from self.np_random.",
    ),
    "copies": (
        "warning",
        "Train with one copy. To use more, keep all state on the instance, with no global or class "
        "variables and no shared file or device, and draw only from self.np_random.",
    ),
    "no_end": (
        "warning",
        "Training cuts episodes at the setting horizon. Choose it, or give the environment a time "
        "limit with max_episode_steps. An episode that is meant to be endless needs neither.",
    ),
}


class Finding(msgspec.Struct, frozen=True):
    kind: str
    severity: Severity
    problem: str
    remedy: str  # empty where the problem gives it


class Report(msgspec.Struct):
    """The first finding of each kind, and the rollouts that they are based on."""

    findings: list[Finding] = []
    reward_names: tuple[str, ...] = ()
    steps: int = 0
    episodes: int = 0  # that the environment ended itself
    independent_copies: bool | None = None  # None if it could not be tested
    num_envs: int = 1  # recommended
    vectorization: str = "sync"

    @property
    def trains(self) -> bool:
        return all(finding.severity != "fault" for finding in self.findings)

    def add_finding(self, kind: str, problem: str) -> None:
        if all(finding.kind != kind for finding in self.findings):
            self.findings.append(Finding(kind, KINDS[kind][0], problem, KINDS[kind][1]))

    def add_exception(self, location: str, error: Exception) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        source = f"{frame.filename}, line {frame.lineno}"
        self.add_finding("exception", f"{location}, {error!r:.300} was raised in {source}.")
