"""Stories as numbers, each distinct one once, and how a set of composition rules fares on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pyneuro.data import Data
from pyneuro.discovery.compositions import DETOUR, Composition, write_compositions
from pyneuro.discovery.result import Discovered
from pyneuro.discovery.stories import Limits, Stories, Story, read_known, read_stories
from pyneuro.options import require, whole

Chain = tuple[int, ...]
Triple = tuple[int, int, int]  # first, second, head

# A rule's confidence starts as if it had been wrong this often, or right if it is the user's.
DOUBT = 4


@dataclass(frozen=True, slots=True)
class Problem:
    """The stories that have the same chains."""

    chains: tuple[Chain, ...]  # shortest first
    labels: Mapping[int, int]  # how many of the stories have each label


@dataclass(frozen=True, slots=True)
class Record:
    confidence: float
    support: int
    cases: int


def read_for_training(data: Data, limits: Limits, train_slack: int) -> Stories:
    """Stories with fewer paths than the written model will try: in training a detour mostly misleads."""
    require(whole(0), train_slack=train_slack)
    return replace(read_stories(data, replace(limits, slack=train_slack)), limits=limits)


class Numbering:
    """Numbers for the relations of the stories, and then for those that only the known rules name."""

    def __init__(self, stories: Stories, known: str | None) -> None:
        rules = read_known(known)
        self.stories = stories
        self.names = list(dict.fromkeys([*stories.relations, *(name for rule in rules for name in rule)]))
        self._numbers = number = {name: k for k, name in enumerate(self.names)}
        self.known = [(number[first], number[second], number[head]) for first, second, head in rules]

    def problems(self, stories: Iterable[Story]) -> list[Problem]:
        found: dict[tuple[tuple[str, ...], ...], Counter[int]] = defaultdict(Counter)
        for story in stories:
            found[story.chains][self._numbers[story.label]] += 1
        return [
            Problem(tuple(tuple(self._numbers[name] for name in chain) for chain in chains), labels)
            for chains, labels in found.items()
        ]

    def write(self, method: str, records: Mapping[Triple, Record]) -> Discovered:
        """Numbers beyond the names are invented relations."""
        unused = max(self.names, key=len) + "_"

        def name(number: int) -> str:
            return self.names[number] if number < len(self.names) else f"{unused}{number}"

        rules = [
            Composition(
                name(first), name(second), name(head), record.confidence, record.support, record.cases
            )
            for (first, second, head), record in records.items()
        ]
        return write_compositions(method, rules, self.stories, keep=self.names)


def _derivations(confidences: Mapping[Triple, float]) -> Callable[[Chain], dict[int, tuple[float, int]]]:
    """What each chain amounts to under some rules, as in the written model."""
    rules = defaultdict(list)
    for k, ((first, second, head), confidence) in enumerate(confidences.items()):
        rules[first, second].append((head, confidence, 1 << k))

    @cache
    def derive(chain: Chain) -> dict[int, tuple[float, int]]:
        """For each relation, the weight of its derivations, and a bit for each rule that they use."""
        cell = {chain[0]: (1.0, 0)} if len(chain) == 1 else {}
        for split in range(1, len(chain)):
            for first, (left, left_bits) in derive(chain[:split]).items():
                for second, (right, right_bits) in derive(chain[split:]).items():
                    for head, confidence, bit in rules.get((first, second), ()):
                        weight, used = cell.get(head, (0.0, 0))
                        cell[head] = weight + confidence * left * right, used | left_bits | right_bits | bit
        return cell

    return derive


def audit(
    rules: Iterable[Triple], problems: Iterable[Problem], known: Collection[Triple] = ()
) -> dict[Triple, Record]:
    """The known rules, and the others that help to derive some label.

    Support counts the stories whose label a rule helps to derive. Confidence sets them against the stories
    where it leads to other answers only.
    """
    listed = list(dict.fromkeys([*known, *rules]))
    derive = _derivations(dict.fromkeys(listed, 1.0))
    right, wrong = Counter[int](), Counter[int]()
    for problem in problems:
        uses, any_use = defaultdict[int, int](int), 0
        for chain in problem.chains:
            for head, (_, used) in derive(chain).items():
                uses[head] |= used
                any_use |= used
        for label, count in problem.labels.items():
            for tally, bits in ((right, uses[label]), (wrong, any_use & ~uses[label])):
                while bits:
                    k = bits.bit_length() - 1
                    tally[k] += count
                    bits ^= 1 << k
    return {
        rule: Record(
            (right[k] + DOUBT * (rule in known)) / (right[k] + wrong[k] + DOUBT),
            right[k],
            right[k] + wrong[k],
        )
        for k, rule in enumerate(listed)
        if right[k] or rule in known
    }


def accuracy(records: Mapping[Triple, Record], problems: Sequence[Problem], labels: int) -> float:
    """The fraction of stories that the written rules get right. The first `labels` relations are answers."""
    derive = _derivations({rule: record.confidence for rule, record in records.items()})
    right = total = 0
    for problem in problems:
        weights = [0.0] * labels
        for chain in problem.chains:
            for head, (weight, _) in derive(chain).items():
                if head < labels:
                    weights[head] += weight * DETOUR ** (len(chain) - len(problem.chains[0]))
        right += problem.labels.get(weights.index(max(weights)), 0)
        total += sum(problem.labels.values())
    return right / total
