"""The policy and value network, and the features of a state that it reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from pyneuro.discovery.r5.episode import State
from pyneuro.discovery.r5.memory import Memory, Pair

FEATURES = 10
WIDTH = 32
BATCH_SIZE = 128
LEARNING_RATE = 0.01


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A state as the network sees it. Only pairs that occur have a row: the rest of the grid is zeros."""

    features: np.ndarray  # [pairs, FEATURES]
    relations: np.ndarray  # [pairs, 2]; the invented ones share a number, since they change their meaning


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    view: View
    policy: Sequence[float]  # what the search preferred
    outcome: float


def view_of(memory: Memory, state: State, actions: Sequence[Pair]) -> View:
    places: dict[Pair, list[tuple[int, int]]] = {}
    for chain in state:
        for position, pair in enumerate(pairwise(chain)):
            places.setdefault(pair, []).append((len(chain) - 1, position))
    rows = []
    for pair in actions:
        found, head = places[pair], memory.heads.get(pair)
        moves_left, position = min(found)
        rows.append(
            (
                len(found) / len(state),
                1 / moves_left,
                position / moves_left,
                position == 0,
                position == moves_left - 1,
                head is not None,
                math.log1p(max(memory.scores.get(pair, 0), 0)) / 4,
                memory.is_invented(pair[0]),
                memory.is_invented(pair[1]),
                head is not None and memory.is_invented(head),
            )
        )
    return View(np.array(rows, dtype=np.float32), np.minimum(actions, memory.relations))


class Network(nn.Module):
    """One hidden layer that all pairs share gives each pair's logit; its mean gives the state's value."""

    def __init__(self, relations: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)

        def weight(scale: float, *shape: int) -> nn.Parameter:
            return nn.Parameter(scale * torch.randn(*shape, generator=generator))

        self.hidden = weight(FEATURES**-0.5, FEATURES, WIDTH)
        self.first = weight(0.1, relations + 1, WIDTH)
        self.second = weight(0.1, relations + 1, WIDTH)
        self.policy = weight(0.01, WIDTH)
        self.value = weight(0.01, WIDTH)
        self._optimizer = torch.optim.Adam(self.parameters(), lr=LEARNING_RATE, weight_decay=1e-4)
        # These share the parameters' memory. A search reads one tiny state at a time, and there numpy's
        # calls cost a fraction of torch's.
        self._arrays = [parameter.detach().numpy() for parameter in self.parameters()]

    def forward(self, features: Tensor, relations: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities [states, pairs] and values [states], for states padded to one number of pairs."""
        first, second = relations.unbind(-1)
        layer = (features @ self.hidden + self.first[first] + self.second[second]).relu()
        logits = (layer @ self.policy).masked_fill(~present, -1e9)
        value = (layer @ self.value * present).sum(1) / present.sum(1)
        return logits.log_softmax(1), value.tanh()

    def judge(self, view: View) -> tuple[list[float], float]:
        """As calling the module on one state, with probabilities in place of their logarithms."""
        hidden, first, second, policy, value = self._arrays
        layer = np.maximum(
            view.features @ hidden + first[view.relations[:, 0]] + second[view.relations[:, 1]], 0
        )
        logits = layer @ policy
        odds = np.exp(logits - logits.max())
        return (odds / odds.sum()).tolist(), math.tanh((layer @ value).sum() / len(layer))

    def learn(self, lessons: Sequence[Lesson]) -> None:
        """One step towards the search's choices and the episodes' outcomes."""
        shape = (len(lessons), max(len(lesson.policy) for lesson in lessons))
        features, relations = np.zeros((*shape, FEATURES), np.float32), np.zeros((*shape, 2), np.int64)
        policies, present = np.zeros(shape, np.float32), np.zeros(shape, bool)
        for row, lesson in enumerate(lessons):
            at = (row, slice(len(lesson.policy)))
            features[at], relations[at] = lesson.view.features, lesson.view.relations
            policies[at], present[at] = lesson.policy, True
        outcomes = torch.tensor([lesson.outcome for lesson in lessons])
        with torch.enable_grad():
            chosen, values = self(*map(torch.from_numpy, (features, relations, present)))
            loss = ((values - outcomes).square() - (torch.from_numpy(policies) * chosen).sum(1)).mean()
            self._optimizer.zero_grad()
            loss.backward()
        self._optimizer.step()
