"""Learning algorithms, which implement `protocols.Algorithm`."""
