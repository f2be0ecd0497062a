"""Memory, curiosity and online learning in one environment."""
