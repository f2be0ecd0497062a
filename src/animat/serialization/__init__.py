"""Saved agents on disk, and the migrations of their formats."""
