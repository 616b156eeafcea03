"""Prolog as text, for the files that we write: quoting, and the layout of clauses and comments."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

WIDTH = 110
INDENT = "    "
# A bare atom with one of these names would be read as an operator.
OPERATORS = frozenset(
    "as discontiguous div divmod dynamic for initialization is meta_predicate mod module_transparent "  # noqa: SIM905
    "multifile public rdiv rem table tdiv thread_initialization thread_local tnot volatile xor".split()
)
_VARIABLE_OR_QUOTED = re.compile(r"\b[A-Z]\w*|'(?:\\x[0-9a-f]+\\|\\.|[^'\\])*'")


def atom(name: str) -> str:
    """Quoted where Prolog needs it. The result is one line, so it is safe in a comment too."""
    if re.fullmatch(r"[a-z][a-zA-Z0-9_]*", name) and name not in OPERATORS:
        return name
    escaped = "".join(f"\\{c}" if c in "\\'" else c if c.isprintable() else f"\\x{ord(c):x}\\" for c in name)
    return f"('{escaped}')" if name in OPERATORS else f"'{escaped}'"


def constant(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(cell))  # Prolog wants a fraction before the exponent
    return str(cell) if isinstance(cell, int) else atom(str(cell))


def term(name: str, *arguments: object) -> str:
    return f"{name}({', '.join(map(str, arguments))})" if arguments else name


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def comment(text: str, indent: str = "") -> list[str]:
    first, rest = f"% {indent}", f"% {indent}{indent}"
    return textwrap.wrap(text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def clause(head: str, neck: str, *groups: Sequence[str]) -> list[str]:
    """On one line if it fits. Otherwise each group of items starts a line. A singleton is written `_`."""
    counts = Counter(_VARIABLE_OR_QUOTED.findall(" ".join([head, *chain(*groups)])))

    def blanked(text: str) -> str:
        return _VARIABLE_OR_QUOTED.sub(lambda m: "_" if m[0][0] != "'" and counts[m[0]] == 1 else m[0], text)

    head, groups = blanked(head), tuple([blanked(item) for item in group] for group in groups)
    line = f"{head} {neck} {', '.join(chain(*groups))}."
    if len(line) <= WIDTH:
        return [line]
    lines = [f"{head} {neck}"]
    for group in groups:
        for position, item in enumerate(group):
            if position and len(lines[-1]) + len(item) + 2 <= WIDTH:
                lines[-1] += f" {item},"
            else:
                unclosed = sum(line.count("(") - line.count(")") for line in lines) > 0
                lines.append(f"{INDENT * 2 if unclosed else INDENT}{item},")
    return [*lines[:-1], f"{lines[-1][:-1]}."]


def filled(pieces: Iterable[str], gap: str = " ", indent: str = "", width: int = WIDTH) -> list[str]:
    """As many pieces on a line as fit, with `indent` before later lines. A piece is never broken."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + len(gap) + len(piece) <= width:
            lines[-1] += gap + piece
        else:
            lines.append(indent + piece if lines else piece)
    return lines


def long_directive(pieces: Sequence[str]) -> list[str]:
    """A goal that is `pieces` joined by commas. A line may break between them."""
    *first, last = enclosed(":- ", pieces, ".")
    return filled([*(f"{piece}," for piece in first), last], indent=INDENT)


def enclosed(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """Pieces that give `opening`, the items and `closing` when they are joined by commas."""
    pieces = [opening + items[0], *items[1:]]
    return [*pieces[:-1], pieces[-1] + closing]


def directives(*goals: str) -> list[str]:
    """Short ones share a line."""
    return filled((f":- {goal}." for goal in goals), gap="  ")
