"""Prolog's `is` and comparisons on columns. A row on which Prolog would raise an error proves nothing."""

import itertools
import math
from functools import reduce

from sqlglot import exp

from pyneuro.ir.terms import Compound, Constant, Term, constant
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, case, comparison, function, operation, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import uncertain_number
from pyneuro.sql.terms import NUMBERS, Cell, Dynamic, shown

COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=", "=\\=": "<>"}
ORDERINGS = {"@<": "<", "@>": ">", "@=<": "<=", "@>=": ">="}

_NAMED: dict[Term, Term] = {constant("pi"): constant(math.pi), constant("e"): constant(math.e)}
_MOST_NODES = 50_000  # some functions repeat their argument, and `is` can be chained
_SMALL_POWERS = {constant(n) for n in range(1, 17)}
_ZERO = verbatim("0")


class Arithmetic:
    """Translates expressions, and collects in `guards` the conditions under which they are defined."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.guards: list[Node] = []

    def evaluate(self, term: Term) -> Dynamic:
        term = _NAMED.get(term, term)
        if isinstance(term, Cell):
            if term.type not in NUMBERS:
                raise Refusal("it does arithmetic on text: give the column the type integer, float or date")
            sql = self.dialect.value(term)
            # A column may be narrower than 64 bits.
            narrow = isinstance(term, Dynamic) and term.type == "integer"
            return Dynamic(term.type, self.dialect.typed(sql, "integer") if narrow else sql)
        assert isinstance(term, Compound)
        result = self._function(term, [self.evaluate(argument) for argument in term.arguments])
        if next(itertools.islice(result.sql.walk(), _MOST_NODES, None), None):
            raise Refusal("its arithmetic is nested too deeply")
        return result

    def _function(self, term: Compound, numbers: list[Dynamic]) -> Dynamic:
        name, types = term.name, {number.type for number in numbers}
        first, last, power = numbers[0], numbers[-1], term.arguments[-1]
        joint = "float" if "float" in types else "integer" if types == {"integer"} else "number"
        left, right = (number.sql if joint == "integer" else self._float(number) for number in (first, last))
        match name, len(numbers):
            case "+" | "-" | "*", 2:
                is_date = name != "*" and types == {"date", "integer"}
                return Dynamic("date" if is_date else joint, operation(left, name, right))
            case "+" | "-" | "abs" | "sign", 1:
                return Dynamic(joint, self.dialect.typed(function(name, first.sql), joint))
            case "/", 2:  # 4 / 2 is an integer, and 5 / 2 is not
                quotient = operation(self._float(first), "/", self._nonzero(self._float(last)))
                return Dynamic("float" if joint == "float" else "number", quotient)
            case "max" | "min", 2:
                kind = "date" if types == {"date", "integer"} else first.type if len(types) == 1 else "number"
                spelt = name if self.dialect.name == "sqlite" else "GREATEST" if name == "max" else "LEAST"
                return Dynamic(kind, function(spelt, left, right))
            case "//" | "rem" | "mod" | "div", 2:
                if joint == "float":
                    raise Refusal(f"{name} needs integers")
                dividend, divisor = self._whole(first), self._nonzero(self._whole(last))
                return Dynamic("integer", self._divided(name, dividend, divisor))
            case "floor" | "ceiling" | "truncate" | "round" | "integer", 1:
                rounded = self.dialect.typed(_rounded(name, first.sql), "integer")
                return first if joint == "integer" else Dynamic("integer", rounded)
            case "float" | "sin" | "cos" | "atan" | "asinh" | "sqrt" | "log" | "log2" | "exp", 1:
                return Dynamic("float", self._real_function(name, self._float(first)))
            case "**" | "^", 2 if isinstance(power, Constant) and power in _SMALL_POWERS:
                return Dynamic(joint, reduce(lambda a, b: operation(a, "*", b), [first.sql] * power.value))
        raise Refusal(f"the arithmetic of {shown(term)} has no translation")

    def _float(self, number: Dynamic) -> Node:
        return self.dialect.typed(number.sql, "float") if number.type == "integer" else number.sql

    def _whole(self, number: Dynamic) -> Node:
        if number.type == "integer":
            return number.sql
        self.guards.append(comparison(number.sql, "=", function("FLOOR", number.sql)))
        return self.dialect.typed(number.sql, "integer")

    def _nonzero(self, x: Node) -> Node:
        self.guards.append(comparison(x, "<>", _ZERO))
        return function("NULLIF", x, _ZERO)  # the database may divide before it filters

    def _divided(self, name: str, x: Node, divisor: Node) -> Node:
        """`//` and `rem` round toward zero, as SQL does. `div` and `mod` round down."""
        remainder = operation(x, "%", divisor)
        modulus = operation(operation(remainder, "+", divisor), "%", divisor)
        if name in ("rem", "mod"):
            return remainder if name == "rem" else modulus
        return self.dialect.divided(x if name == "//" else operation(x, "-", modulus), divisor)

    def _real_function(self, name: str, x: Node) -> Node:
        match name:
            case "sqrt":
                guard, value = comparison(x, ">=", _ZERO), function("SQRT", x)
            case "log":
                guard, value = comparison(x, ">", _ZERO), function("LN", x)
            case "log2":
                return operation(self._real_function("log", x), "/", verbatim("LN(2e0)"))
            case "asinh" if self.dialect.name == "mysql":
                size = function("ABS", x)
                root = function("SQRT", operation(operation(x, "*", x), "+", verbatim("1")))
                return operation(function("SIGN", x), "*", function("LN", operation(size, "+", root)))
            case "exp":
                guard = comparison(x, "<", verbatim("709"))
                value = case(comparison(x, "<", verbatim("-700")), verbatim("0e0"), function("EXP", x))
            case _:
                return x if name == "float" else function(name, x)
        self.guards.append(guard)
        return case(guard, value)


def _rounded(name: str, x: Node) -> Node:
    if name in ("floor", "ceiling"):
        return function("FLOOR" if name == "floor" else "CEIL", x)
    size = function("ABS", x)
    if name != "truncate":  # SQL's ROUND may round to even
        size = operation(size, "+", verbatim("0.49999999999999994e0"))
    return operation(function("SIGN", x), "*", function("FLOOR", size))


def ordering(branch: Branch, name: str, left: Term, right: Term) -> list[Branch]:
    """The standard order of two atoms or numbers."""
    if not (isinstance(left, Cell) and isinstance(right, Cell)):
        raise Refusal(f"{name} compares compound terms")
    dialect, types, operator = branch.dialect, (left.type, right.type), ORDERINGS[name]
    is_less = "<" in operator
    if "other" in types:
        raise Refusal(f"{name} compares a string or a list")
    if "number" in types or set(types) == {"date", "float"}:
        raise uncertain_number()
    if types.count("text") == 1:  # numbers come first
        return [branch] if (right.type == "text") == is_less else []
    if types.count("float") == 1:  # and a float comes before the integer that it equals
        holds_if_equal = (left.type == "float") == is_less
        operator = operator[0] + ("=" if holds_if_equal else "")
    return [branch.where(comparison(dialect.value(left), operator, in_standard_order(dialect, right)))]


def in_standard_order(dialect: Dialect, cell: Cell) -> Node:
    """Text then compares by its characters' codes."""
    if (dialect.name, cell.type) == ("postgres", "text"):
        return exp.Collate(this=dialect.value(cell), expression=verbatim('"C"'))
    return dialect.value(cell)
