"""Data structures and statistics for collected experience."""
