"""The training progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[int], None]

REFRESH_INTERVAL_SECONDS = 0.25


@contextmanager
def show_progress(
    enabled: bool | None, initial_steps: int, total_steps: int, get_summary: Callable[[], str]
) -> Iterator[ProgressCallback]:
    """Display a progress bar on stderr, and yield a callback that takes the completed step count.

    The bar runs from `initial_steps` to `total_steps`, and `get_summary` returns the text beside
    it. If `enabled` is None, the bar is displayed only if stderr is a terminal.
    """
    if not (sys.stderr and sys.stderr.isatty() if enabled is None else enabled):
        yield lambda completed_steps: None
        return
    from rich import console, progress  # deferred to reduce start-up time

    columns = (
        progress.BarColumn(bar_width=12),
        progress.TextColumn("{task.completed:,}/{task.total:,}"),
        progress.TextColumn("{task.fields[speed]:,.0f} steps/s"),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), auto_refresh=False
    ) as bar:
        task = bar.add_task("compiling", completed=initial_steps, total=total_steps, speed=0)
        next_refresh_time = 0.0

        def update_progress(completed_steps: int) -> None:
            nonlocal next_refresh_time
            if completed_steps == total_steps or time.monotonic() > next_refresh_time:
                bar.update(
                    task,
                    completed=completed_steps,
                    speed=bar.tasks[0].speed or 0,
                    description=get_summary(),
                    refresh=True,
                )
                next_refresh_time = time.monotonic() + REFRESH_INTERVAL_SECONDS

        yield update_progress
