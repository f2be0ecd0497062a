"""The multi-motive agent and PCN, in environments with known Pareto fronts."""
