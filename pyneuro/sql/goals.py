"""Tests, `is` and library goals, as conditions on a branch. Prolog answers those that read no column."""

from pyneuro.ir.terms import Compound, Constant, Term, Variable
from pyneuro.sql.arithmetic import COMPARISONS, ORDERINGS, Arithmetic, ordering
from pyneuro.sql.branches import Branch
from pyneuro.sql.nodes import comparison
from pyneuro.sql.prolog import answers
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import uncertain_number
from pyneuro.sql.terms import NUMBERS, Cell, elements, is_bound, is_static

# The types of column that pass each test.
_TYPE_TESTS = {
    "atom": ("text",),
    "callable": ("text",),
    "atomic": ("text", *NUMBERS),
    "number": NUMBERS,
    "integer": ("integer",),
    "float": ("float",),
}
_IMPURE = ("random", "random_float", "cputime", "realtime")


def _is_fixed(term: Term) -> bool:
    """Whether it has the same value in every row, and at any time."""
    if isinstance(term, Compound):
        return term.name not in _IMPURE and all(map(_is_fixed, term.arguments))
    return isinstance(term, Constant) and term.value not in _IMPURE


def filtered(module: str, branch: Branch, name: str, *arguments: Term) -> list[Branch]:
    first, last = arguments[0], arguments[-1]
    if name in ("==", "=@="):
        return branch.match(first, last)
    if name in ("\\==", "\\=@="):
        return branch.without(branch.match(first, last))
    if all(map(_is_fixed, arguments)):
        return [branch] if answers(module, Compound(name, arguments)) else []
    if name in ORDERINGS:
        return ordering(branch, name, first, last)
    if name not in COMPARISONS:
        return [branch] if _has_type(name, first) else []
    arithmetic = Arithmetic(branch.dialect)
    test = comparison(arithmetic.evaluate(first).sql, COMPARISONS[name], arithmetic.evaluate(last).sql)
    return [branch.where(*arithmetic.guards, test)]


def _has_type(name: str, term: Term) -> bool:
    if not isinstance(term, Cell):
        return name in ("compound", "callable") or (name == "is_list" and elements(term) is not None)
    if term.type in ("date", "number") and name in ("integer", "float"):
        raise uncertain_number()
    return term.type in _TYPE_TESTS.get(name, ())


def computed(module: str, branch: Branch, result: Term, expression: Term) -> list[Branch]:
    if _is_fixed(expression):
        found = answers(module, Compound("is", (Variable(0), expression)))
        return branch.match(Compound("is", (result, expression)), *found)
    arithmetic = Arithmetic(branch.dialect)
    value = arithmetic.evaluate(expression)
    return branch.where(*arithmetic.guards).match(result, value)


def library(module: str, branch: Branch, goal: Term) -> list[Branch]:
    match goal:
        case Compound("member" | "memberchk", (element, items)) if (options := elements(items)) is not None:
            return branch.match(element, *options)
        case Compound("between", (low, high, number)) if is_bound(goal) and not is_static(goal):
            if not all(isinstance(each, Cell) and each.type == "integer" for each in (low, number)):
                raise Refusal("between/3 needs integers")
            above = filtered(module, branch, "=<", low, number)
            if isinstance(high, Constant) and high.value in ("inf", "infinite"):
                return above
            return [found for each in above for found in filtered(module, each, "=<", number, high)]
    return branch.match(goal, *answers(module, goal))
