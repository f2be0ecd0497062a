"""Atomic writes and directory locks, which protect against crashes and concurrent writers."""

import csv
import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from animat.errors import AnimatError

LOCK = "run.lock"
PARTIAL = ".partial"  # the suffix of a file that is being written
# Spreadsheets evaluate a cell that starts with one of these characters as a formula.
FORMULA_PREFIXES = tuple("=+-@\t\r")


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, or raise `AnimatError` if it is already locked.

    The operating system releases the lock when its process exits, so it cannot become stale.
    """
    import filelock  # deferred to reduce start-up time

    lock = filelock.FileLock(directory / LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise AnimatError(f"Another process is writing to {directory}.") from None
    try:
        yield
    finally:
        lock.release()


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path`. After a crash, the file has either its old or its new contents."""
    temporary_path = path.with_name(path.name + PARTIAL)
    try:
        temporary_path.unlink(missing_ok=True)  # an existing one may be a symbolic link
        with temporary_path.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    with suppress(OSError):  # Windows cannot open a directory
        directory_descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory_descriptor)
        finally:
            os.close(directory_descriptor)


def write_json(path: Path, value: Any) -> None:
    """Atomically write `value` to `path` as indented JSON."""
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Atomically write `rows` to `path` as CSV."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_format_cell, row) for row in rows)
    write_atomically(path, buffer.getvalue().encode())


def _format_cell(value: Any) -> Any:
    """Round floats, format NaN as an empty cell, and escape strings that resemble formulas."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_PREFIXES) else value
