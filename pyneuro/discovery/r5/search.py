"""Monte Carlo tree search over which pair to replace next."""

import math
from dataclasses import dataclass, field
from random import Random

from pyneuro.discovery.r5.episode import Episode, State
from pyneuro.discovery.r5.memory import Pair
from pyneuro.discovery.r5.network import Lesson, Network, View, view_of

EXPLORATION = 2.0


@dataclass(slots=True, eq=False)
class Node:
    state: State
    value: float
    solved: bool  # `value` is exact, so no playout need come here again
    actions: list[Pair] = field(default_factory=list)
    priors: list[float] = field(default_factory=list)
    visits: list[int] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    children: dict[int, "Node"] = field(default_factory=dict)
    exact: dict[int, float] = field(default_factory=dict)  # the worth of each move to a solved child
    view: View | None = None


class TreeSearch:
    """One episode's tree. Moves in another order reach the same node, so a state is judged only once."""

    def __init__(self, episode: Episode, network: Network | None, random: Random) -> None:
        self.episode, self.network, self.random = episode, network, random
        self._nodes: dict[State, Node] = {}

    def play(self, playouts: int) -> tuple[list[Pair], list[Lesson]]:
        """The moves of one searched episode, and what the network should learn from it."""
        node = self._node(self.episode.start)
        moves, seen = [], []
        while node.actions:
            for _ in range(playouts):
                if node.solved:
                    break
                self._playout(node)
            policy = self._policy(node)
            (move,) = self.random.choices(range(len(policy)), policy)
            moves.append(node.actions[move])
            seen.append((node.view, policy))
            node = self._child(node, move)
        return moves, [Lesson(view, policy, node.value) for view, policy in seen if view is not None]

    def play_blind(self) -> list[Pair]:
        """Moves drawn from the policy alone, among the rules in memory; none if they reach no answer.

        The search sees the label, so it walks round a wrong rule. This is what exposes one.
        """
        node, moves, heads = self._node(self.episode.start), [], self.episode.memory.heads
        while node.actions:
            options = [move for move, pair in enumerate(node.actions) if pair in heads]
            if not options:
                return []
            (move,) = self.random.choices(options, [node.priors[move] + 0.05 for move in options])
            moves.append(node.actions[move])
            node = self._child(node, move)
        return moves

    def _node(self, state: State) -> Node:
        if state not in self._nodes:
            self._nodes[state] = self._expand(state)
        return self._nodes[state]

    def _expand(self, state: State) -> Node:
        reward = self.episode.reward(state)
        if reward is not None:
            return Node(state, reward, True)
        actions = self.episode.actions(state)
        if not actions:
            return Node(state, -0.5, True)  # a dead end teaches nothing, but is better than a wrong answer
        count = len(actions)
        node = Node(state, 0.0, False, actions, [1 / count] * count, [0] * count, [0.0] * count)
        if self.network is not None:
            node.view = view_of(self.episode.memory, state, actions)
            node.priors, node.value = self.network.judge(node.view)
        return node

    def _child(self, node: Node, move: int) -> Node:
        if move not in node.children:
            node.children[move] = self._node(self.episode.after(node.state, node.actions[move]))
        return node.children[move]

    def _playout(self, node: Node) -> float:
        reach = EXPLORATION * math.sqrt(1 + sum(node.visits))

        def promise(move: int) -> float:
            visits = node.visits[move]
            mean = node.totals[move] / visits if visits else 0.0
            return mean + reach * node.priors[move] / (1 + visits)

        move = max((move for move in range(len(node.actions)) if move not in node.exact), key=promise)
        child = self._child(node, move)
        leaf = child.solved or not node.visits[move]
        value = (child.value if leaf else self._playout(child)) - self.episode.cost(node.actions[move])
        node.visits[move] += 1
        node.totals[move] += value
        if child.solved:
            node.exact[move] = child.value - self.episode.cost(node.actions[move])
            if node.exact[move] >= 1 or len(node.exact) == len(node.actions):
                node.solved, node.value = True, max(node.exact.values())
                return node.value
        return value

    def _policy(self, node: Node) -> list[float]:
        """Each move's fraction of the visits, unless the best moves are known exactly."""
        moves = range(len(node.actions))
        if node.solved:
            weights = [float(node.exact.get(move, -math.inf) >= node.value - 1e-9) for move in moves]
        else:
            weights = [float(visits) for visits in node.visits]
            # A solved move stops collecting visits, which must not count against the best one.
            best = max(node.exact, key=node.exact.__getitem__, default=None)
            most = max(moves, key=weights.__getitem__)
            if best is not None and node.exact[best] >= node.totals[most] / node.visits[most]:
                weights = [float(move == best) for move in moves]
        total = sum(weights)
        return [weight / total for weight in weights]
