"""What the archive and the front store of a policy, and how it is run."""

from typing import Any, NamedTuple

from animat.policies.action_sequence import ActionSequencePolicy
from animat.policies.config import NO_SEQUENCE, PolicyConfig
from animat.protocols import Algorithm, BoundPolicy, Params


class PolicySnapshot(NamedTuple):
    config: PolicyConfig
    params: Any  # None for the learner's latest, as where an action sequence decides every step

    def remove_sequence(self) -> PolicySnapshot:
        return self._replace(config=self.config._replace(action_sequence=NO_SEQUENCE))

    def bind_policy(self, algorithm: Algorithm, counts: Any = None) -> BoundPolicy:
        """Return this policy as `algorithm` runs it, with the state-action `counts`."""
        arbiter = self.config.arbiter if callable(self.config.arbiter) else None
        policy = ActionSequencePolicy(algorithm.spec, algorithm.get_policy(arbiter))
        return BoundPolicy(
            policy, Params(self.params, counts), self.config.to_vector(algorithm.spec)
        )
