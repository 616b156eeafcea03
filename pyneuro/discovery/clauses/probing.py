"""What a predicate with clauses takes and gives, found by calling it on values of each type."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.bias import CONSTANT, EITHER, FIXED, IN, OUT
from pyneuro.discovery.clauses.knowledge import Knowledge
from pyneuro.discovery.clauses.language import Signature
from pyneuro.discovery.clauses.literals import Symbol
from pyneuro.discovery.clauses.predicates import Stored, Unusable

_MOST_CONSTANTS, _MOST_TYPINGS = 16, 200
_FOR_A_MODE, _FOR_VALUES, _FOR_CONSTANTS = 40, 500, 20_000  # calls


class Prober:
    def __init__(self, knowledge: Knowledge, columns: dict[str, list[Array]]) -> None:
        """`columns` has the values of each type."""
        self._columns, self._cells, self._worlds = columns, knowledge.symbols.cells, knowledge.worlds

    def _values(self, type_: str | Symbol) -> Array:
        if isinstance(type_, Symbol):
            return np.array([type_.id])
        return np.concatenate([np.zeros(0, np.int64), *self._columns.get(type_, ())])

    def _outputs(self, signature: Signature, calls: int) -> tuple[int, list[Array]]:
        """The number of answers for random inputs, and their other columns. It may raise Unusable."""
        predicate, random = signature.predicate, np.random.default_rng(0)
        worlds = random.integers(self._worlds or 1, size=calls)
        given = {0: worlds} if predicate.in_worlds else {}
        for position, (role, type_) in enumerate(signature.places, predicate.in_worlds):
            if role in (IN, FIXED):
                if not len(values := self._values(type_)):
                    raise Unusable
                given[position] = random.choice(values, calls)
        found = predicate.answers(tuple(given), list(given.values()), calls)
        rows = found.rows()[1]
        return len(rows), [column[rows] for column in found.columns]

    def add_outputs(self, signatures: Sequence[Signature]) -> None:
        """Some values for each type that only clauses give. The second pass takes those of the first."""
        called = [each for each in signatures if not isinstance(each.predicate, Stored)]
        for signature in called * 2:
            outputs = [str(type_) for role, type_ in signature.places if role == OUT]
            if CONSTANT not in signature.roles and not all(map(self._columns.get, outputs)):
                with suppress(Unusable):
                    for type_, column in zip(outputs, self._outputs(signature, _FOR_VALUES)[1], strict=True):
                        self._columns[type_] += [column] * bool(len(column))

    def completed(self, signature: Signature) -> list[Signature]:
        """Where roles are missing, the last argument is a result; or else the literal is a test."""
        if EITHER not in signature.roles:
            return list(self._typed(signature))
        inputs = (IN,) * len(signature.roles)
        giving, testing = replace(signature, roles=(*inputs[1:], OUT)), replace(signature, roles=inputs)
        return list(self._typed(giving)) or list(self._typed(testing))

    def _typed(self, signature: Signature) -> Iterator[Signature]:
        """With each choice for the missing types that has answers."""
        kinds = {
            name: type(self._cells[own[0][0]])
            for name, own in self._columns.items()
            if own and len(own[0]) and not name.startswith(CONSTANT)
        }
        options = [[type_] if type_ or role != IN else list(kinds) for role, type_ in signature.places]
        for types in islice(product(*options), _MOST_TYPINGS):
            typed = replace(signature, types=types)
            with suppress(Unusable):
                count, outputs = self._outputs(typed, _FOR_A_MODE)
                if count or not outputs:
                    results = (self._likeliest_type(each, kinds) for each in outputs)
                    found = ["" if role in (IN, FIXED) else next(results) for role in typed.roles]
                    yield replace(typed, types=tuple(a or b for a, b in zip(types, found, strict=True)))

    def _likeliest_type(self, values: Array, kinds: dict[str, type]) -> str:
        kind = type(self._cells[values[0]])
        alike = [name for name, own in kinds.items() if own is kind]
        return max(alike, key=lambda name: np.isin(values, self._values(name)).sum(), default=kind.__name__)

    def with_constants(self, signature: Signature) -> Iterator[Signature]:
        """One for each constant, since clauses may answer otherwise once it is given, as gteq(X, X) does."""
        if isinstance(signature.predicate, Stored) or CONSTANT not in signature.roles:
            yield signature
            return
        others = [k for k, role in enumerate(signature.roles) if role in (OUT, CONSTANT)]
        fixed = [k for k in others if signature.roles[k] == CONSTANT]
        try:
            outputs = self._outputs(signature, _FOR_CONSTANTS)[1]
            found = np.stack([outputs[others.index(k)] for k in fixed], 1)
        except Unusable:  # it needs the constant, which may be any of its type
            own = [self._values(signature.types[k]) for k in fixed]
            found = np.stack([each[: min(map(len, own))] for each in own], 1)
        choices, counts = np.unique(found, axis=0, return_counts=True)
        roles = tuple(FIXED if role == CONSTANT else role for role in signature.roles)
        for choice in choices[np.argsort(-counts, kind="stable")[:_MOST_CONSTANTS]].tolist():
            symbols = dict(zip(fixed, map(Symbol, choice), strict=True))
            types = tuple(symbols.get(k, each) for k, each in enumerate(signature.types))
            yield replace(signature, roles=roles, types=types)
