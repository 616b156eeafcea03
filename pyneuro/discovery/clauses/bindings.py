"""The groundings of a body for some examples, as a column for each variable."""

import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array, starts_of_runs
from pyneuro.discovery.clauses.knowledge import Examples
from pyneuro.discovery.clauses.literals import WORLD, Atom, Body, Comparison, Literal, Negation, Symbol
from pyneuro.discovery.clauses.predicates import Answers, Unusable
from pyneuro.discovery.clauses.symbols import Symbols

MOST_ROWS = 20_000_000
_ORDERS = {"<": operator.lt, ">=": operator.ge, "=<": operator.le}


@dataclass(frozen=True, eq=False)
class Bindings:
    symbols: Symbols
    owners: Array  # [rows] each one's example, in order
    columns: dict[int, Array]

    @staticmethod
    def of(examples: Examples, symbols: Symbols) -> "Bindings":
        worlds = {} if examples.worlds is None else {WORLD: examples.worlds}
        return Bindings(symbols, np.arange(len(examples)), worlds | dict(enumerate(examples.columns)))

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def starts(self) -> Array:
        """The first row of each example that has any."""
        return starts_of_runs(self.owners).nonzero()[0]

    @property
    def covered(self) -> Array:
        return self.owners[self.starts]

    def take(self, rows: Array) -> "Bindings":
        return Bindings(
            self.symbols, self.owners[rows], {name: own[rows] for name, own in self.columns.items()}
        )

    def numbered(self) -> "Bindings":
        """With each row as its own example."""
        return Bindings(self.symbols, np.arange(len(self)), self.columns)

    def column(self, argument: int | Symbol) -> Array:
        if isinstance(argument, Symbol):
            return np.full(len(self), argument.id)
        if argument not in self.columns:
            raise Unusable
        return self.columns[argument]

    def answers(self, atom: Atom) -> Answers:
        return atom.predicate.answers(*self._given(atom), len(self))

    def _given(self, atom: Atom) -> tuple[tuple[int, ...], list[Array]]:
        given = tuple(
            k for k, each in enumerate(atom.arguments) if isinstance(each, Symbol) or each in self.columns
        )
        if any(position not in given for position in atom.inputs):
            raise Unusable
        return given, [self.column(atom.arguments[k]) for k in given]

    def holds(self, literal: Literal) -> Array:
        """[rows] whether it has any answer."""
        if isinstance(literal, Atom):
            return literal.predicate.holds(*self._given(literal), len(self))
        if isinstance(literal, Comparison):
            left, right = map(self.column, literal.arguments)
            if literal.name not in _ORDERS:
                return np.asarray((left == right) == (literal.name == "=="))
            numbers = self.symbols.numbers[left], self.symbols.numbers[right]
            if np.isnan(numbers[0] + numbers[1]).any():
                raise Unusable
            return np.asarray(_ORDERS[literal.name](*numbers))
        holds = np.ones(len(self), bool)
        holds[self.numbered().after(literal.body).owners] = False
        return holds

    def joined(self, atom: Atom, found: Answers) -> tuple["Bindings", Array, Array]:
        """Also each new row's row here, and its row in the answers' columns."""
        parents, rows = found.rows()
        new = [each for each in atom.arguments if isinstance(each, int) and each not in self.columns]
        joined = self.take(parents)
        joined.columns.update((name, column[rows]) for name, column in zip(new, found.columns, strict=True))
        return joined, parents, rows

    def after(self, body: Body, most: int = MOST_ROWS) -> "Bindings":
        bindings = self
        for literal in body:
            if isinstance(literal, Negation | Comparison):
                bindings = bindings.take(bindings.holds(literal).nonzero()[0])
                continue
            found = bindings.answers(literal)
            if found.sizes.sum() > most:
                raise Unusable
            bindings = bindings.joined(literal, found)[0]
        return bindings
