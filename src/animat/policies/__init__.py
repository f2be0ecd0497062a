"""The parts of a policy that do not depend on the learning algorithm."""
