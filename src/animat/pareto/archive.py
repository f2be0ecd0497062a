"""The archive: policies that are kept during training, because a learner's parameters drift.

An episode that no kept policy beats proposes a candidate. That episode was selected for its return,
so only the candidate's later trials count. Trial i has the same seed for every candidate.

A candidate is compared only with those that have at least as many trials, on the seeds that they
share (FocusedILS, Hutter et al. 2009), so a few good trials displace no well-tried policy. In a
stochastic environment a dominated candidate is dropped once a paired test confirms it.
"""

from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from animat.pareto import dominance
from animat.pareto.confidence import estimate_mean
from animat.pareto.results import Criteria

Return = Float[np.ndarray, "2 objectives"]  # of one episode: discounted and undiscounted

# In a stochastic environment each candidate holds its own parameters, so few may wait.
MAX_DOMINATED = MAX_STOCHASTIC_PROPOSALS = 16
MAX_TRIALS = 1000  # of one candidate
MIN_TRIALS_TO_DROP = 10
DROP_ERROR_RATE = 0.05
# A proposal with the same return as an earlier one is mostly the same policy.
DUPLICATE_PROPOSAL_PROBABILITY = 0.05


@dataclass(eq=False)
class Candidate[Policy]:
    policy: Policy
    initial_return: Return  # of the episode that proposed it
    step: int  # the training step at which it was proposed
    returns: list[Return] = field(default_factory=list)  # of its trials
    length: int = 0  # of its longest trial
    cut: bool = False  # whether a trial had not ended at the horizon
    # The least lead, in standard deviations, of the candidate that dominates it most clearly.
    # Infinite for a duplicate, and None for a non-dominated candidate.
    deficit: float | None = None
    views: list[np.ndarray] = field(default_factory=list)  # views[i] is over the first i + 1 trials

    @property
    def trial_count(self) -> int:
        return len(self.returns)


