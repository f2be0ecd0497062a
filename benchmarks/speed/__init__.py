"""The latency and the time to a result of each interface, and of its peers."""
