"""The trainer: it takes runs to their end, with checkpoints, and evaluates their agents."""

import warnings
from collections.abc import Callable, Iterator, Sequence

from animat.agents.animat import Animat
from animat.envs.pool import EnvPool, JaxPool
from animat.errors import AnimatError
from animat.rollout.actor import MAX_TIMELINE_LENGTH
from animat.rollout.evaluator import Budget
from animat.serialization import files
from animat.training import directory as run_directory
from animat.training.animat_schedule import AnimatSchedule
from animat.training.controller_schedule import ControllerSchedule
from animat.training.episode_trace import record_episode_trace
from animat.training.progress import show_progress
from animat.training.run import Run
from animat.training.schedule import TrainingSchedule
from animat.training.signals import DeferredSignals


def run_training(
    runs: Sequence[Run],
    pool: EnvPool,
    reference: Sequence[float] | None,
    progress: bool | None,
    min_kept_step: int = 0,
) -> None:
    """Train, evaluate and save `runs` in `pool`. Runs that fail before `min_kept_step` are removed.

    `progress` shows the progress bar, with the hypervolume from `reference` if there is one.
    """
    directory = runs[0].directory
    try:
        _train_runs(runs, pool, reference, progress)
        for run in runs:
            _evaluate_run(run, pool)
            run.write_final_state()
    except Exception as error:
        if directory is None:
            raise
        if runs[0].agent.steps < min_kept_step and not isinstance(error, OSError):
            for run in runs:
                run_directory.remove_run_files(run.directory or directory)
            raise
        if not isinstance(error, AnimatError):
            error.add_note(f"The run in {directory} can be resumed from its last checkpoint.")
            raise
        for run in runs:
            if run.agent.steps > run.published_step:
                run.write_final_state()
        location = directory.parent if len(runs) > 1 else directory
        raise AnimatError(f"{error} What was learned until then is saved in {location}.") from None


def _train_runs(
    runs: Sequence[Run], pool: EnvPool, reference: Sequence[float] | None, progress: bool | None
) -> None:
    def count_steps() -> int:
        return sum(run.agent.steps - run.config.first_step for run in runs)

    def format_summary() -> str:
        started = [run for run in runs if run.agent.steps > run.config.first_step]
        return (started or runs[:1])[-1].agent.format_summary(reference)

    total = sum(run.config.steps for run in runs)
    with (
        DeferredSignals(runs[0].directory is not None) as signals,
        show_progress(progress, count_steps(), total, format_summary) as report_steps,
    ):
        for run in runs:
            run.write_checkpoint(run.schedule_arrays)
        for schedule in _make_schedules(runs, pool):
            _run_schedule(schedule, signals, lambda: report_steps(count_steps()))
        report_steps(count_steps())


def _make_schedules(runs: Sequence[Run], pool: EnvPool) -> Iterator[TrainingSchedule]:
    """Controllers in a `JaxEnv` train together under `vmap`, and other runs one after another."""
    if isinstance(pool, JaxPool) and not isinstance(runs[0].agent, Animat):
        yield ControllerSchedule(runs, pool)
        return
    for run in runs:
        agent = run.agent
        yield (
            AnimatSchedule(run, agent, pool)
            if isinstance(agent, Animat)
            else ControllerSchedule([run], pool)
        )


def _run_schedule(
    schedule: TrainingSchedule, signals: DeferredSignals, report_progress: Callable[[], None]
) -> None:
    collector, runs = schedule.collector, schedule.runs
    episodes = schedule.restore_state()
    if lost := episodes.keys() - collector.restore_episodes(episodes):
        warnings.warn(
            f"The environment did not repeat its open episode, so a new one starts at step "
            f"{runs[0].agent.steps:,}. The run will differ from an unbroken one.",
            stacklevel=2,
        )
        for index in lost:
            schedule.discard_episode(index)
    # With fewer steps left, the budget may shorten a call, and a longer run would differ from here.
    steps_per_call, ending = schedule.pool.num_envs * collector.max_steps_per_call, set[Run]()
    while any(run.remaining_steps for run in runs):
        report_progress()
        is_stopping = signals.pending_signal
        for run in runs:
            if run.directory and run not in ending:
                if run.remaining_steps <= steps_per_call:
                    ending.add(run)
                if is_stopping or run.is_checkpoint_due or (run in ending and run.is_small):
                    run.write_checkpoint(schedule.get_arrays(run))
        if is_stopping:
            signals.deliver_signal()
        collector.collect_steps()
    schedule.finish_training()


def _evaluate_run(run: Run, pool: EnvPool) -> None:
    """Evaluate the front and record one episode, together within the run's `evaluation_steps`."""
    agent = run.agent
    budget = Budget.from_steps(pool, run.config.evaluation_steps, run.config.steps)
    if not isinstance(agent, Animat):
        agent.evaluate_front(pool, budget)
        return
    trace_steps = min(agent.get_horizon(pool.env), MAX_TIMELINE_LENGTH)
    reserved_steps = min(agent.longest_episode or trace_steps, trace_steps, budget.steps // 10)
    step_count = agent.evaluate_front(pool, budget._replace(steps=budget.steps - reserved_steps))
    if budget.strict or not isinstance(pool, JaxPool):
        trace_steps = int(min(trace_steps, max(budget.steps - step_count, reserved_steps)))
    if run.directory:
        table = record_episode_trace(agent, pool, trace_steps)
        files.write_csv(run.directory / run_directory.EPISODE_TRACE, table)
