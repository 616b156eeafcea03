"""Episodes and network updates in turn."""

from collections import deque
from collections.abc import Iterator, Sequence
from random import Random

from pyneuro.discovery.r5.episode import Episode
from pyneuro.discovery.r5.memory import Memory
from pyneuro.discovery.r5.network import BATCH_SIZE, Lesson, Network
from pyneuro.discovery.r5.search import TreeSearch
from pyneuro.discovery.tally import Problem

REPLAY = 4096  # lessons kept; older ones were about another memory
EPISODES_PER_STEP = 32


class SelfPlay:
    def __init__(
        self, memory: Memory, network: Network | None, playouts: int, sample: int, seed: int
    ) -> None:
        self.memory, self.network, self.playouts, self.sample = memory, network, playouts, sample
        self._random = Random(seed)
        self._lessons = deque[Lesson](maxlen=REPLAY)
        self._episodes = 0

    def epoch(self, problems: Sequence[Problem], first: bool) -> Iterator[Problem]:
        """Play each problem once, and yield it. The first epoch starts with the short and the frequent."""
        order = self._random.sample(problems, len(problems))
        if first:
            order.sort(key=lambda each: (len(each.chains[0]), len(each.chains), -max(each.labels.values())))
        for problem in order:
            self._play(problem)
            yield problem
        self.memory.decay()

    def _play(self, problem: Problem) -> None:
        # A single edge between the two nodes leaves nothing to replace.
        paths = [chain for chain in problem.chains if len(chain) > 1]
        if not paths:
            return
        if len(paths) > self.sample:
            paths = self._random.sample(paths, self.sample)
        episode = Episode(self.memory, tuple(paths), problem.labels)
        search = TreeSearch(episode, self.network, self._random)
        moves, lessons = search.play(self.playouts)
        blind = episode.credit(search.play_blind())
        episode.commit(moves)
        self.memory.reward(*blind)
        self._lessons += lessons
        self._episodes += 1
        if self.network is not None and self._lessons and self._episodes % EPISODES_PER_STEP == 0:
            self.network.learn(self._random.choices(self._lessons, k=BATCH_SIZE))
