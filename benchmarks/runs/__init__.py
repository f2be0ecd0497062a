"""The measurements in docs/runs.md."""
