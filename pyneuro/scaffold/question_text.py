"""A question as it is typed, such as `count(orders where status = 'late') > 0`, and its parts."""

import math
import operator
import re
from dataclasses import dataclass
from typing import NoReturn

from pyneuro.errors import DataError

FUNCTIONS = ("count", "sum", "mean", "min", "max")
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
EXAMPLES = "count(orders) = 0, sum(orders.amount), count(orders where status = 'late') > 0, orders.product_id"

_SPELLINGS = {"avg": "mean", "average": "mean", "==": "=", "<>": "!=", "=<": "<="}
_TOKEN = re.compile(
    r"""(?P<number> [-+]? (\d+\.?\d*|\.\d+) (e[-+]?\d+)? (?![\w.]) )
      | (?P<word> \w+ )
      | (?P<text> '([^']|'')*' )
      | (?P<quoted> "([^"]|"")*" | `([^`]|``)*` )
      | (?P<sign> [<>=!]+ | \S )""",
    re.VERBOSE | re.IGNORECASE,
)

Value = str | int | float


@dataclass(frozen=True, slots=True)
class Condition:
    column: str
    comparison: str  # one of COMPARISONS; `in` is "=", and `not in` is "!="
    values: tuple[Value, ...]  # none for NULL


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    function: str | None  # none asks which values of a column will come: a ranking
    is_distinct: bool
    subject: str  # `table` or `table.column`
    conditions: tuple[Condition, ...]
    threshold: tuple[str, int | float] | None  # makes it a question of yes or no


@dataclass(frozen=True, slots=True)
class _Token:
    kind: str
    text: str
    start: int

    @property
    def keyword(self) -> str:
        spelt = self.text.lower()
        return _SPELLINGS.get(spelt, spelt)

    @property
    def unquoted(self) -> str:
        quote = self.text[0]
        return self.text[1:-1].replace(2 * quote, quote) if self.kind in ("text", "quoted") else self.text


def parse_question(text: str) -> Phrase:
    return _Parser(text.strip()).phrase()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [_Token(str(each.lastgroup), each[0], each.start()) for each in _TOKEN.finditer(text)]
        self._tokens += [_Token("end", "", len(text))] * 2
        self._place = 0

    @property
    def _next(self) -> _Token:
        return self._tokens[self._place]

    def _fail(self, expected: str) -> NoReturn:
        raise DataError(
            f"cannot read the question: expected {expected}\n  {self._text}\n  {' ' * self._next.start}^\n"
            f"Questions look like: {EXAMPLES}"
        )

    def _takes(self, *keywords: str) -> str | None:
        if (keyword := self._next.keyword) not in keywords:
            return None
        self._place += 1
        return keyword

    def _needs(self, *keywords: str, expected: str | None = None) -> str:
        return self._takes(*keywords) or self._fail(expected or " or ".join(keywords))

    def phrase(self) -> Phrase:
        function, is_distinct, threshold = None, False, None
        if self._tokens[1].text == "(":
            function = self._needs(*FUNCTIONS, expected=f"one of {', '.join(FUNCTIONS)}")
            self._needs("(")
            is_distinct = function == "count" and bool(self._takes("distinct"))
        subject = self._name("a table, or table.column")
        conditions = [self._condition()] if self._takes("where") else []
        while conditions and self._takes("and"):
            conditions.append(self._condition())
        if conditions and self._next.keyword == "or":
            self._fail("and; for one of several values, write column in (a, b)")
        if function:
            self._needs(")", expected="and, or )" if conditions else "where, or )")
            if comparison := self._takes(*COMPARISONS):
                threshold = comparison, self._number()
        if self._next.kind != "end":
            self._fail("a comparison such as > 0, or the end" if function and not threshold else "the end")
        return Phrase(self._text, function, is_distinct, subject, tuple(conditions), threshold)

    def _name(self, expected: str) -> str:
        parts: list[str] = []
        while not parts or self._takes("."):
            if self._next.kind not in ("word", "quoted"):
                self._fail(expected)
            parts.append(self._next.unquoted)
            self._place += 1
        return ".".join(parts)

    def _condition(self) -> Condition:
        column = self._name("a column")
        if self._takes("is"):
            comparison = "!=" if self._takes("not") else "="
            self._needs("null")
            return Condition(column, comparison, ())
        if self._next.keyword not in ("in", "not"):
            comparison = self._needs(*COMPARISONS, expected=f"one of {' '.join(COMPARISONS)}, in, or is null")
            return Condition(column, comparison, (self._value(),))
        comparison = "!=" if self._takes("not") else "="
        self._needs("in")
        self._needs("(")
        values = [self._value()]
        while self._needs(",", ")") == ",":
            values.append(self._value())
        return Condition(column, comparison, tuple(values))

    def _value(self) -> Value:
        """A bare word is text, since a shell takes the quotes off 'count(orders where status = 'late')'."""
        if (token := self._next).kind == "number":
            return self._number()
        if token.kind not in ("word", "text", "quoted") or token.keyword == "null":
            self._fail("a number, or text in quotes")
        self._place += 1
        return token.unquoted

    def _number(self) -> int | float:
        if (token := self._next).kind != "number" or not math.isfinite(float(token.text)):
            self._fail("a number")
        self._place += 1
        return int(token.text) if token.text.lstrip("+-").isdigit() else float(token.text)
