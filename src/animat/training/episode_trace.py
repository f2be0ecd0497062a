"""One episode of a trained agent, as a table of each motive's part in each decision."""

from typing import Any

from animat.agents.animat import Animat
from animat.envs.pool import EnvPool
from animat.policies.diagnostics import make_introspection
from animat.rollout.collector import EpisodePlan
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.runner import EpisodeRunner
from animat.seeding import Stream, iterate_seeds


def record_episode_trace(agent: Animat, pool: EnvPool, max_steps: int) -> list[list[Any]]:
    """Return a header and a row for up to `max_steps` steps of `agent.policy()` in `pool`."""

    def format_action(action: Any) -> float | str:
        numbers = agent.actions.encode(action).tolist()
        return numbers[0] if len(numbers) == 1 else f"[{', '.join(f'{x:.7g}' for x in numbers)}]"

    bound, seed = (
        agent.policy().get_bound_policy(),
        next(iterate_seeds(agent.seed, Stream.EVALUATION)),
    )
    runner = EpisodeRunner(pool, CompiledActor(bound.policy), agent.encoder, keep_outputs=True)
    runner.run_episodes([EpisodePlan(bound, seed, max_steps)] if max_steps else [])
    decisions = [make_introspection(agent.spec, output) for output in (runner.outputs or [])[:-1]]
    columns = [
        f"{kind}/{name}"
        for kind in ("urgency", "value", "proposal")
        for name in agent.spec.motive_names
    ]
    rows = [
        [
            step,
            x.in_charge,
            *x.urgencies.values(),
            *x.values.values(),
            *map(format_action, x.proposals.values()),
        ]
        for step, x in enumerate(decisions, 1)
    ]
    return [["step", "in_charge", *columns], *rows]
