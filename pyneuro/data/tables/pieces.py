"""The pieces of a cell of text: its words, or the items of a list such as `Action|Comedy`.

Databases disagree on what a letter is and on its lower case, so both are fixed here, in a table of
characters that the exported SQL carries too.
"""

import string
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from pyneuro.arrays import Array, offsets_of
from pyneuro.ir.program import WORDS

TRIMMED = " \"'[]{}"  # from both ends of an item, so that ["a", "b"] and {a,b} are lists too

_MARKS = "\u00a0¡«·»¿\u2009\u202f‐‑–—‘’‚“”„•…‹›\u3000、。「」！（），：；？"  # noqa: RUF001
_BREAKS = string.punctuation + string.whitespace + _MARKS
# Latin with its accents, Greek and Cyrillic.
_CASED = chain(
    range(0x41, 0x5B), range(0xC0, 0x17F), range(0x218, 0x21C), range(0x386, 0x3AC), range(0x400, 0x430)
)
# What each character becomes, before the text is cut at its spaces.
FOLDING = {each: each.lower()[0] for each in map(chr, _CASED) if each.lower() != each}
FOLDING |= dict.fromkeys(_BREAKS.replace(" ", ""), " ")
_TABLE = str.maketrans(FOLDING)


def pieces_of(text: str, separator: str) -> list[str]:
    """Each once, and none empty. The separator is a character, or WORDS."""
    if separator == WORDS:
        pieces = text.translate(_TABLE).split(" ")
    else:
        pieces = [item.strip(TRIMMED) for item in text.split(separator)]
    return list(dict.fromkeys(filter(None, pieces)))


def cut(texts: Sequence[str], separator: str) -> tuple[list[str], Array, Array]:
    """The distinct pieces; all the texts' pieces as positions among those; where each text's begin."""
    known = {text: pieces_of(text, separator) for text in dict.fromkeys(texts)}
    own = list(map(known.__getitem__, texts))
    positions = dict(zip(dict.fromkeys(chain.from_iterable(known.values())), count()))
    codes = np.fromiter(map(positions.__getitem__, chain.from_iterable(own)), np.int64)
    return list(positions), codes, offsets_of(np.fromiter(map(len, own), np.int64))
