"""HTML reports on runs, and GIF replays of episodes."""

from animat.report.page import write_report

__all__ = ["write_report"]
