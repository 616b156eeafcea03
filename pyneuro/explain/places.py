"""Short names for the files that a proof cites."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

_NEXT_PLACE = re.compile(r"(?<=\d), ")
_IN_FOLDER = re.compile(r"(?P<folder>.*/)?(?P<file>[^/]+?)(?P<line>:\d+|, row \d+)")


def short_places(places: Iterable[str]) -> dict[str, str]:
    """Each file:line without its folder, unless two of the files have one name. A place may list several."""
    listed = {place: _NEXT_PLACE.split(place) for place in places}
    matches = {one: _IN_FOLDER.fullmatch(one) for several in listed.values() for one in several}
    folders = defaultdict(set)
    for match in filter(None, matches.values()):
        folders[match["file"]].add(match["folder"])
    short = {
        one: f"{match['file']}{match['line']}" if match and len(folders[match["file"]]) == 1 else one
        for one, match in matches.items()
    }
    return {place: ", ".join(short[one] for one in several) for place, several in listed.items()}


def whole_once(places: Iterable[str]) -> Callable[[str], str]:
    """For text, which cannot be pointed at: a file has its folder the first time that it is written."""
    short = short_places(one for place in places for one in _NEXT_PLACE.split(place))
    named = set()

    def written(one: str) -> str:
        file = one.rpartition(":")[0]
        known = file in named
        named.add(file)
        return short.get(one, one) if known else one

    return lambda place: ", ".join(map(written, _NEXT_PLACE.split(place)))
