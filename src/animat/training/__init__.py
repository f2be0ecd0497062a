"""Training, measuring and saving."""
