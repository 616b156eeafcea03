"""The columns of tables that stand behind the arguments of a model's predicates."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pyneuro.bridge import engine
from pyneuro.ir.program import Column, Program, TableSource

Argument = tuple[str, int]  # a predicate's key, and a position from 0


class TableColumn(NamedTuple):
    source: TableSource | None  # None where an output declares the column
    column: Column


class Links:
    """Two arguments are linked if a clause gives them one variable, or compares them."""

    def __init__(self, module: str) -> None:
        engine.consult("language/links")
        found = engine.in_thread(lambda: engine.call("pyneuro_links:argument_links(M, Links)", M=module))
        self._neighbours: dict[Argument, list[Argument]] = defaultdict(list)
        for link in found["Links"]:
            arguments = [(key, position) for key, position in link]
            for argument in arguments:
                self._neighbours[argument] += arguments

    def nearest_first(self, argument: Argument) -> list[Argument]:
        """The argument itself, and all that are linked with it in any number of steps."""
        found, seen = [argument], {argument}
        for each in found:
            new = [other for other in dict.fromkeys(self._neighbours.get(each, ())) if other not in seen]
            seen.update(new)
            found += new
        return found


def columns_behind(
    program: Program, sources: Mapping[str, TableSource], links: Links, argument: Argument
) -> list[TableColumn]:
    """The nearest first. `sources` has those that the data has settled, and may lack any."""
    found = []
    for key, position in links.nearest_first(argument):
        if source := sources.get(key) or program.sources.get(key):
            found.append(TableColumn(source, source.columns[position]))
        elif key in program.outputs and (declared := program.outputs[key].rows.columns):
            found.append(TableColumn(None, declared[position]))
    return found
