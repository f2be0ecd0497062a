"""The options that select one of an agent's policies."""

from typing import Annotated, Any

import typer

from animat.cli.options import make_repeatable_option
from animat.cli.parsing import parse_float_assignments
from animat.errors import AnimatError

WeightsOption = Annotated[
    list[str] | None, make_repeatable_option("--weight", "NAME=W", "The weight of a motive.")
]
MaximizeOption = Annotated[
    str | None, typer.Option("--maximize", metavar="NAME", help="The motive to maximize.")
]
LimitsOption = Annotated[
    list[str] | None,
    make_repeatable_option("--at-least", "NAME=X", "A lower limit on a mean return."),
]
ArbiterOption = Annotated[
    str | None,
    typer.Option("--arbiter", metavar="NAME", help="weighted-sum, strongest or chebyshev."),
]
TiersOption = Annotated[
    list[str] | None,
    make_repeatable_option("--tier", "NAME,...", "Motives with priority over later tiers."),
]
ConfidenceOption = Annotated[
    float | None,
    typer.Option(
        "--confidence",
        metavar="P",
        help="The confidence level of the limits; by default 0.95. 0.5 compares the means.",
    ),
]
PointOption = Annotated[
    int | None,
    typer.Option("--point", metavar="N", help="The index of a point of the front, from 0."),
]


def select_policy(
    agent: Any,
    *,
    weights: list[str] | None,
    maximize: str | None,
    limits: list[str] | None,
    arbiter: str | None,
    tiers: list[str] | None,
    point_index: int | None,
    **policy_kwargs: Any,
) -> Any:
    """Return the policy of `agent` for a preference, or for the front's point at `point_index`.

    `weights`, `maximize`, `limits`, `arbiter` and `tiers` are the unparsed option values.
    `policy_kwargs` are passed to `agent.policy`, except those that are None.
    """
    arguments = {
        "weights": parse_float_assignments("--weight", weights),
        "maximize": maximize,
        "at_least": parse_float_assignments("--at-least", limits),
        "arbiter": arbiter,
        "tiers": [list(map(str.strip, tier.split(","))) for tier in tiers or ()] or None,
        **policy_kwargs,
    }
    preference = {name: value for name, value in arguments.items() if value is not None}
    if (preference or point_index is not None) and agent.kind == "controller":
        raise AnimatError("A controller learns one policy, so it takes no preference or --point.")
    if point_index is None:
        return agent.policy(**preference)
    if preference:
        raise AnimatError("Pass --point or preference options, not both.")
    front = agent.front()
    if not 0 <= point_index < len(front):
        raise AnimatError(f"The front has points 0 to {len(front) - 1}; got --point {point_index}.")
    return front[point_index].policy()
