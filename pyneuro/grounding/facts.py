"""Put facts into the calling thread's Prolog, and take them out again."""

from collections.abc import Iterable
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData

_FACTS_A_CALL = 100_000


class FactLoader:
    def __init__(self, module: str, data: BoundData) -> None:
        self._module, self._facts = module, data.facts
        self._has_terms: dict[str, bool] = {}

    def has_worlds(self, key: str) -> bool:
        offsets = self._facts[key].offsets
        return bool(offsets[-1] > offsets[1])

    def add(self, keys: Iterable[str], world: int) -> None:
        self._change("add", keys, world)

    def drop(self, keys: Iterable[str], world: int) -> None:
        """Where a predicate has no common facts, all go at once."""
        has_common = {key: self._facts[key].offsets[1] > 0 for key in keys}
        self._change("drop", [key for key, mixed in has_common.items() if mixed], world)
        self._send("clear", [self._relation(key, 0, 0) for key, mixed in has_common.items() if not mixed])

    def _change(self, action: str, keys: Iterable[str], world: int) -> None:
        relations = []
        for key in keys:
            first, stop = self._facts[key].offsets[world + 1 : world + 3].tolist()
            for start in range(first, stop, _FACTS_A_CALL):
                relations.append(self._relation(key, start, min(start + _FACTS_A_CALL, stop)))
                if stop - first > _FACTS_A_CALL:
                    self._send(action, relations)
                    relations = []
        self._send(action, relations)

    def _relation(self, key: str, start: int, stop: int) -> list[Any]:
        """As change_facts/3 takes it."""
        facts = self._facts[key]
        if key not in self._has_terms:
            self._has_terms[key] = any(
                c.dtype == object and tuple in set(map(type, c)) for c in facts.columns
            )
        columns = facts.columns if facts.values is None else (*facts.columns, facts.rows)
        cells = [column[start:stop].tolist() for column in columns]
        return [facts.name, len(facts.columns), cells, self._has_terms[key]]

    def _send(self, action: str, relations: list[Any]) -> None:
        if relations:
            engine.consult("grounding/prover")
            goal = "pyneuro_prover:change_facts(M, Action, Facts)"
            engine.call(goal, M=self._module, Action=action, Facts=relations)
