"""An agent's objectives: motives, their urgencies, and intrinsic reward signals."""
