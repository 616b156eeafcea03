"""Bound data in which some columns of a table are shuffled. Every other input keeps its facts and indexes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array, offsets_of, ranges, stable_order
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import atom_codes
from pyneuro.explain.importance.coded import Coded
from pyneuro.explain.importance.targets import Domain, Target
from pyneuro.explain.stored import Stored, of_table
from pyneuro.ir.forest import Forest


@dataclass(frozen=True, slots=True, eq=False)
class _Rows:
    """An input's facts, as `Stored` has them."""

    cells: list[Array]
    worlds: Array
    rows: Array

    def take(self, facts: Array) -> "_Rows":
        return _Rows([column[facts] for column in self.cells], self.worlds[facts], self.rows[facts])


def shuffled(
    bound: BoundData,
    inputs: dict[str, Coded],
    targets: Sequence[Target],
    random: np.random.Generator,
) -> BoundData:
    """The targets are of one table. Its values move together, and each key by itself."""
    if not any(target.shuffled or target.renamed for target in targets):
        return bound
    siblings = of_table(inputs.values(), targets[0].table)
    count = max(int(each.rows[-1]) for each in siblings) + 1
    changed: dict[str, _Rows] = {}

    def current(key: str) -> _Rows:
        if key in changed:
            return changed[key]
        stored = inputs[key]
        whole, hidden = _Rows(stored.cells, stored.worlds, stored.rows), stored.facts.hidden
        return whole.take(np.setdiff1d(np.arange(len(stored.rows)), hidden)) if len(hidden) else whole

    values = [target for target in targets if target.role != "key"]
    for group in [values, *([target] for target in targets if target.role == "key")]:
        moving: dict[str, list[int]] = defaultdict(list)
        for key, k in (position for target in group for position in target.shuffled):
            moving[key].append(k)
        order = random.permutation(count if moving else 0)
        for key, positions in moving.items():
            cells = _CellShuffle(inputs[key], current(key), positions, siblings, count)
            changed[key] = cells.in_order(order, within_worlds=group is not values)
    for target in targets:
        if target.domain is not None:
            names = _new_names(target.domain, random)
            for key, k in target.renamed:
                changed[key] = _renamed(current(key), k, target.domain, names)
    facts = {key: inputs[key].facts_of(rows.cells, rows.worlds) for key, rows in changed.items()}
    return replace(bound, facts={key: own for key, own in (bound.facts | facts).items() if own})


def with_shuffled_slots(forest: Forest, targets: Sequence[Target], random: np.random.Generator) -> Forest:
    rules = list(forest.rules)
    for rule, slot in (each for target in targets for each in target.slots):
        columns = list(rules[rule].columns)
        columns[slot] = random.permutation(columns[slot])
        rules[rule] = replace(rules[rule], columns=tuple(columns))
    return replace(forest, rules=tuple(rules))


class _CellShuffle:
    """Each row takes the moving cells of another. An empty cell, which gives no fact, moves like any other.

    So a row may gain a fact. Its other cells then come from the other inputs of its table.
    """

    def __init__(
        self, stored: Stored, own: _Rows, moving: Sequence[int], siblings: Sequence[Stored], count: int
    ) -> None:
        self._own, self._moving = own, moving
        self._sizes = np.bincount(own.rows, minlength=count)
        self._has_cells = np.ones(count, bool)  # all those that stay
        self._staying: dict[int, Array] = {}  # by row of the table
        self._worlds = np.full(count, own.worlds[0])
        for each in siblings:
            self._worlds[each.rows] = each.worlds
        for k, column in enumerate(stored.columns):
            if k not in moving:
                places = [(each, each.position(column)) for each in siblings if each is not stored]
                found = [
                    (each.rows, each.cells[at])
                    for each, at in places
                    if at is not None and (at < each.arity) == (k < stored.arity)
                ]
                self._stay(k, [*(() if self._sizes.all() else found), (own.rows, own.cells[k])])
        if not self._staying:
            self._has_cells = self._sizes > 0

    def _stay(self, k: int, sources: Sequence[tuple[Array, Array]]) -> None:
        cells = np.concatenate([own for _, own in sources])
        places = np.full(len(self._sizes), -1)
        places[np.concatenate([rows for rows, _ in sources])] = np.arange(len(cells))
        self._has_cells &= places >= 0
        self._staying[k] = cells[places]

    def in_order(self, order: Array, *, within_worlds: bool) -> _Rows:
        """`order` is a random order of the table's rows, which all its inputs share."""
        own, takers, givers = self._own, self._has_cells.nonzero()[0], order[self._has_cells[order]]
        if within_worlds and self._worlds.max() > self._worlds.min():
            givers[stable_order(self._worlds[takers] + 1)] = givers[stable_order(self._worlds[givers] + 1)]
        facts = ranges(offsets_of(self._sizes)[givers], self._sizes[givers])[0]
        rows = takers.repeat(self._sizes[givers])
        same_rows = np.array_equal(rows, own.rows)
        cells = [
            column[facts] if k in self._moving else column if same_rows else self._staying[k][rows]
            for k, column in enumerate(own.cells)
        ]
        return _Rows(cells, self._worlds[rows], rows)


def _new_names(domain: Domain, random: np.random.Generator) -> Array:
    """For each cell of the domain, another of its world."""
    order, names = random.permutation(len(domain.cells)), np.empty_like(domain.cells)
    names[stable_order(domain.worlds + 1)] = domain.cells[order[stable_order(domain.worlds[order] + 1)]]
    return names


def _renamed(own: _Rows, k: int, domain: Domain, names: Array) -> _Rows:
    worlds, cells = np.concatenate([domain.worlds, own.worlds]), np.concatenate([domain.cells, own.cells[k]])
    kinds = atom_codes([worlds + 1, cells], len(cells))
    places = np.argsort(kinds[: len(names)])[kinds[len(names) :]]
    return replace(own, cells=[*own.cells[:k], names[places], *own.cells[k + 1 :]])