class Archive[Policy]:
    def __init__(self, criteria: Criteria, max_size: int) -> None:
        self.criteria, self.max_size = criteria, max_size
        self.deterministic = True  # whether one trial gives a policy's exact return
        self.trial_count = 0
        self.proposed: deque[Candidate[Policy]] = deque(maxlen=max_size)
        self.set_candidates([])

    def set_candidates(self, candidates: list[Candidate[Policy]]) -> None:
        """Replace the candidates that have trials."""
        for candidate in candidates:
            self._update_views(candidate)
        self.candidates = candidates
        self.nondominated = [c for c in candidates if c.deficit is None]
        self.dominated = [c for c in candidates if c.deficit is not None]
        shape = 2 + 2 * len(self.criteria.percentiles), len(self.criteria.objectives)
        views = [candidate.views[-1] for candidate in self.nondominated]
        self.views = np.reshape(views, (len(views), *shape))

    def is_promising(self, episode_return: Return) -> bool:
        """Whether no candidate dominates `episode_return` in all views.

        In a stochastic environment a tie does not count, as it may hide a rare loss.
        """
        views = self.criteria.compute_views(episode_return[None])
        is_dominated = dominance.weakly_dominates(self.views, views)
        if not self.deterministic:
            is_dominated &= (self.views != views).all(axis=-1)
        return not is_dominated.any(axis=0).all()

    def propose_candidate(self, candidate: Candidate[Policy], uniform_sample: float) -> None:
        earlier = (*self.proposed, *(() if self.deterministic else self.candidates))
        returns = np.reshape(
            [c.initial_return for c in earlier], (-1, *candidate.initial_return.shape)
        )
        is_duplicate = (returns == candidate.initial_return).all(axis=(1, 2)).any()
        if not is_duplicate or uniform_sample < DUPLICATE_PROPOSAL_PROBABILITY:
            self._append_proposal(candidate)

    def select_trial(
        self, prefer_proposals: bool = False, busy: Container[Candidate[Policy]] = ()
    ) -> Candidate[Policy] | None:
        """Cycle over a proposal, the least tried candidate, a dominated one and the front.

        The newest proposal goes first. With percentiles the oldest does, because risky policies
        always look promising and would fill the queue. The `busy` candidates are in a trial.
        """
        proposal = None
        for candidate in (
            [*self.proposed] if self.criteria.percentiles else [*reversed(self.proposed)]
        ):
            if candidate in busy:
                continue
            if self.is_promising(candidate.initial_return):
                proposal = candidate
                break
            self.proposed.remove(candidate)
        cycle, phase = divmod(self.trial_count, 4)
        front, dominated = (
            [c for c in group if c.trial_count < MAX_TRIALS and c not in busy]
            for group in (self.nondominated, self.dominated)
        )
        is_established = any(c.trial_count >= MIN_TRIALS_TO_DROP for c in self.nondominated)
        if phase == 2 and is_established and dominated:
            distinct = [c for c in dominated if c.deficit != np.inf] or dominated
            return distinct[cycle % len(distinct)]
        if proposal and (phase % 2 == 0 or prefer_proposals or not front):
            return proposal
        if front and phase == 3:
            return front[cycle % len(front)]
        return min(front, key=lambda candidate: candidate.trial_count, default=None)

    def __contains__(self, candidate: object) -> bool:
        return candidate in self.candidates or candidate in self.proposed

    def record_trial(
        self, candidate: Candidate[Policy], trial_return: Return, length: int, cut: bool = False
    ) -> None:
        """Add the result of the trial whose seed has the index `candidate.trial_count`."""
        candidate.returns.append(trial_return)
        candidate.length, candidate.cut = max(candidate.length, length), candidate.cut or cut
        self._update_views(candidate)
        self.trial_count += 1
        if is_new := candidate.trial_count == 1:
            self.proposed.remove(candidate)
        elif self.deterministic:
            return
        candidates = self.candidates + [candidate] * is_new
        if self.deterministic:
            kept = dominance.find_nondominated(np.array([c.views[0] for c in candidates]))
        else:
            kept = self._compare_candidates(candidates, candidate.trial_count)
        self.set_candidates(self._limit_size([candidates[i] for i in np.flatnonzero(kept)]))

    def restart_trials(self, convert_policy: Callable[[Policy], Policy | None]) -> None:
        """Assume a stochastic environment, and propose each candidate again.

        `convert_policy` returns the policy to try, or None for one that relied on determinism.
        """
        earlier = [*self.proposed, *self.candidates]
        self.deterministic = False
        self.set_candidates([])
        self.proposed.clear()
        for candidate in earlier:
            if (policy := convert_policy(candidate.policy)) is not None:
                self._append_proposal(Candidate(policy, candidate.initial_return, candidate.step))

    def rank_candidates(self) -> list[Candidate[Policy]]:
        """Return the non-dominated candidates, with the extremes first."""
        return [self.nondominated[index] for index in dominance.rank_policies(self.views)[0]]

    def _append_proposal(self, candidate: Candidate[Policy]) -> None:
        self.proposed.append(candidate)
        if not self.deterministic and len(self.proposed) > MAX_STOCHASTIC_PROPOSALS:
            self.proposed.popleft()

    def _update_views(self, candidate: Candidate[Policy]) -> None:
        for count in range(len(candidate.views) + 1, candidate.trial_count + 1):
            if self.deterministic and candidate.views:
                candidate.views.append(candidate.views[0])
            else:
                candidate.views.append(
                    self.criteria.compute_views(np.array(candidate.returns[:count]))
                )

    def _compare_candidates(self, candidates: list[Candidate[Policy]], count: int) -> np.ndarray:
        """Update the deficits of the candidates with `count` trials, and mark those to keep."""
        rivals = sorted(
            (c for c in candidates if c.trial_count >= count), key=lambda c: -c.trial_count
        )
        views = np.array([rival.views[count - 1] for rival in rivals])
        deviation = np.std(rivals[0].returns, axis=0)[1] + views.std(axis=(0, 1)) + 1e-100
        first = sum(rival.trial_count > count for rival in rivals)
        # Axes: the candidate under test, its rival, views.
        differences = (views - views[first:, None]) / deviation
        leads, is_equal = differences.min(axis=-1), ~differences.any(axis=-1)
        is_later = np.arange(len(rivals)) >= np.arange(first, len(rivals))[:, None]
        leads[is_equal & is_later[..., None]] = -np.inf
        dropped = []
        for candidate, own_leads, own_equal in zip(rivals[first:], leads, is_equal, strict=True):
            deficit = float(own_leads.max(axis=0).min())
            if deficit == 0 and (own_equal & (own_leads == 0)).all(axis=1).any():
                deficit = np.inf
            candidate.deficit = deficit if deficit >= 0 else None
            best_index = own_leads.min(axis=1).argmax()
            if own_leads[best_index].min() > 0 and self._is_dominated(
                candidate, rivals[best_index]
            ):
                dropped.append(candidate)
        return np.array([candidate not in dropped for candidate in candidates])

    def _is_dominated(self, candidate: Candidate[Policy], rival: Candidate[Policy]) -> bool:
        """Test the paired differences, allowing for the rival's worst trial on any seed."""
        fractions = [percentile.fraction for percentile in self.criteria.percentiles]
        if candidate.trial_count < max([MIN_TRIALS_TO_DROP, *(2 / x for x in fractions)]):
            return False
        own, other = (np.reshape(c.returns, (c.trial_count, -1)) for c in (candidate, rival))
        estimate = estimate_mean(other[: len(own)] - own, other.min(axis=0) - own.mean(axis=0))
        return bool((estimate.compute_lower_bound(DROP_ERROR_RATE) > 0).all())

    def _limit_size(self, candidates: list[Candidate[Policy]]) -> list[Candidate[Policy]]:
        """Evict the most crowded of the front, and duplicates or large deficits from the rest."""
        front = [c for c in candidates if c.deficit is None]
        while len(front) > self.max_size:
            del front[dominance.find_most_crowded(np.array([c.views[-1][0] for c in front]))]
        dominated = [c for c in candidates if c.deficit is not None]
        dominated.sort(key=lambda candidate: (candidate.deficit, -candidate.trial_count))
        kept = {*front, *dominated[:MAX_DOMINATED]}
        return [candidate for candidate in candidates if candidate in kept]
