"""A rule as Prolog prints it, in pieces that a display can space and colour."""

import re
from collections.abc import Iterator

_ESCAPE = r"\\[0-7]+\\ | \\x[0-9a-fA-F]+\\ | \\."
_PIECE = re.compile(
    rf"""'(?: [^'\\] | {_ESCAPE} )*' | "(?: [^"\\] | {_ESCAPE} )*"
      | \d+\.\d+e[-+]\d+
      | (?P<variable> [A-Z_]\w* )
      | (?P<infix> (?<=[\w)\]']) [-+*/] (?![-+*/\\^<>=~:.?@#&$]) \ ? | (?<=[)\]]) \w+ \ ? )
      | \w+
      | (?P<neck> \ ?<=\ ? )
      | .""",
    re.VERBOSE | re.DOTALL,
)


def pieces(rule: str) -> Iterator[tuple[str, str]]:
    """Each piece with its kind: `variable`, `neck`, or nothing. There may be a rule on each line."""
    in_head = True
    for match in _PIECE.finditer(rule):
        if match.lastgroup == "neck" and in_head:
            in_head = False
            yield "neck", " <= "
        elif match.lastgroup == "infix":
            yield "", f" {match[0].rstrip()} "
        else:
            in_head = in_head or match[0] == "\n"
            yield "variable" if match.lastgroup == "variable" else "", match[0]


def spaced(rule: str) -> str:
    return "".join(piece for _, piece in pieces(rule))


def packed(rule: str) -> str:
    """With no space between arguments, so that a line breaks between goals."""
    kept, depth = [""], 0
    for _, piece in pieces(rule):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if not (depth and piece == " " and kept[-1] == ","):
            kept.append(piece)
    return "".join(kept)
