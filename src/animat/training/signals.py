"""Deferring SIGINT and SIGTERM until a checkpoint has been written."""

import os
import signal
import threading
from contextlib import suppress
from typing import Any, Self

STOP_MESSAGE = b"\nanimat: stopping at the next checkpoint. Interrupt again to stop immediately.\n"


class DeferredSignals:
    """A context manager that defers SIGINT and SIGTERM until `deliver_signal` or its exit.

    A second signal is delivered immediately. Nothing is deferred if `enabled` is false, or outside
    the main thread, where Python cannot install signal handlers.
    """

    def __init__(self, enabled: bool) -> None:
        self.pending_signal: int | None = None
        self._enabled = enabled and threading.current_thread() is threading.main_thread()
        self._original_handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for signum in (signal.SIGINT, signal.SIGTERM) if self._enabled else ():
            if signal.getsignal(signum) not in (None, signal.SIG_IGN):
                self._original_handlers[signum] = signal.signal(signum, self._defer_signal)
        return self

    def __exit__(self, *_: object) -> None:
        while self._original_handlers:
            signal.signal(*self._original_handlers.popitem())
        signum, self.pending_signal = self.pending_signal, None
        if signum:
            signal.raise_signal(signum)

    def deliver_signal(self) -> None:
        """Deliver the pending signal, if there is one, to its original handler."""
        self.__exit__()
        self.__enter__()  # the original handler may return, and then training continues

    def _defer_signal(self, signum: int, frame: object) -> None:
        previous_signum, self.pending_signal = self.pending_signal, signum
        if previous_signum:
            self.deliver_signal()
            return
        with suppress(OSError):
            os.write(2, STOP_MESSAGE)  # print is not reentrant, so a handler cannot call it
