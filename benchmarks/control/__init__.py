"""The multi-motive agent and its peers, on continuous actions and long-horizon tasks."""
