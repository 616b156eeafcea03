"""Goals that start at a table's row and go up its keys. Each table is one input, of just the columns used."""

from collections.abc import Mapping, Sequence
from functools import reduce

from pyneuro.prolog_text import term
from pyneuro.scaffold.inputs import Inputs, Taken
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.paths import Clocks, Path, Place, end_of, may_be_later
from pyneuro.scaffold.survey import Table


class Join:
    def __init__(self, start: Table, names: Names, clocks: Clocks, given: Mapping[str, str] = {}) -> None:
        """`given` are the variables of some of the first row's columns."""
        self._start, self._names, self._clocks = start, names, clocks
        self._rows: dict[Path, dict[Taken, str]] = {(): {Taken(name): each for name, each in given.items()}}
        self._times: dict[Path, str] = {}
        self._computed: list[str] = []

    def variable(self, path: Path, column: Taken, wanted: str | None = None) -> str:
        """Of a cell of the row that the path leads to. It is `wanted`, unless the cell has one already."""
        if path not in self._rows:
            key = path[-1]
            pointers = [self.variable(path[:-1], Taken(name)) for name in key.columns]
            self._rows[path] = dict(zip(map(Taken, key.references), pointers, strict=True))
        row = self._rows[path]
        if column not in row:
            is_only_key = end_of(self._start, path).naming_columns == (column.name,)
            row[column] = wanted or self._names.variable(
                end_of(self._start, path).name if is_only_key else column.name
            )
        return row[column]

    def name_row(self, path: Path, given: Mapping[str, str]) -> None:
        """Make these the variables of the row at the path's end, before any other is asked for."""
        key = path[-1]
        for ours, theirs in zip(key.columns, key.references, strict=True):
            self.variable(path[:-1], Taken(ours), given.get(theirs))
        for name, variable in given.items():
            self.variable(path, Taken(name), variable)

    def variables(self, place: Place) -> list[str]:
        return [self.variable(place.path, Taken(name)) for name in place.columns]

    def identity(self, path: Path) -> list[str]:
        return self.variables(Place(path, end_of(self._start, path).naming_columns))

    def time(self, path: Path = (), wanted: str | None = None) -> str:
        if path not in self._times:
            table = end_of(self._start, path)
            clock, wanted = self._clocks[table], wanted or self._names.variable(f"{table.name} time")
            if clock.column is not None:
                self._times[path] = self.variable(path, Taken(clock.column.name), wanted)
            elif len(clock.sources) == 1:
                self._times[path] = self.time((*path, *clock.sources), wanted)
            else:
                times = [self.time((*path, key)) for key in clock.sources]
                self._computed.append(f"{wanted} is {reduce(lambda a, b: term('max', a, b), times)}")
                self._times[path] = wanted
        return self._times[path]

    def tests(self, comparison: str) -> list[str]:
        """That each row on the way is early enough. `comparison` is what follows its time, as in `< Now`."""
        later = [path for path in self._rows if path and may_be_later(path[-1], self._clocks)]
        return [f"{self.time(path)} {comparison}" for path in later]

    def goals(self, inputs: Inputs, first: Path = (), *, of_labels: bool = False) -> list[str]:
        """From the row at `first` down, and then up to the others."""
        down: Sequence[Path] = [first[:length] for length in range(len(first), -1, -1)]
        goals = []
        for path in dict.fromkeys([*down, *sorted(self._rows, key=len)]):
            table, row = end_of(self._start, path), self._rows[path]
            columns = list(dict.fromkeys([*map(Taken, table.naming_columns), *row]))
            only_names = bool(path) and len(columns) == len(path[-1].references) == len(table.naming_columns)
            if table.is_stored and not only_names:
                name = inputs.named(table, columns, of_labels=of_labels and not path)
                goals.append(term(name, *(row.get(each, "_") for each in columns)))
        return goals + self._computed
