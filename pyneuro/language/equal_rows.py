"""Refuse equal rows, which are one fact, where a sum or a mean would have counted each of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np

from pyneuro.arrays import Array, distinct_rows, owners_of
from pyneuro.bridge import engine
from pyneuro.data.binding.facts import Facts
from pyneuro.data.binding.layers import find_repeats
from pyneuro.data.relation import Relation, atom_codes
from pyneuro.errors import DataError
from pyneuro.ir.program import Program

Arguments = Sequence[Sequence[int]]  # for each argument of a goal, the numbers of its variables
IsKey = Callable[[str, tuple[int, ...]], bool]  # whether these arguments of an input determine its others

_TESTS = {f"{name}/2" for name in ("<", ">", "=<", ">=", "=:=", "=\\=", "==", "\\==", "\\=")} | {"\\+/1"}

# What was found out about facts and relations, for the bindings that share them.
_findings: WeakKeyDictionary[Facts | Relation, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Use:
    """An atom whose facts are counted, as prolog/pyneuro/language/counting.pl describes it."""

    key: str
    where: str
    kind: Literal["sum", "mean"]
    group: Sequence[int]
    arguments: Arguments
    constants: Sequence[tuple[int, str | int]]  # each with its position
    others: Sequence[tuple[str, Arguments]]


def counted_uses(module: str, program: Program, keys: Iterable[str]) -> list[Use]:
    """Of those inputs among `keys` whose source does not say `distinct`."""
    asked = [key for key in keys if key not in program.sources or not program.sources[key].distinct]
    if not asked:
        return []
    engine.consult("language/counting")
    goal = "pyneuro_counting:counted_uses(M, Keys, Uses)"
    return [Use(*use) for use in engine.in_thread(lambda: engine.call(goal, M=module, Keys=asked))["Uses"]]


def check_equal_rows(module: str, program: Program, facts: Mapping[str, Facts]) -> list[str]:
    """Returns a remark for each list of links that has repeats. Such a list is a set, as facts are."""
    remarks = []
    suspects = [key for key, own in facts.items() if own.repeats and any(p.has_rows for p in own.parts)]

    def is_key(key: str, positions: tuple[int, ...]) -> bool:
        return bool(_once(_is_key, facts[key], positions))

    for use in counted_uses(module, program, suspects):
        same = _same_throughout(use, facts, is_key)
        if _is_mere_condition(use, same, facts):
            continue
        constants = tuple((position, cell) for position, cell in use.constants)
        mean_by = _positions(use.arguments, same) if use.kind == "mean" else None
        for part in facts[use.key].parts:
            if not (part.has_rows and (pair := _once(_rows_that_matter, part, constants, mean_by))):
                continue
            first, second = map(part.where, pair)
            same_fact = f"{second}: this gives the same fact, {part.atom(pair[1])}, as {first}"
            if not _is_list_of_links(program, part, use):
                raise DataError(
                    f"{same_fact}, so {use.where} would count the two as one. {_remedy(program, part)}"
                )
            remarks.append(f"{same_fact}. Repeats count once. {_remedy(program, part)}.")
    return remarks


def _once(find: Callable[..., Any], subject: Facts | Relation, *arguments: object) -> Any:
    known = _findings.setdefault(subject, {})
    if arguments not in known:
        known[arguments] = find(subject, *arguments)
    return known[arguments]


def _is_key(facts: Facts, positions: tuple[int, ...]) -> bool:
    base = facts.base
    if base and base.layers[0] in facts.layers and not (len(facts.hidden) or _once(_is_key, base, positions)):
        return False  # more facts cannot make it one
    worlds, columns = owners_of(facts.offsets), facts.columns
    return not len(find_repeats([worlds, *(columns[k] for k in positions)], np.zeros_like(worlds)).rows)


def _is_list_of_links(program: Program, part: Relation, use: Use) -> bool:
    """Arrays of node numbers, as in an edge list, where no number of the rule is added up."""
    slots = (slot for rule in program.rules if rule.where == use.where for slot in rule.slots)
    adds_numbers = use.kind == "sum" and any(slot.kind == "number" for slot in slots)
    are_numbers = len(part.columns) > 1 and all(column.dtype == np.int64 for column in part.columns)
    return part.origin == "columns" and part.values is None and are_numbers and not adds_numbers


def _same_throughout(use: Use, inputs: Collection[str], is_key: IsKey) -> set[int]:
    """The variables with one value in each count: its group's, and those that follow from them."""
    same, waiting = set(use.group), list(use.others)

    def has_one_answer(key: str, arguments: Arguments) -> bool:
        given = _positions(arguments, same)
        if key in inputs:
            return len(given) == len(arguments) or is_key(key, given)
        return (key == "is/2" and 1 in given) or (key == "=/2" and bool(given))

    while found := [goal for goal in waiting if has_one_answer(*goal)]:
        waiting = [goal for goal in waiting if goal not in found]
        same.update(*(_variables(arguments) for _, arguments in found))
    return same


