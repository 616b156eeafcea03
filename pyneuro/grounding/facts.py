"""Put facts into the calling thread's Prolog, and take them out again."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.relation import COMMON

_FACTS_A_CALL = 100_000


def has_terms(lists: Iterable[Iterable[Any]]) -> bool:
    """Whether one of these cells stands for a term that Prolog must read."""
    return tuple in set(map(type, chain.from_iterable(lists)))


def relations(facts: Facts, world: int) -> Iterator[list[Any]]:
    """One world's facts, or the common ones, in pieces as change_facts/3 takes them."""
    for columns, rows in facts.in_world(world):
        arrays = [*columns, rows] if facts.value_arrays else columns
        for start in range(0, len(rows), _FACTS_A_CALL):
            cells = [array[start : start + _FACTS_A_CALL].tolist() for array in arrays]
            mixed = [own for own, array in zip(cells, arrays, strict=True) if array.dtype == object]
            yield [facts.name, len(columns), cells, bool(mixed) and has_terms(mixed)]


class FactLoader:
    def __init__(self, module: str, data: BoundData) -> None:
        self._module, self._facts = module, data.facts

    def add(self, keys: Iterable[str], world: int) -> None:
        self._change("add", keys, world)

    def drop(self, keys: Iterable[str], world: int) -> None:
        """Where a predicate has no common facts, all go at once."""
        has_common = {key: self._facts[key].most_in(COMMON) > 0 for key in keys}
        self._change("drop", [key for key, mixed in has_common.items() if mixed], world)
        cleared = (self._facts[key] for key, mixed in has_common.items() if not mixed)
        self._send("clear", [[facts.name, facts.arity, [], False] for facts in cleared])

    def _change(self, action: str, keys: Iterable[str], world: int) -> None:
        waiting = []
        for key in keys:
            for relation in relations(self._facts[key], world):
                waiting.append(relation)
                if any(len(cells) == _FACTS_A_CALL for cells in relation[2]):
                    self._send(action, waiting)
                    waiting = []
        self._send(action, waiting)

    def _send(self, action: str, pieces: list[Any]) -> None:
        if pieces:
            engine.consult("grounding/prover")
            goal = "pyneuro_prover:change_facts(M, Action, Facts)"
            engine.call(goal, M=self._module, Action=action, Facts=pieces)
