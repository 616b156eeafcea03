"""Prolog's `is` and comparisons on columns. A row on which Prolog would raise an error proves nothing."""

import math

from pyneuro.sql.branches import uncertain_number
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.terms import NUMBERS, Compound, Constant, Dynamic, Refusal, Term, constant, key_of, shown

COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=", "=\\=": "<>"}
ORDERINGS = {"@<": "<", "@>": ">", "@=<": "<=", "@>=": ">="}

_ROUNDINGS = {
    "floor/1": "FLOOR({0})",
    "ceiling/1": "CEIL({0})",
    "truncate/1": "SIGN({0}) * FLOOR(ABS({0}))",
    "round/1": "SIGN({0}) * FLOOR(ABS({0}) + 0.49999999999999994e0)",  # SQL's ROUND may round to even
    "integer/1": "SIGN({0}) * FLOOR(ABS({0}) + 0.49999999999999994e0)",
}
# Each with the condition under which it is defined.
_FLOAT_FUNCTIONS = {
    "float/1": ("{0}", ""),
    "sin/1": ("SIN({0})", ""),
    "cos/1": ("COS({0})", ""),
    "atan/1": ("ATAN({0})", ""),
    "sqrt/1": ("SQRT({0})", "{0} >= 0"),
    "log/1": ("LN({0})", "{0} > 0"),
    "log2/1": ("LN({0}) / LN(2e0)", "{0} > 0"),
    "exp/1": ("CASE WHEN {0} < -700 THEN 0e0 ELSE EXP({0}) END", "{0} < 709"),
}
_WHOLE = {
    "///2": "{0}",
    "rem/2": "({0} % {1})",
    "mod/2": "(({0} % {1} + {1}) % {1})",
    "div/2": "({0} - ({0} % {1} + {1}) % {1})",
}
_QUOTIENTS = ("///2", "div/2")  # of these, the above is the dividend
_NAMED: dict[Term, Term] = {constant("pi"): constant(math.pi), constant("e"): constant(math.e)}
_LONGEST = 100_000  # characters: some functions repeat their argument, and `is` can be chained


class Arithmetic:
    """Translates expressions, and collects in `guards` the conditions under which they are defined."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.guards: list[str] = []

    def evaluate(self, term: Term) -> Dynamic:
        term = _NAMED.get(term, term)
        if isinstance(term, Constant | Dynamic):
            if term.type not in NUMBERS:
                raise Refusal("it does arithmetic on text: give the column the type integer, float or date")
            sql = self.dialect.value(term)
            # A column may be narrower than 64 bits.
            narrow = isinstance(term, Dynamic) and term.type == "integer"
            return Dynamic(term.type, self.dialect.cast(sql, "integer") if narrow else sql)
        assert isinstance(term, Compound)
        result = self._function(term, [self.evaluate(argument) for argument in term.arguments])
        if len(result.sql) > _LONGEST:
            raise Refusal("its arithmetic is nested too deeply")
        return result

    def _float(self, number: Dynamic) -> str:
        return self.dialect.cast(number.sql, "float") if number.type == "integer" else number.sql

    def _whole(self, number: Dynamic) -> str:
        if number.type == "integer":
            return number.sql
        self.guards.append(f"{number.sql} = FLOOR({number.sql})")
        return self.dialect.cast(number.sql, "integer")

    def _nonzero(self, sql: str) -> str:
        self.guards.append(f"{sql} <> 0")
        return f"NULLIF({sql}, 0)"  # the database may divide before it filters

    def _function(self, term: Compound, numbers: list[Dynamic]) -> Dynamic:
        key, types = key_of(term), {number.type for number in numbers}
        first, last = numbers[0], numbers[-1]
        joint = "float" if "float" in types else "integer" if types == {"integer"} else "number"
        operands = [number.sql if joint == "integer" else self._float(number) for number in numbers]
        if key in ("+/2", "-/2") and types == {"date", "integer"}:
            joint = "date"
        if key in ("+/2", "-/2", "*/2"):
            return Dynamic(joint, f"({operands[0]} {term.name} {operands[1]})")
        if key in ("-/1", "+/1", "abs/1", "sign/1"):
            return Dynamic(joint, self.dialect.cast(f"{term.name.upper()}({first.sql})", joint))
        if key == "//2":  # 4 / 2 is an integer, and 5 / 2 is not
            quotient = f"({self._float(first)} / {self._nonzero(self._float(last))})"
            return Dynamic("float" if joint == "float" else "number", quotient)
        if key in ("max/2", "min/2"):
            kind = "date" if types == {"date", "integer"} else first.type if len(types) == 1 else "number"
            return Dynamic(kind, self.dialect.extreme(term.name, *operands))
        if key in _WHOLE:
            if joint == "float":
                raise Refusal(f"{term.name} needs integers")
            operands = [self._whole(first), self._nonzero(self._whole(last))]
            sql = _WHOLE[key].format(*operands)
            return Dynamic("integer", self.dialect.divided(sql, operands[1]) if key in _QUOTIENTS else sql)
        if key in _ROUNDINGS:
            rounded = self.dialect.cast(_ROUNDINGS[key].format(first.sql), "integer")
            return first if joint == "integer" else Dynamic("integer", rounded)
        if key in _FLOAT_FUNCTIONS:
            sql, guard = (each.format(self._float(first)) for each in _FLOAT_FUNCTIONS[key])
            self.guards += [guard] if guard else []
            return Dynamic("float", f"CASE WHEN {guard} THEN {sql} END" if guard else sql)
        power = term.arguments[-1]
        if (
            key in ("**/2", "^/2")
            and isinstance(power, Constant)
            and power.type == "integer"
            and 0 < power.value <= 16
        ):
            return Dynamic(joint, f"({' * '.join([first.sql] * power.value)})")
        raise Refusal(f"the arithmetic of {shown(term)} has no translation")


def ordering(dialect: Dialect, name: str, left: Term, right: Term) -> str | bool:
    """The standard order of two atoms or numbers."""
    if not (isinstance(left, Constant | Dynamic) and isinstance(right, Constant | Dynamic)):
        raise Refusal(f"{name} compares compound terms")
    types, operator = (left.type, right.type), ORDERINGS[name]
    if "other" in types:
        raise Refusal(f"{name} compares a string or a list")
    if "number" in types or set(types) == {"date", "float"}:
        raise uncertain_number()
    if types.count("text") == 1:  # numbers come first
        return (right.type == "text") == ("<" in operator)
    if types.count("float") == 1:  # and a float before the integer that it equals
        operator = ({"<": "<=", ">": ">"} if left.type == "float" else {"<": "<", ">": ">="})[operator[0]]
    collation = ' COLLATE "C"' if (dialect.name, left.type) == ("postgres", "text") else ""
    return f"{dialect.value(left)} {operator} {dialect.value(right)}{collation}"