def _positions(arguments: Arguments, same: set[int]) -> tuple[int, ...]:
    return tuple(k for k, variables in enumerate(arguments) if same.issuperset(variables))


def _is_mere_condition(use: Use, same: set[int], inputs: Collection[str]) -> bool:
    """Whether the atom is the same throughout a count of something else, as `customer(C)` is in

        spent(C) <= sum(A), customer(C), buy(_, C, A).

    But `sale(P)` is what is counted in `takings(P) <= sum(A), sale(P), price(P, A)`, if P has one price.
    """
    own = _variables(use.arguments)
    others = [(key, _variables(arguments)) for key, arguments in use.others if key not in _TESTS]
    if not own <= same:
        return False
    if any(variables - same for _, variables in others):
        return True
    # It may only supply an argument of the head, as the times of prediction do.
    is_joined = any(variables & own for key, variables in others if key in inputs)
    group = set(use.group)
    return own < group and not is_joined and any(variables - group for _, variables in others)


def _variables(arguments: Arguments) -> set[int]:
    return {variable for variables in arguments for variable in variables}


def _distinct(worlds: Array, columns: Sequence[Array]) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind."""
    return distinct_rows([worlds - worlds.min(), atom_codes(columns, len(worlds))])


def _rows_that_matter(
    part: Relation, constants: Sequence[tuple[int, str | int]], mean_by: Sequence[int] | None
) -> tuple[int, int] | None:
    """Two equal rows whose merging changes a sum, or else a mean by the arguments in `mean_by`."""
    firsts, kinds = _distinct(part.worlds, part.columns)
    matters = firsts[kinds] != np.arange(len(part))
    for position, cell in constants:
        matters &= part.columns[position].astype(object) == cell
    if mean_by is not None:
        # A mean stays as it is if all its facts come equally often.
        copies = np.bincount(kinds)[kinds]
        _, groups = _distinct(part.worlds, [part.columns[k] for k in mean_by])
        fewest = np.full(groups.max() + 1, len(part))
        np.minimum.at(fewest, groups, copies)
        matters &= copies > fewest[groups]
    if not matters.any():
        return None
    row = int(matters.argmax())
    return int(firsts[kinds[row]]), row


def _remedy(program: Program, part: Relation) -> str:
    if part.origin == "graph":
        return (
            "To count parallel edges, use the facts that number each edge, such as arc(Edge, From, To)."
            " If they are one edge, merge them first, as PyG's coalesce does"
        )
    if part.origin in ("columns", "frame"):
        return "To count both, add a column that numbers the rows. If they are one, drop the repeats first"
    where = "its source" if part.key in program.sources else f":- source({part.key}, Table, Columns, Options)"
    return (
        f"To count both, give {part.key} one more argument and take the column rowid for it in {where}."
        " If they are one, give that source the option distinct"
    )
