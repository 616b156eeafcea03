"""Facts from Prolog text, which prolog/pyneuro/language/facts.pl reads."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data.relation import COMMON, Reading, Relation, column_of, objects
from pyneuro.errors import DataError


def read_facts(file: str, text: str) -> Reading:
    engine.consult("language/facts")
    return engine.in_thread(lambda: collect(file, _chunks(file, text)))


def file_and_text(file: str, text: str) -> dict[str, str]:
    """The inputs File and Text of a goal. Janus takes only Unicode, and a path may hold any bytes."""
    name = engine.system_text(file)
    try:
        text.encode()
    except UnicodeEncodeError as cause:
        line = text.count("\n", 0, cause.start) + 1
        raise DataError(f"{name}:{line}: this is not Unicode text: it has a lone surrogate") from None
    return {"File": name, "Text": text}


def written(cells: list[Any]) -> list[str]:
    """Atoms and numbers as `writeq` prints them."""
    return engine.call("maplist(pyneuro_errors:term_text, Cells, Texts)", Cells=cells)["Texts"]


def _chunks(file: str, text: str) -> Iterator[Any]:
    engine.call("pyneuro_facts:open_facts(File, Text)", **file_and_text(file, text))
    more = True
    while more:
        answer = engine.call("pyneuro_facts:next_facts(Relations, More)")
        more = answer["More"]
        yield answer["Relations"]


def collect(file: str, chunks: Iterable[Any]) -> Reading:
    """Each chunk is what `relations/2` makes."""
    examples: dict[str, int] = {}
    relations = []
    for started, groups in chunks:
        for name in started:
            examples.setdefault(name, len(examples))
        for name, _, rows in groups:
            lines, names, values, *cells = zip(*rows, strict=True)
            worlds = np.array([examples.setdefault(n, len(examples)) if n else COMMON for n in names])
            given = objects(values) if values.count(None) < len(values) else None
            columns = tuple(map(column_of, cells))
            relations.append(Relation(name, columns, worlds, given, file, np.array(lines), origin="text"))
    return Reading(relations, list(examples))
