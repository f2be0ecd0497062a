"""Multi-objective reinforcement learning with changing priorities.

Each name is imported on first use, because JAX takes longer to import than most subcommands to run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from animat.envs import builtin as builtin  # registers the built-in environments with Gymnasium

if TYPE_CHECKING:
    from animat.agents.animat import Animat as Animat
    from animat.agents.controller import CuriousController as CuriousController
    from animat.agents.front import Front as Front
    from animat.agents.front import Point as Point
    from animat.agents.policy import Policy as Policy
    from animat.agents.prediction import Prediction as Prediction
    from animat.arbiters import Choice as Choice
    from animat.envs.noisy_tv import NoisyTV as NoisyTV
    from animat.errors import AnimatError as AnimatError
    from animat.motives.kinds import Caution as Caution
    from animat.motives.kinds import Curiosity as Curiosity
    from animat.motives.kinds import Reward as Reward
    from animat.motives.signals import Evidence as Evidence
    from animat.motives.urgencies import Body as Body
    from animat.motives.urgencies import Constant as Constant
    from animat.motives.urgencies import Moment as Moment
    from animat.motives.urgencies import Tank as Tank
    from animat.motives.urgencies import Threshold as Threshold
    from animat.motives.urgencies import Urgency as Urgency
    from animat.policies.diagnostics import Introspection as Introspection
    from animat.training.loading import load as load
    from animat.training.resume import resume as resume
    from animat.training.sweep import sweep as sweep
    from animat.training.train import train as train
    from animat.wrapper import CuriosityWrapper as CuriosityWrapper

_MODULES = {
    "Animat": "agents.animat",
    "AnimatError": "errors",
    "Body": "motives.urgencies",
    "Caution": "motives.kinds",
    "Choice": "arbiters",
    "Constant": "motives.urgencies",
    "Curiosity": "motives.kinds",
    "CuriosityWrapper": "wrapper",
    "CuriousController": "agents.controller",
    "Evidence": "motives.signals",
    "Front": "agents.front",
    "Introspection": "policies.diagnostics",
    "Moment": "motives.urgencies",
    "NoisyTV": "envs.noisy_tv",
    "Point": "agents.front",
    "Policy": "agents.policy",
    "Prediction": "agents.prediction",
    "Reward": "motives.kinds",
    "Tank": "motives.urgencies",
    "Threshold": "motives.urgencies",
    "Urgency": "motives.urgencies",
    "load": "training.loading",
    "resume": "training.resume",
    "sweep": "training.sweep",
    "train": "training.train",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'animat' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"animat.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
