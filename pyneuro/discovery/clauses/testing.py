"""The tests that may follow some literals, and the rows that pass them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from pyneuro.arrays import Array, distinct, distinct_rows
from pyneuro.data.bias import CONSTANT
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.bits import packed, words_of
from pyneuro.discovery.clauses.language import Language
from pyneuro.discovery.clauses.literals import (
    WORLD,
    Atom,
    Body,
    Comparison,
    Literal,
    Negation,
    Symbol,
    Types,
    renamed,
    size_of,
    variables_of,
)
from pyneuro.discovery.clauses.predicates import Stored, Unusable
from pyneuro.discovery.clauses.symbols import Symbols

_FEW_CONSTANTS, _MOST_CONSTANTS, _MOST_THRESHOLDS = 16, 64, 16
_MOST_PAIRS = 128  # of constants in one literal
_RAREST = 1 / 200  # of a column's cells, for a constant among many
_NEGATION, _COMPARISON = 0.5, 1.5  # their sizes


@dataclass(frozen=True, slots=True, eq=False)
class Tests:
    bodies: Sequence[Body]
    words: Array  # [words, rows] the tests that each row passes
    sizes: Array  # [tests] infinite for one that cannot be used

    @staticmethod
    def joined(pieces: Sequence["Tests"]) -> "Tests":
        """Each piece is padded to whole words."""
        bodies, sizes = list[Body](), []
        for piece in pieces:
            padding = 64 * len(piece.words) - len(piece.bodies)
            bodies += [*piece.bodies, *[()] * padding]
            sizes += [piece.sizes, np.full(padding, np.inf)]
        return Tests(bodies, np.concatenate([piece.words for piece in pieces]), np.concatenate(sizes))


class TypeTests:
    """The tests of one variable. Which of them a constant passes is worked out once."""

    def __init__(self, type_: str, language: Language, symbols: Symbols, extra: float | None) -> None:
        columns, is_listed = language.columns.get(type_, ()), type_.startswith(CONSTANT)
        values = distinct(np.concatenate([np.zeros(0, np.int64), *columns]), len(symbols))
        is_few = len(values) <= _FEW_CONSTANTS
        are_numbers = len(values) > 2 and not np.isnan(symbols.numbers[values]).any()
        self.is_number = bool(are_numbers) and type_ not in language.ids and not is_listed
        names_examples = type_ in language.head and 3 * len(np.unique(columns[0])) > len(columns[0])
        has_constants = is_listed or (extra is not None and (is_few or not self.is_number))
        self.constants = _usual_constants(columns) if has_constants and not names_examples else []
        # Naming one of many constants costs as much as naming a predicate.
        self.constant_size = 1 + (len(self.constants) > _FEW_CONSTANTS) + (0 if is_listed else extra or 0)

        calls = (found for each in language.signatures for found in each.atoms({0: type_}, 1))
        atoms = [atom for atom, new in calls if not new and set(variables_of((atom,))) == {0}]
        tests = [Comparison("==", (0, each), self.constant_size) for each in self.constants]
        more: list[Negation | Comparison] = []
        if extra is not None:
            more += [Negation((atom,), _NEGATION + extra) for atom in atoms]
            unequal = self.constants if is_few and len(values) > 2 else ()
            more += [Comparison("\\==", (0, each), _COMPARISON + extra) for each in unequal]
            cuts = _thresholds(np.concatenate(columns), symbols) if self.is_number else ()
            more += [Comparison(name, (0, cut), _COMPARISON + extra) for cut in cuts for name in ("<", ">=")]
        self._tests: list[Literal] = [*atoms, *tests, *more]
        self._symbols = symbols
        self._sizes = np.array([size_of((each,)) for each in self._tests])
        self._bodies = cache(lambda variable: [renamed((each,), {0: variable}) for each in self._tests])
        self._words = words_of([np.zeros(0, bool)] * len(self._tests), 0)
        self._places = np.zeros(0, np.int64)  # of each symbol in the words; -1 if it has none yet

    def of(self, variable: int, column: Array) -> Tests:
        if len(self._places) < len(self._symbols):
            self._places = np.append(self._places, np.full(2 * len(self._symbols) - len(self._places), -1))
        if len(new := np.unique(column[self._places[column] < 0])):
            bindings, masks = Bindings(self._symbols, np.arange(len(new)), {0: new}), []
            for k, literal in enumerate(self._tests):
                try:
                    masks.append(bindings.holds(literal))
                except Unusable:
                    masks.append(np.zeros(len(new), bool))
                    self._sizes[k] = np.inf
            self._places[new] = self._words.shape[1] + np.arange(len(new))
            self._words = np.concatenate([self._words, words_of(masks, len(new))], 1)
        return Tests(self._bodies(variable), self._words.take(self._places[column], 1), self._sizes)


def _usual_constants(columns: Sequence[Array]) -> list[Symbol]:
    """The most usual first."""
    values, counts = np.unique(np.concatenate([np.zeros(0, np.int64), *columns]), return_counts=True)
    is_usual = np.full(len(values), len(values) <= _MOST_CONSTANTS)
    for column in columns:
        is_usual |= np.bincount(values.searchsorted(column), minlength=len(values)) >= max(
            2, _RAREST * len(column)
        )
    order = np.argsort(-counts, kind="stable")
    return list(map(Symbol, values[order[is_usual[order]][:_MOST_CONSTANTS]].tolist()))


def _thresholds(column: Array, symbols: Symbols) -> list[Symbol]:
    """Values that cut the column evenly. The least would cut nothing."""
    own = np.unique(column)
    ordered = own if len(own) <= _MOST_THRESHOLDS else column
    ordered = ordered[np.argsort(symbols.numbers[ordered], kind="stable")]
    cuts = ordered[np.linspace(0, len(ordered) - 1, _MOST_THRESHOLDS + 1).round().astype(np.int64)]
    return [Symbol(each) for each in dict.fromkeys(cuts.tolist()) if each != ordered[0]]


class Tester:
    def __init__(self, language: Language, symbols: Symbols, extra: float | None) -> None:
        """`extra` is the added size of what a bias does not list: negation, constants and comparisons.

        None allows none of that.
        """
        self._extra = extra
        self.negation_size = None if extra is None else _NEGATION + extra
        self.of_type = cache(lambda type_: TypeTests(type_, language, symbols, extra))
        self._pairs = cache(_usual_pairs)

    def of_single_variables(self, bindings: Bindings, types: Types) -> list[Tests]:
        return [self.of_type(type_).of(name, bindings.columns[name]) for name, type_ in types.items()]

    def of_pairs(self, atom: Atom, facts: Array, new: Types) -> Iterator[Tests]:
        """Two constants at once, as in has_property(A, salmonella, p), where one alone says nothing."""
        places = [(atom.arguments.index(name), name, self.of_type(type_)) for name, type_ in new.items()]
        places = [each for each in places if each[2].constants and isinstance(atom.predicate, Stored)]
        for (first, one, ours), (second, other, theirs) in combinations(places[:4], 2):
            pairs, words = self._pairs(atom.predicate, first, second)
            bodies = [
                (
                    Comparison("==", (one, a), ours.constant_size),
                    Comparison("==", (other, b), theirs.constant_size),
                )
                for a, b in pairs
            ]
            yield Tests(
                bodies, words.take(facts, 1), np.full(len(pairs), ours.constant_size + theirs.constant_size)
            )

    def comparisons(self, types: Types, head: int) -> Iterator[Comparison]:
        """Of two variables. Only the head's are tested for equality; others can be one variable."""
        for one, other in combinations(types, 2) if self._extra is not None else ():
            if types[one] == types[other] and not types[one].startswith(CONSTANT):
                size = _COMPARISON + (self._extra or 0)
                yield Comparison("\\==", (one, other), size)
                if max(one, other) < head:
                    yield Comparison("==", (one, other), size)
                for pair in ((one, other), (other, one)) if self.of_type(types[one]).is_number else ():
                    yield from (Comparison(name, pair, size) for name in ("<", "=<"))

    def of_literals(self, bindings: Bindings, literals: Sequence[Atom | Comparison]) -> Tests:
        """Those that are no tests of a single variable, their negations, and first the empty test."""
        bodies: list[Body] = [()]
        masks = [np.ones(len(bindings), bool)]
        for literal in literals:
            if _reads_one(literal):
                continue
            with suppress(Unusable):
                masks.append(bindings.holds(literal))
                bodies.append((literal,))
                if self.negation_size is not None and isinstance(literal, Atom):
                    masks.append(~masks[-1])
                    bodies.append((Negation((literal,), self.negation_size),))
        return Tests(bodies, words_of(masks, len(bindings)), np.array(list(map(size_of, bodies)), np.float64))


def _reads_one(literal: Atom | Comparison) -> bool:
    variables = set(variables_of((literal,)))
    return len(variables) == 1 and WORLD not in variables


def _usual_pairs(predicate: Stored, first: int, second: int) -> tuple[list[tuple[Symbol, Symbol]], Array]:
    """Of the constants at two positions; and [words, facts] the bit of each fact's own pair."""
    columns = predicate.columns[first], predicate.columns[second]
    rows, kinds = distinct_rows(columns)
    counts = np.bincount(kinds)
    usual = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
    usual = usual[counts[usual] > 1]
    pairs = [(Symbol(int(columns[0][row])), Symbol(int(columns[1][row]))) for row in rows[usual]]
    return pairs, packed(np.arange(len(rows))[:, None] == usual).T.take(kinds, 1)
