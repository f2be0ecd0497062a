"""Planning in a tabular model of a deterministic environment."""
