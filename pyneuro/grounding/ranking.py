"""What a ranking asks of the provers: its relevant atoms, its candidates, and the proofs of chosen atoms.

Atoms and queries stay columns of codes. A query is an atom without its ranked argument, the item.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from pyneuro.arrays import Array, groups_of, offsets_of, starts_of_runs
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.relation import column_of, objects
from pyneuro.errors import DataError, GroundingError, ModelError
from pyneuro.grounding.ground import ground
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.index import distinct
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.queries import as_terms, declared_parts
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.sets.values import atom_term
from pyneuro.grounding.union import union
from pyneuro.ir.forest import Queries
from pyneuro.ir.steps import Mode
from pyneuro.ir.terms import Compound, Term, Variable, variables_in
from pyneuro.language.source import Source

T = TypeVar("T")

_FIRST_QUERIES = 64  # their candidates show how many queries fit in a piece
_CANDIDATES_A_PIECE = 1_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    """For each of some queries, its distinct items in the standard order. Queries may share them."""

    starts: Array  # [queries] in `items`
    sizes: Array  # [queries]
    items: Array

    def take(self, rows: Array) -> "Candidates":
        return Candidates(self.starts[rows], self.sizes[rows], self.items)


@dataclass(frozen=True, slots=True, eq=False)
class Relevant:
    """The queries that have a relevant item, in the standard order. Filtered ones come once for each."""

    queries: Goals
    offsets: Array  # [queries + 1] in `items`
    items: Array
    parts: Array  # [queries] as in Queries
    kinds: Array  # [queries] equal for equal queries, and rising


class RankingProver:
    def __init__(self, source: Source, bound: BoundData) -> None:
        if (key := source.program.ranked) is None:
            raise ModelError(
                "the model has no ranking. Declare one: :- output(buys/2, ranking(2), [candidates(item/1)])."
            )
        require_tables(source.program, bound.missing, labelled=False)
        self.source, self.bound, self.key = source, bound, key
        self.output = source.program.outputs[key]
        assert self.output.ranking is not None
        self.ranking, self.arity = self.output.ranking, int(key.rpartition("/")[2])
        self.indexed = Indexed.of(bound)  # kept, since the codes mean nothing without it
        self.offers_all = self.ranking.candidates.endswith("/1")  # every query of a world has the same items

    def atoms(self, queries: Goals, items: Array) -> Goals:
        before, after = queries.arguments[: self.ranking.argument], queries.arguments[self.ranking.argument :]
        return replace(queries, arguments=(*before, items, *after))

    def _without_item(self, arguments: Sequence[T]) -> tuple[T, ...]:
        return tuple(each for k, each in enumerate(arguments) if k != self.ranking.argument)

    def worlds(self, world: int | None = None) -> Goals:
        """A goal without arguments for one world, or for each."""
        if not self.bound.examples:
            return Goals(1, None, ())
        own = np.arange(len(self.bound.examples)) if world is None else np.array([world])
        return Goals(len(own), own, ())

    def examples(self, goals: Goals) -> Array:
        if goals.worlds is None:
            return np.full(len(goals), None, object)
        return objects(self.bound.examples)[goals.worlds]

    def cells(self, codes: Array) -> Array:
        """As a column of a Relation."""
        own, places = np.unique(codes, return_inverse=True)
        return column_of(self.indexed.constants.cells(own))[places]

    def atom_texts(self, atoms: Goals, key: str | None = None) -> list[str]:
        return self._run(lambda prover: prover.calls.texts(*as_terms(key or self.key, atoms)))

    def query_texts(self, queries: Goals) -> Array:
        """Such as `buys(17,_,1514764800)`."""
        blank = np.full(len(queries), self.indexed.constants.code(("'$VAR'('_')",)))
        return objects(
            [text.replace("'$VAR'('_')", "_") for text in self.atom_texts(self.atoms(queries, blank))]
        )

    def reason(self, atom: Goals) -> str:
        """Why one atom has no proof."""
        return str(self._run(lambda prover: prover.calls.reasons(*as_terms(self.key, atom)))[0])

    def _run(self, job: Callable[[SetProver], T]) -> T:
        """For a job that records no proofs, and so cannot go to the other prover."""
        try:
            return with_prover(self.source, self.bound, job, indexed=self.indexed, insist=True)
        except Unsuitable as cause:
            raise GroundingError(f"{self.output.where}: cannot rank {self.key}, as {cause}") from None

    def relevant(self) -> Relevant:
        require_tables(self.source.program, self.bound.missing, labelled=True)
        try:
            return with_prover(self.source, self.bound, self._relevant_by_sets, indexed=self.indexed)
        except Unsuitable:
            labelled = ground(self.source, self.bound, None, prover="goals").queries
        return self._run(lambda prover: self._relevant_among(prover, labelled))

    def _relevant_by_sets(self, prover: SetProver) -> Relevant:
        found = prover.valued(self.key, (False,) * self.arity, self.worlds())
        frame = found.atoms.where(found.values > 0)
        arguments = tuple(frame.columns[k] for k in range(self.arity))
        atoms = replace(self.worlds().take(frame.columns[ORIGIN]), arguments=arguments)
        if prover.terms.splits and len(atoms):
            return self._grouped(prover, atoms, declared_parts(prover, self.key, atoms))
        return self._grouped(prover, atoms, np.full(len(atoms), None, object))

    def _relevant_among(self, prover: SetProver, labelled: Queries) -> Relevant:
        rows = np.flatnonzero(labelled.labels.get(self.key, ()))
        terms = [
            self._arguments(goal) for _, _, goal in prover.calls.read_goals(labelled.texts[rows].tolist())
        ]
        columns = tuple(prover.unifier.ground_codes([own[k] for own in terms]) for k in range(self.arity))
        names = self.bound.examples
        worlds = np.array(list(map(names.index, labelled.examples[rows])), np.int64) if names else None
        return self._grouped(prover, Goals(len(rows), worlds, columns), labelled.parts[rows])

    def _grouped(self, prover: SetProver, atoms: Goals, parts: Array) -> Relevant:
        items = atoms.arguments[self.ranking.argument]
        queries = replace(atoms, arguments=self._without_item(atoms.arguments))
        firsts, numbers = _in_standard_order(prover, queries)
        order = distinct([numbers, prover.calls.ranks(items)], len(atoms))[0]
        offsets = offsets_of(np.bincount(numbers, minlength=len(firsts)))
        parts = parts[order]
        if self.ranking.filtered:
            return Relevant(
                queries.take(order), np.arange(len(order) + 1), items[order], parts, numbers[order]
            )
        if len(parted := np.flatnonzero(starts_of_runs(parts) & ~starts_of_runs(numbers[order]))):
            pair = np.array([parted[0] - 1, parted[0]])
            one, other = prover.calls.texts(*as_terms(self.key, atoms.take(order[pair])))
            raise DataError(
                f"{self.output.where}: the splits put {one} in {parts[pair[0]]} and {other} in"
                f" {parts[pair[1]]}. They answer one query, so they need one part, or the option filtered"
            )
        return Relevant(
            queries.take(firsts), offsets, items[order], parts[offsets[:-1]], np.arange(len(firsts))
        )

    def candidates_in_pieces(self, queries: Goals) -> Iterator[tuple[Array, Candidates]]:
        """Runs of the queries' positions, each with its candidates. A run lists about a million."""
        start, count = 0, len(queries) if self.offers_all else _FIRST_QUERIES
        while start < len(queries):
            rows = np.arange(start, min(start + count, len(queries)))
            found = self._candidates(queries.take(rows))
            yield rows, found
            start += count
            count = max(1, min(16 * count, count * _CANDIDATES_A_PIECE // max(len(found.items), 1)))

    def _candidates(self, queries: Goals) -> Candidates:
        given, kinds = (replace(queries, arguments=()) if self.offers_all else queries).distinct()
        position = 0 if self.offers_all else self.ranking.argument
        mode = tuple(k != position for k in range(len(given.arguments) + 1))

        def job(prover: SetProver) -> Candidates:
            found = self._offered(prover, mode, given)
            owners, items = found.columns[ORIGIN], found.columns[position]
            order = distinct([owners, prover.calls.ranks(items)], len(found))[0]
            sizes = np.bincount(owners[order], minlength=len(given))
            return Candidates(offsets_of(sizes)[:-1], sizes, items[order]).take(kinds)

        return self._run(job)

    def _offered(self, prover: SetProver, mode: Mode, given: Goals) -> Frame:
        """The answers of the candidates' predicate: ORIGIN, and the open arguments under their positions."""
        key, others = self.ranking.candidates, [k for k, is_given in enumerate(mode) if not is_given]
        with suppress(Unsuitable):
            answers = prover.runner.answers(self.source.bodies.goal(key, mode), mode, given)
            return Frame.joined([frame for frame, _ in answers], [ORIGIN, *others])
        bound = (k for k, is_given in enumerate(mode) if is_given)
        frame = Frame(len(given), given.frame().columns | dict(zip(bound, given.arguments, strict=True)))
        matches, columns = prover.calls.answers(atom_term(key), list(map(Variable, others)), frame)
        found = list(zip(map(Variable, others), columns, strict=True))
        pieces = prover.runner.extended(frame, matches, found, frozenset([ORIGIN, *others]))
        return Frame.joined(pieces, [ORIGIN, *others])

    def is_open(self, goals: Sequence[str]) -> list[bool]:
        """For each goal, whether it is of the ranking and leaves the item open."""
        try:
            read = self._run(lambda prover: prover.calls.read_goals(goals))
        except GroundingError:  # for the goal's own error, in the usual words
            ground(self.source, self.bound, goals, prover="goals")
            raise
        return [
            key == self.key and isinstance(self._arguments(goal)[self.ranking.argument], Variable)
            for key, _, goal in read
        ]

    def queries_of(self, goals: Sequence[str], world: int | None) -> Goals:
        """Goal by goal, and world by world. The candidates' predicate binds any other open arguments."""
        for goal, is_open in zip(goals, self.is_open(goals), strict=True):
            if not is_open:
                raise GroundingError(
                    f"cannot rank {goal}: ask for {self.key}, with a variable as argument"
                    f" {self.ranking.argument + 1}"
                )

        def job(prover: SetProver) -> Goals:
            read = prover.calls.read_goals(goals)
            return Goals.joined([self._queries(prover, text, goal, world) for _, text, goal in read])

        return self._run(job)

    def _queries(self, prover: SetProver, text: str, goal: Term, world: int | None) -> Goals:
        arguments, worlds = self._arguments(goal), self.worlds(world)
        mode = tuple(not any(variables_in(each)) for each in arguments)
        known = [each for each, is_given in zip(arguments, mode, strict=True) if is_given]
        given = prover.unifier.goals(known, worlds.frame())
        if sum(mode) == self.arity - 1:
            return given
        others = [each for each, is_given in zip(arguments, mode, strict=True) if not is_given]
        if self.offers_all or len({each for each in others if isinstance(each, Variable)}) < len(others):
            raise GroundingError(f"cannot rank {text}: give every argument but the ranked one")
        found = self._offered(prover, mode, given)
        own = given.take(found.columns[ORIGIN])
        bound = iter(own.arguments)
        columns = [next(bound) if is_given else found.columns[k] for k, is_given in enumerate(mode)]
        queries = replace(own, arguments=self._without_item(columns))
        return queries.take(_in_standard_order(prover, queries)[0])

    @staticmethod
    def _arguments(goal: Term) -> tuple[Term, ...]:
        assert isinstance(goal, Compound)
        return goal.arguments

    def prove(self, atoms: Goals, texts: Array, key: str | None = None) -> Grounded:
        """The result's queries are these atoms, under the given texts or else the ranking's own."""
        key, nothing = key or self.key, np.full(len(atoms), None, object)

        def asked(proved: Array) -> Queries:
            predicates, reasons = np.zeros(len(atoms), np.int64), np.full(len(atoms), "", object)
            return Queries(texts, self.examples(atoms), (key,), predicates, proved, nothing, reasons, {})

        def job(prover: SetProver) -> Grounded:
            return grounded_by(prover, asked(prover.cells(key, atoms)))

        with suppress(Unsuitable):
            return with_prover(self.source, self.bound, job, indexed=self.indexed)
        groups = [(None, np.arange(len(atoms)))] if atoms.worlds is None else list(groups_of(atoms.worlds))
        each = [
            ground(
                self.source, self.bound, self.atom_texts(atoms.take(rows), key), world=world, prover="goals"
            )
            for world, rows in groups
        ]
        forest, proved = union(self.source.program, [g.forest for g in each], [g.queries.atoms for g in each])
        places = np.argsort(np.concatenate([rows for _, rows in groups]))
        return Grounded(forest, asked(proved[places]), each[0].report)


def _in_standard_order(prover: SetProver, queries: Goals) -> tuple[Array, Array]:
    """A row of each distinct query, world by world; and each row's place among them."""
    ranked = replace(queries, arguments=tuple(map(prover.calls.ranks, queries.arguments)))
    return distinct(ranked.columns, len(queries))


def asks_for_items(source: Source, bound: BoundData, goal: str) -> bool:
    """Whether the goal is of a ranking, and leaves its item open."""
    return source.program.ranked is not None and RankingProver(source, bound).is_open([goal])[0]
