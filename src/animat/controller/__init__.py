"""The curious controller of Schmidhuber (1991), as pure functions for one stream of timesteps.

"The paper" in this package is J. Schmidhuber, "A Possibility for Implementing Curiosity and
Boredom in Model-Building Neural Controllers". docs/controller.md maps its notation to the code.
"""

from animat.controller.design import Design, OptimizerFactory, make_design
from animat.controller.kernel_fusion import jit_one
from animat.controller.memory_estimate import check_size, estimate_bytes
from animat.controller.settings import PRINTED, Settings
from animat.controller.state import (
    Diagnostics,
    Parameters,
    RecurrentState,
    State,
    init,
    init_recurrent_state,
)
from animat.controller.step import frozen_tick, tick

__all__ = [
    "PRINTED",
    "Design",
    "Diagnostics",
    "OptimizerFactory",
    "Parameters",
    "RecurrentState",
    "Settings",
    "State",
    "check_size",
    "estimate_bytes",
    "frozen_tick",
    "init",
    "init_recurrent_state",
    "jit_one",
    "make_design",
    "tick",
]
