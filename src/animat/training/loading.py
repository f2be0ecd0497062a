"""Opening saved agents."""

import msgspec

from animat.agents.agent import Agent, Parts
from animat.agents.animat import Animat
from animat.agents.controller import CuriousController
from animat.errors import AnimatError, make_unknown_name_error
from animat.serialization import checkpoint

KINDS: dict[str, type[Agent]] = {kind.kind: kind for kind in (Animat, CuriousController)}


def load(path: checkpoint.PathLike, *, parts: Parts | None = None) -> Agent:
    """Open the saved agent or the run directory `path`, without its environment.

    Nothing that the files name is imported: the user's own functions come from `parts`.
    """
    return restore_agent(path, *checkpoint.read_agent(path), parts)


def restore_agent(
    path: checkpoint.PathLike,
    description: checkpoint.Description,
    arrays: checkpoint.Arrays,
    parts: Parts | None,
) -> Agent:
    """Return the agent that `description` and `arrays` from `path` hold, with `parts`."""
    if description.kind not in KINDS:
        raise make_unknown_name_error("kind of agent", description.kind, KINDS)
    try:
        return KINDS[description.kind].from_saved_state(description, arrays, parts or {})
    except (KeyError, msgspec.ValidationError) as error:
        raise AnimatError(f"The agent in {path} is incomplete: {error}.") from None
