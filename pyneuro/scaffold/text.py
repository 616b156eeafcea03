"""Laying out Prolog clauses and comments."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 110
INDENT = "    "


def term(name: str, *arguments: str) -> str:
    return f"{name}({', '.join(arguments)})"


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def comment(text: str, indent: str = "") -> list[str]:
    first, rest = f"% {indent}", f"% {indent}{indent}"
    return textwrap.wrap(text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def clause(head: str, neck: str, *groups: Sequence[str]) -> list[str]:
    """On one line if it fits. Otherwise each group of items starts a line."""
    line = f"{head} {neck} {', '.join(item for group in groups for item in group)}."
    if len(line) <= WIDTH:
        return [line]
    lines = [f"{head} {neck}"]
    for group in groups:
        for position, item in enumerate(group):
            if position and len(lines[-1]) + len(item) + 2 <= WIDTH:
                lines[-1] += f" {item},"
            else:
                unclosed = sum(line.count("(") - line.count(")") for line in lines) > 0
                lines.append(f"{INDENT * (1 + unclosed)}{item},")
    return [*lines[:-1], f"{lines[-1][:-1]}."]


def long_directive(pieces: Sequence[str]) -> list[str]:
    """A goal that is `pieces` joined by commas. A line may break between them."""
    lines = [f":- {pieces[0]},"]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) + 2 <= WIDTH:
            lines[-1] += f" {piece},"
        else:
            lines.append(f"{INDENT}{piece},")
    return [*lines[:-1], f"{lines[-1][:-1]}."]


def enclosed(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """Pieces that give `opening`, the items and `closing` when they are joined by commas."""
    pieces = [opening + items[0], *items[1:]]
    return [*pieces[:-1], pieces[-1] + closing]


def directives(*goals: str) -> list[str]:
    """Short ones share a line."""
    lines: list[str] = []
    for text in (f":- {goal}." for goal in goals):
        if lines and len(lines[-1]) + len(text) + 2 <= WIDTH:
            lines[-1] += f"  {text}"
        else:
            lines.append(text)
    return lines
