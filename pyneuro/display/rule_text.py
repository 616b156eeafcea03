"""A rule as Prolog prints it, in pieces that a display can space and colour."""

import re
from collections.abc import Iterator

_PIECE = re.compile(
    r"""(?P<name>'(?:[^'\\]|\\[0-7]+\\|\\x[0-9a-fA-F]+\\|\\.)*'|"(?:[^"\\]|\\[0-7]+\\|\\x[0-9a-fA-F]+\\|\\.)*")
      | (?P<variable>[A-Z_]\w*)
      | (?P<word>\w+)
      | (?P<neck>\ ?<=\ ?)
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)


def pieces(rule: str) -> Iterator[tuple[str, str]]:
    """Each piece with its kind: `variable`, `neck`, or nothing."""
    in_head = True
    for match in _PIECE.finditer(rule):
        if match.lastgroup == "neck" and in_head:
            in_head = False
            yield "neck", " <= "
        else:
            yield "variable" if match.lastgroup == "variable" else "", match[0]


def spaced(rule: str) -> str:
    return "".join(piece for _, piece in pieces(rule))
