"""Link-prediction sets, whose files hold one `relation(a,b).` a line, with names that lack their quotes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pyneuro.data import Data, triples
from pyneuro.files import AnyPath
from pyneuro.outputs import FACTS
from pyneuro.prolog_text import atom

Triple = tuple[str, str, str]  # relation, subject, object


@dataclass(frozen=True, slots=True)
class Triples:
    train: Sequence[Triple]
    valid: Sequence[Triple]
    test: Sequence[Triple]
    candidates: Sequence[str] = ()  # the objects that a held-out fact competes with, if not all constants

    def text(self) -> str:
        """The training facts, as a data file."""
        return "".join(f"{atom(name)}({atom(a)}, {atom(b)}).\n" for name, a, b in self.train)

    def facts(self) -> Data:
        return Data.from_text(self.text(), "the training facts")

    def write(self, path: AnyPath, *, force: bool = False) -> None:
        FACTS.write(path, self.text().encode(), force=force)


def _read(path: Path) -> list[Triple]:
    return list(dict.fromkeys((relation, head, tail) for head, relation, tail in triples.read_triples(path)))


def read_triples(paths: Sequence[Path]) -> Triples:
    """From the files of training, validation and test facts."""
    train, valid, test = map(_read, paths)
    return Triples(train, valid, test)


def read_countries(paths: Sequence[Path]) -> Triples:
    """From a task's facts, all the facts, the regions, the test countries and, for S2 and S3, S1's facts."""
    train, whole = _read(paths[0]), _read(paths[1])
    regions, tested = (path.read_text(encoding="utf-8").split() for path in paths[2:4])
    # The published dev.txt names countries whose region is still in the training facts, so it is not used.
    in_s1 = set(_read(paths[4]) if paths[4:] else train)
    hidden = [fact for fact in whole if fact not in in_s1 and fact[2] in regions]
    valid = [fact for fact in hidden if fact[1] not in tested]
    return Triples(train, valid, [fact for fact in hidden if fact[1] in tested], regions)
