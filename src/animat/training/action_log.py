"""The actions of an open episode whose rows are not stored, from which a resumed run replays it."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from animat.serialization import checkpoint
from animat.training.directory import ACTIONS_PATTERN


class ActionLog:
    """One file for each episode in which a checkpoint falls, named by the step before it.

    A checkpoint only appends, so its cost and the memory stay constant in an endless episode.
    """

    def __init__(self, directory: Path | None, action_size: int) -> None:
        self.directory, self._action_bytes = directory, 4 * action_size
        self.open_episode(0, 0)

    def open_episode(self, start_step: int, written_count: int) -> None:
        """Switch to the episode after `start_step`, with `written_count` actions on disk."""
        self.start_step, self._written_count, self._buffer = start_step, written_count, bytearray()

    def add_actions(self, actions: np.ndarray) -> None:
        if self.directory:
            self._buffer += np.asarray(actions, "<f4").tobytes()

    def flush_actions(self) -> None:
        if not self._buffer:
            return
        flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self._file, flags, 0o666), "r+b") as stream:
            # A process that was killed may have written further.
            stream.seek(self._written_count * self._action_bytes)
            stream.write(self._buffer)
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())
        self.open_episode(
            self.start_step, self._written_count + len(self._buffer) // self._action_bytes
        )

    def read_actions(self) -> Iterator[np.ndarray]:
        """Yield the actions written so far, or as many as the file still holds."""
        if self._file.is_file():
            with self._file.open("rb") as stream:
                for _ in range(
                    min(self._written_count, self._file.stat().st_size // self._action_bytes)
                ):
                    yield np.frombuffer(stream.read(self._action_bytes), "<f4")

    def remove_stale_files(self) -> None:
        """Keep only the file of the episode in which each checkpoint fell."""
        directory = self._file.parent
        files = {
            int(file.stem.removeprefix("actions-")): file
            for file in directory.iterdir()
            if ACTIONS_PATTERN.fullmatch(file.name)
        }
        kept = {
            max((start for start in files if start < steps), default=None)
            for steps in checkpoint.list_checkpoints(directory)
        }
        for start in files.keys() - kept:
            files[start].unlink()

    @property
    def _file(self) -> Path:
        return Path(self.directory or "", f"actions-{self.start_step}.bin")
