"""A table of transitions, in which a planner finds Pareto-optimal paths that no episode took.

It applies only while the environment is nearly a function of the observation. A transition with
two outcomes is excluded from all paths. Many of those, or a second initial state, disable the
model.
"""

from collections import defaultdict, deque
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from animat.pareto.dominance import weakly_dominates
from animat.policies.config import MAX_SEQUENCE_LENGTH
from animat.specs.agent import AgentSpec
from animat.timestep import Row, Rows

MAX_LABELS = 8  # of one state
MAX_STOCHASTIC_TRANSITIONS = 64

type StateKey = tuple[bytes, bool]  # an observation, and whether the episode has terminated


class Transition(NamedTuple):
    row: Row
    state: StateKey  # that it leads to
    reward: tuple[float, ...]


class ParetoLabel(NamedTuple):
    """A path from the initial state."""

    transition: Transition
    parent: ParetoLabel | None
    scores: Float[np.ndarray, "scores"]  # the discounted and undiscounted returns, and -length

    def get_rows(self) -> Rows:
        rows, label = [self.transition.row], self
        while label.parent:
            label = label.parent
            rows.append(label.transition.row)
        return np.array(rows[::-1])


class TabularModel:
    def __init__(self, spec: AgentSpec, gamma: float, enabled: bool) -> None:
        self.spec, self.gamma, self.enabled = spec, gamma, enabled
        self.row_pairs: list[Rows] = []  # of each transition; they determine the other tables
        self._stochastic: set[tuple[StateKey, bytes]] = set()
        self._transitions: dict[StateKey, dict[bytes, Transition]] = defaultdict(dict)
        self._labels: dict[StateKey, list[ParetoLabel]] = defaultdict(list)

    def add_episode(self, rows: Rows) -> list[Rows]:
        """Add the episode `rows`, and return the new non-dominated paths to terminal states."""
        if self.enabled and self.row_pairs:
            self.enabled = self._parse_rows(rows[:1])[0].state == self._get_start().state
        labels = self.add_transitions(rows)
        if not self.enabled:
            self.disable_planning()
        return [label.get_rows() for label in labels if self._is_kept(label)]

    def find_untried_first_action(self) -> int | None:
        """Return an allowed grid point with which no episode has begun."""
        if not 0 < len(self.row_pairs) < self.spec.replay_capacity // 2:
            return None
        start, grid, layout = self._get_start(), self.spec.grid, self.spec.layout
        tried = [
            *self._transitions[start.state],
            *(a for s, a in self._stochastic if s == start.state),
        ]
        actions = np.frombuffer(b"".join(tried), np.float32).reshape(len(tried), layout.action)
        untried = np.array(grid.expand_mask(layout.unpack(start.row).allowed))
        untried[grid.find_nearest(grid.to_positions(actions, None))] = False
        return int(untried.argmax()) if untried.any() else None

    def disable_planning(self) -> None:
        self.enabled = False
        for table in self.row_pairs, self._stochastic, self._transitions, self._labels:
            table.clear()

    def add_transitions(self, rows: Rows) -> list[ParetoLabel]:
        """Add the transitions between consecutive `rows`, and return the new terminal labels."""
        transitions = self._parse_rows(rows) if self.enabled else []
        terminal = (
            self._restart_search(transitions[0]) if transitions and not self.row_pairs else []
        )
        start, size = self.spec.layout[:2]
        for index, (previous, transition) in enumerate(pairwise(transitions)):
            state, action = (
                previous.state,
                (transition.row[start : start + size] + 0).tobytes(),
            )  # no -0.0
            known = self._transitions.get(state, {}).get(action)
            if (known and known[1:] == transition[1:]) or (state, action) in self._stochastic:
                continue
            if known:
                self.row_pairs.append(rows[index : index + 2].copy())
                self._stochastic.add((state, action))
                del self._transitions[state][action]
                self.enabled = len(self._stochastic) <= MAX_STOCHASTIC_TRANSITIONS
                if not self.enabled:
                    break
                terminal += self._restart_search(self._get_start())
            elif len(self.row_pairs) < self.spec.replay_capacity // 2:
                self.row_pairs.append(rows[index : index + 2].copy())
                self._transitions[state][action] = added = transition._replace(
                    row=self.row_pairs[-1][1]
                )
                terminal += self._propagate_labels(
                    [self._extend_label(x, added) for x in self._labels[state]]
                )
        return terminal

    def _get_start(self) -> Transition:
        return self._parse_rows(self.row_pairs[0])[0]

    def _restart_search(self, start: Transition) -> list[ParetoLabel]:
        self._labels.clear()
        return self._propagate_labels(
            [ParetoLabel(start, None, np.zeros(2 * len(start.reward) + 1))]
        )

    def _parse_rows(self, rows: Rows) -> list[Transition]:
        timesteps = self.spec.layout.unpack(rows)
        observations = map(np.ndarray.tobytes, np.asarray(timesteps.observation))
        states = zip(observations, timesteps.terminal.tolist(), strict=True)
        rewards = map(tuple, timesteps.reward[:, self.spec.reward_indices].tolist())
        return list(map(Transition, rows, states, rewards, strict=True))

    def _propagate_labels(self, labels: list[ParetoLabel]) -> list[ParetoLabel]:
        """Extend `labels` through all known transitions (multi-objective label correcting)."""
        queue, terminal = deque(labels), []
        while queue:
            label = queue.popleft()
            if -label.scores[-1] <= MAX_SEQUENCE_LENGTH and self._insert_label(label):
                successors = self._transitions.get(state := label.transition.state, {}).values()
                queue.extend(self._extend_label(label, transition) for transition in successors)
                if state[1]:
                    terminal.append(label)
        return terminal

    def _extend_label(self, label: ParetoLabel, transition: Transition) -> ParetoLabel:
        discount = self.gamma ** -label.scores.item(-1)
        gains = *(discount * reward for reward in transition.reward), *transition.reward, -1
        return ParetoLabel(transition, label, label.scores + gains)

    def _insert_label(self, label: ParetoLabel) -> bool:
        if labels := self._labels[label.transition.state]:
            scores = np.array([other.scores for other in labels])
            if weakly_dominates(scores, label.scores).any():
                return False
            labels[:] = compress(labels, ~weakly_dominates(label.scores, scores))
        if has_room := len(labels) < MAX_LABELS:
            labels.append(label)
        return has_room

    def _is_kept(self, label: ParetoLabel) -> bool:
        return any(other is label for other in self._labels.get(label.transition.state, ()))
