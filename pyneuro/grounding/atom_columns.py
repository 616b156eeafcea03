"""Many atoms of one predicate as columns, which are listed and proved without a text for each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON, atom_codes, column_of, join_columns
from pyneuro.grounding.constants import Constants, are_small
from pyneuro.grounding.prover import Prover
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.queries import standard_order
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.forest import Queries
from pyneuro.ir.program import Cell
from pyneuro.ir.steps import Ask
from pyneuro.ir.terms import Variable, constant
from pyneuro.language.source import Source

Pattern = Sequence[int | float | None]  # for each argument, the number that it is given, if any
_Which = Literal["proved", "labelled"]


@dataclass(frozen=True, slots=True, eq=False)
class AtomColumns:
    key: str
    columns: tuple[Array, ...]  # each [atoms], as in a Relation
    worlds: Array  # [atoms] an index into the examples, or COMMON

    def __len__(self) -> int:
        return len(self.worlds)

    def take(self, rows: Array | slice) -> "AtomColumns":
        return AtomColumns(self.key, tuple(column[rows] for column in self.columns), self.worlds[rows])

    def __add__(self, other: "AtomColumns") -> "AtomColumns":
        if not (len(self) and len(other)):  # whose empty columns say nothing of their types
            return self if len(self) else other
        columns = tuple(map(join_columns, zip(self.columns, other.columns, strict=True)))
        return AtomColumns(self.key, columns, np.concatenate([self.worlds, other.worlds]))

    def kinds(self) -> Array:
        """A number for each atom, which is the same for equal ones."""
        return atom_codes([self.worlds - COMMON, *self.columns], len(self))

    def first_rows(self) -> Array:
        """Where each distinct atom first stands, in order."""
        return np.sort(np.unique(self.kinds(), return_index=True)[1])

    def distinct(self) -> "AtomColumns":
        return self.take(self.first_rows())

    def among(self, others: "AtomColumns") -> Array:
        """A mask."""
        kinds = (self + others).kinds()
        return np.isin(kinds[: len(self)], kinds[len(self) :])


def arity_of(key: str) -> int:
    return int(key.rpartition("/")[2])


def proved_atoms(source: Source, bound: BoundData, key: str, given: Pattern | None = None) -> AtomColumns:
    """Those of a neural predicate that have a proof: world by world, in the standard order of terms."""
    return _listed(source, bound, key, "proved", given or [None] * arity_of(key))


def labelled_atoms(source: Source, bound: BoundData, key: str) -> AtomColumns:
    return _listed(source, bound, key, "labelled", [None] * arity_of(key))


def ground_atoms(source: Source, bound: BoundData, atoms: AtomColumns) -> Grounded:
    """Its queries have no texts. Raises Unsuitable for a job that the prover of goals must do."""

    def job(prover: SetProver) -> Grounded:
        count, codes = len(atoms), tuple(map(prover.unifier.constants.of_column, atoms.columns))
        proved = prover.cells(atoms.key, Goals(count, atoms.worlds if bound.examples else None, codes))
        blank, none = np.full(count, "", object), np.full(count, None, object)
        return grounded_by(
            prover, Queries(blank, none, (atoms.key,), np.zeros(count, np.int64), proved, none, blank, {})
        )

    return with_prover(source, bound, job)


def _listed(source: Source, bound: BoundData, key: str, which: _Which, given: Pattern) -> AtomColumns:
    with suppress(Unsuitable):
        return with_prover(source, bound, lambda prover: _listed_by_sets(prover, key, which, given))
    return _listed_by_goals(source, bound, key, which, given)


def _listed_by_sets(prover: SetProver, key: str, which: _Which, given: Pattern) -> AtomColumns:
    names = prover.data.examples
    worlds = Goals(len(names), np.arange(len(names)), ()) if names else Goals(1, None, ())
    terms = tuple(Variable(k) if cell is None else constant(cell) for k, cell in enumerate(given))
    if which == "labelled":
        found = prover.valued(key, (False,) * len(given), worlds).atoms
    else:
        wanted = [ORIGIN, *(k for k, cell in enumerate(given) if cell is None)]
        found = Frame.joined(prover.runner.run(worlds.frame(), [Ask(key, terms, None)], wanted), wanted)
    arguments = prover.unifier.goals(terms, found).arguments
    order = standard_order(prover, found.columns[ORIGIN], arguments)
    columns = tuple(_decoded(prover.unifier.constants, codes[order]) for codes in arguments)
    return AtomColumns(key, columns, found.columns[ORIGIN][order] if names else np.full(len(order), COMMON))


def _decoded(constants: Constants, codes: Array) -> Array:
    return codes if are_small(codes) else column_of(constants.cells(codes))


def _listed_by_goals(
    source: Source, bound: BoundData, key: str, which: _Which, given: Pattern
) -> AtomColumns:
    def look() -> list[Any]:
        goal = "pyneuro_atom_lists:listed_atoms(M, Which, Name, Given, Rows)"
        name = key.rpartition("/")[0]
        return engine.call(goal, M=source.module, Which=which, Name=name, Given=list(given))["Rows"]

    engine.consult("grounding/atom_lists")
    proofs = Prover(source, bound, [], after_world=look).run(progress=False)
    by_world: list[list[list[Cell]]] = [rows for thread in proofs for rows in thread.notes]
    columns = tuple(column_of([row[k] for rows in by_world for row in rows]) for k in range(len(given)))
    worlds = np.arange(len(by_world)) if bound.examples else np.array([COMMON])
    return AtomColumns(key, columns, worlds.repeat(list(map(len, by_world))))
