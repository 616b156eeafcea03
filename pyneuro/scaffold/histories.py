"""The sets of earlier rows that a prediction could look at, such as this household's purchases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from pyneuro.scaffold.features import Features
from pyneuro.scaffold.paths import Clocks, Path, Place, end_of, paths_from
from pyneuro.scaffold.survey import Key, Table

LONGEST_PATH = 2  # keys, on each side of a link
MOST_HISTORIES = 80  # the nearest are tried


@dataclass(frozen=True, slots=True)
class Link:
    """An earlier row counts if its cells at `theirs` equal the predicted row's cells at `ours`."""

    ours: Place
    theirs: Place
    keys: tuple[Path, Path] = (), ()  # up to the row that both name; none if they only share a category

    @property
    def length(self) -> int:
        return sum(map(len, self.keys)) or 2 + 2 * len(self.ours.path)


@dataclass(frozen=True, slots=True, eq=False)
class History:
    table: Table
    links: tuple[Link, ...]  # none: all the table's earlier rows
    lookup: Path = ()  # it describes the rows that this leads to, such as the products that were bought
    of_labels: bool = False

    @property
    def described(self) -> Table:
        return end_of(self.table, self.lookup)

    @property
    def length(self) -> int:
        return max((link.length for link in self.links), default=2) + len(self.lookup)

    @property
    def hops(self) -> list[tuple[Key, bool]]:
        """Each key on the way from the predicted row, and whether it is followed up."""
        found: list[tuple[Key, bool]] = []
        for ours, theirs in (link.keys for link in self.links):
            found += [*((key, True) for key in ours), *((key, False) for key in reversed(theirs))]
        return found + [(key, True) for key in self.lookup]

    @property
    def tables(self) -> list[Table]:
        """Those that it reads."""
        paths = [self.lookup, *(place.path for link in self.links for place in (link.ours, link.theirs))]
        return [self.table, *(key.parent for path in paths for key in path)]


def find_histories(
    root: Table, clocks: Clocks, features: Mapping[Table, Features], layers: int, *, with_labels: bool
) -> list[History]:
    """Those within `layers` keys of the predicted row, the nearest first."""
    found = list(_of_labels(root, features)) if with_labels else []
    for table in clocks:
        # The rows of a bare table of predictions say only that somebody asked.
        if table.is_stored and (table is not root or features[root] or len(root.keys) > 1):
            found += _of_table(root, table, features)
    return sorted((each for each in found if each.length <= layers), key=_distance)[:MOST_HISTORIES]


def _distance(history: History) -> tuple[int, bool, int]:
    return history.length, not history.of_labels, len(history.links)


def _of_table(root: Table, table: Table, features: Mapping[Table, Features]) -> Iterator[History]:
    links = list(_links(root, table))
    yield from (History(table, pair) for pair in _pairs(links))
    yield from [History(table, ())] * bool(links)  # how things stand for everyone
    for link in links:
        yield History(table, (link,))
        for key in table.keys:
            if key is not link.keys[1][0] and features[key.parent]:
                yield History(table, (link,), (key,))


def _of_labels(root: Table, features: Mapping[Table, Features]) -> Iterator[History]:
    links = list(_links(root, root))
    places = (
        Place(path, (column.name,))
        for path in paths_from(root, 1)
        for column in features[end_of(root, path)].categories
    )
    alone = [*links, *(Link(place, place) for place in places)]
    for own in ((), *((link,) for link in alone), *_pairs(links)):
        yield replace(History(root, own), of_labels=True)


def _links(root: Table, table: Table) -> Iterator[Link]:
    for ours in paths_from(root, LONGEST_PATH):
        for theirs in paths_from(table, LONGEST_PATH):
            if not theirs or theirs[-1].parent is not end_of(root, ours):
                continue
            references = theirs[-1].references
            is_named = bool(ours) and ours[-1].references == references
            place = Place.before_end(ours) if is_named else Place(ours, references)
            yield Link(place, Place.before_end(theirs), (ours, theirs))


def _pairs(links: Sequence[Link]) -> Iterator[tuple[Link, Link]]:
    """Of the predicted row's own keys, as a household and a product are."""
    direct = [link for link in links if len(link.keys[0]) == 1]
    for first, second in combinations(direct, 2):
        (our_first, their_first), (our_second, their_second) = first.keys, second.keys
        shorter = min(len(their_first), len(their_second))
        are_apart = our_first != our_second and their_first[:shorter] != their_second[:shorter]
        # Within one table, a flight's origin is compared with the origins of others, not their destinations.
        is_one_table = our_first[0].child is their_first[0].child
        if are_apart and (not is_one_table or (our_first == their_first and our_second == their_second)):
            yield first, second
