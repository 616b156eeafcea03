"""Which columns can be shuffled, and in which way, so that no row moves in time and no label changes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import atom_codes
from pyneuro.explain.importance.uses import Position, Uses, naming_arguments
from pyneuro.explain.stored import VALUE, Stored
from pyneuro.language.source import Source

_NEARLY_ALL = 0.9
_MOST_VALUES = 100  # of one input; more, such as an image's pixels, are shuffled as one


@dataclass(frozen=True, slots=True, eq=False)
class Domain:
    """The distinct cells of all the columns that a key is joined with."""

    cells: Array
    worlds: Array


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    """One column of a table, in each input that reads it."""

    table: str
    column: str
    role: str  # value, key or earlier labels; for a slot, "as" and its variable
    shuffled: tuple[Position, ...]  # where its cells change rows
    renamed: tuple[Position, ...] = ()  # where all the rows of one key go to another
    domain: Domain | None = None
    slots: tuple[tuple[int, int], ...] = ()  # of rules, whose groundings exchange what they hold


class Targets:
    def __init__(self, source: Source, uses: Uses, inputs: Mapping[str, Stored]) -> None:
        self._program, self._uses = source.program, uses
        self._inputs = {key: own for key, own in inputs.items() if key in uses.reached}
        self._distinct = cache(self._distinct_rows)
        self._labels = {self._name(inputs[k], n - 1) for k, n in self._program.label_columns if k in inputs}
        naming = [
            {argument: self._name(inputs[key], k) for argument, (key, k) in own.items()}
            for own in naming_arguments(source)
            if all(key in inputs for key, _ in own.values())
        ]
        self._naming = [set(own.values()) for own in naming]
        self._named_by = {argument: name for own in naming for argument, name in own.items()}
        self._times = self._find_times()

    def found(self) -> tuple[list[Target], list[str]]:
        """Also the columns that stay as they are because they are times, or lead to one."""
        by_column: dict[tuple[str, str], list[Position]] = defaultdict(list)
        times: dict[str, None] = {}
        for key, stored in self._inputs.items():
            for k in range(len(stored.columns)):
                if (key, k) in self._times:
                    times[".".join(self._name(stored, k)) if stored.is_table else f"{key} {k + 1}"] = None
                elif self._can_move(stored, k):
                    by_column[self._name(stored, k)].append((key, k))
        return [*(self._target(*name, own) for name, own in by_column.items()), *self._of_slots()], list(
            times
        )

    def _of_slots(self) -> list[Target]:
        """Times and the output's arguments stay. What a rule makes of them alone can still be shuffled."""
        found: dict[tuple[str, str, str], list[tuple[int, int]]] = defaultdict(list)
        for slot, variables, origins in self._uses.slot_origins():
            stored = [each for each in origins if each[0] in self._inputs]
            arguments = [each for each in origins if each[0] in self._program.outputs]
            if stored and self._times.issuperset(stored):
                found[*self._name(self._inputs[stored[0][0]], stored[0][1]), f"as {variables}"].append(slot)
            elif arguments and {*stored} <= {*self._uses.joined_with(arguments[0])}:
                found[*self._argument_name(arguments[0], stored), f"as {variables}"].append(slot)
        return [Target(*name, shuffled=(), slots=tuple(slots)) for name, slots in found.items()]

    def _argument_name(self, argument: Position, joined: list[Position]) -> tuple[str, str]:
        """The table and column of an output's argument."""
        if parent := next(filter(self._is_parent, joined), None):
            return self._name(self._inputs[parent[0]], parent[1])
        key, k = argument
        columns = self._program.outputs[key].rows.columns
        own = (key.rpartition("/")[0], columns[k].name) if columns else (key, f"argument {k + 1}")
        return self._named_by.get(argument, own)

    def _target(self, table: str, column: str, positions: list[Position]) -> Target:
        keys = [each for each in positions if self._is_joined(each)]
        if not keys:
            role = "earlier labels" if (table, column) in self._labels else "value"
            is_also_time = any(self._name(self._inputs[key], k) == (table, column) for key, k in self._times)
            return Target(table, column, "as a value" if is_also_time else role, tuple(positions))
        renamed = tuple(each for each in keys if self._is_renamed(each))
        shuffled = tuple(each for each in positions if each not in renamed)
        if shuffled and any(name[0] == table for own in self._naming for name in own):
            renamed = ()  # each predicted row now has another's key, and so its history
        return Target(table, column, "key", shuffled, renamed, self._domain(renamed) if renamed else None)

    @staticmethod
    def _name(stored: Stored, k: int) -> tuple[str, str]:
        is_wide = k >= stored.arity and len(stored.columns) - stored.arity > _MOST_VALUES
        return stored.table, VALUE if is_wide else stored.columns[k].name

    def _can_move(self, stored: Stored, k: int) -> bool:
        if k >= stored.arity:
            return stored.key in self._uses.valued
        if (stored.key, k) not in self._uses.read or self._names_the_label(stored, k):
            return False
        return not (self._is_joined((stored.key, k)) and self._is_parent((stored.key, k)))

    def _names_the_label(self, stored: Stored, k: int) -> bool:
        """Whether the predicted row is looked up by it."""
        lookups = ({self._name(stored, each) for each in given} for given in self._uses.given[stored.key])
        return any(self._name(stored, k) in own and own <= given for given in lookups for own in self._naming)

    def _partners(self, position: Position) -> list[Position]:
        return [each for each in self._uses.joined_with(position) if each[0] in self._inputs]

    def _is_joined(self, position: Position) -> bool:
        """Whether it is matched with another column or an output's argument, or ties a table's inputs."""
        if position[1] >= self._inputs[position[0]].arity:
            return False
        has_output = any(key in self._program.outputs for key, _ in self._uses.joined_with(position))
        partners = self._partners(position)
        is_looked_up = any(k in given for key, k in partners for given in self._uses.given[key])
        return has_output or is_looked_up

    def _is_renamed(self, position: Position) -> bool:
        """Shuffled cells would leave each parent as many rows as it had, those of its future included."""
        return position not in self._uses.giving or len(self._inputs[position[0]].columns) == 1

    def _is_parent(self, position: Position) -> bool:
        """Whether it names its table's rows, and has nearly all the cells that are joined with it."""
        table, column = self._name(self._inputs[position[0]], position[1])
        partners = self._partners(position)
        own = [each for each in partners if self._name(self._inputs[each[0]], each[1]) == (table, column)]
        widest = max(own, key=lambda each: len(self._distinct(each)))
        stored, count = self._inputs[widest[0]], len(self._distinct(widest))
        is_unique = count == len(stored.firsts)
        others = (len(self._distinct(each)) for each in partners if each not in own)
        return is_unique and count >= _NEARLY_ALL * max(others, default=0)

    def _distinct_rows(self, position: Position) -> Array:
        stored = self._inputs[position[0]]
        return _first_rows(stored.cells[position[1]], stored.worlds)

    def _domain(self, positions: tuple[Position, ...]) -> Domain:
        partners = dict.fromkeys(each for position in positions for each in self._partners(position))
        rows = [(self._inputs[key], k, self._distinct((key, k))) for key, k in partners]
        cells = np.concatenate([stored.cells[k][own] for stored, k, own in rows])
        worlds = np.concatenate([stored.worlds[own] for stored, _, own in rows])
        first = _first_rows(cells, worlds)
        return Domain(cells[first], worlds[first])

    def _find_times(self) -> set[Position]:
        arguments = [(key, k) for key, stored in self._inputs.items() for k in range(stored.arity)]
        keys = [each for each in arguments if each in self._uses.read and self._is_joined(each)]
        times = self._uses.times().intersection(arguments)
        times.update((key, k) for key, k in keys if self._inputs[key].columns[k].type == "date")
        timed = {self._inputs[key].table for key, _ in times & self._uses.giving}
        while found := [each for each in keys if each not in times and self._gives_time(each, timed, keys)]:
            times.update(found)
            timed.update(self._inputs[key].table for key, _ in found)
        return times

    def _gives_time(self, position: Position, timed: set[str], keys: list[Position]) -> bool:
        """As `results.race_id` does, where only races have dates."""
        stored = self._inputs[position[0]]
        if stored.table in timed:
            return False
        parents = (each for each in self._partners(position) if self._inputs[each[0]].table in timed)
        if not any(map(self._is_parent, parents)):
            return False
        # Rows that can only be found from that parent take no other link with them to another time.
        entries = {
            self._name(self._inputs[key], k)
            for key, k in keys
            if self._inputs[key].table == stored.table and not self._is_parent((key, k))
        }
        return not self._is_renamed(position) or len(entries) > 1


def _first_rows(cells: Array, worlds: Array) -> Array:
    """Of each distinct cell in each world."""
    kinds = atom_codes([worlds + 1, cells], len(cells))
    first = np.empty(kinds.max(initial=-1) + 1, np.int64)
    first[kinds[::-1]] = np.arange(len(kinds))[::-1]  # of repeated assignments the last stays
    return first
