"""Refuse data that lacks a table, or whose unread facts and tables look meant for the model."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from pyneuro.data.names import nearly, one_letter_apart
from pyneuro.data.relation import Relation
from pyneuro.errors import DataError, ModelError
from pyneuro.ir.program import Program

# A name with one wrong letter may be another word. It is taken for a slip if it has no more facts than these.
_FEW = 3
_SMALL_FRACTION = 0.1  # of the facts under the right name


def missing_table(key: str, cause: str) -> str:
    end = "" if cause.endswith("?") else "."
    return f"{key} gets no facts, as {cause}{end} If it may be missing, declare :- optional({key})."


def require_tables(program: Program, missing: Mapping[str, str], *, labelled: bool) -> None:
    """Unless the `labelled` atoms are wanted, the tables that give only labels and splits may be missing."""
    for key, refusal in missing.items():
        if labelled or not program.inputs[key].only_for_labels:
            raise DataError(refusal)


def check_model_facts(program: Program, counts: Mapping[str, int]) -> None:
    """In a model's own file, a misspelt fact starts an ordinary predicate, which nothing calls."""
    for own in program.fact_predicates:
        if not own.is_called and (meant := _meant(program, own.key, own.facts, counts)):
            raise ModelError(f"{own.where}: {_slip(own.key, meant)}")


def check_passed_over(program: Program, relations: Sequence[Relation], counts: Mapping[str, int]) -> None:
    """`counts` has the number of facts of each predicate in the data."""
    checked = {*program.inputs, *program.outputs, *program.unused}
    written = {own.key: own.where for own in program.fact_predicates if own.is_called}
    # A graph offers each attribute in several forms, of which a model takes one.
    for part in (part for part in relations if len(part) and part.origin != "graph"):
        key = part.key
        if key in checked:
            continue
        checked.add(key)
        if key in written and part.values is None:
            raise DataError(
                f"{part.where(0)}: {part.atom(0)} would be passed over, as {key} is ordinary Prolog at"
                f" {written[key]}: declare :- input({key}). there, or else :- unused({key})."
            )
        meant = _meant(program, key, counts[key], counts)
        if meant and not (counts[key] > _FEW and _is_kept_apart(key, meant, relations)):
            raise DataError(f"{part.where(0)}: {_slip(key, meant, is_empty=meant not in counts)}")


def check_empty_inputs(
    program: Program, given: Collection[str], relations: Sequence[Relation], unread_tables: Iterable[str]
) -> None:
    """An input without facts is a mistake if an unused table or graph attribute was probably meant for it."""
    offered = {part.key for part in relations if len(part) and part.origin == "graph"}
    passed_over = sorted(offered - program.inputs.keys() - program.outputs.keys())
    unused = [(key, _name(key), f"facts of {key}: make them agree") for key in passed_over]
    unused += [(name, name, f"a table {name}: name it in a source declaration") for name in unread_tables]
    for key, declared in program.inputs.items() if unused else ():
        if key in given or declared.computed:
            continue
        for what, name, found in unused:
            if what not in program.unused and nearly(_name(key), name):
                raise DataError(
                    f"{declared.where}: {key} gets no facts, but the data has {found}."
                    f" If that is something else, declare :- unused({what})."
                )


def check_unread_tables(program: Program, tableless: Iterable[str], unread_tables: Collection[str]) -> None:
    """The inputs in `tableless` have other facts, which would hide that their table's name is misspelt."""
    for key in tableless:
        source = program.sources.get(key)
        wanted = source.name if source and source.kind == "table" else _name(key)
        for name in unread_tables:
            if name not in program.unused and (nearly(wanted, name) or one_letter_apart(wanted, name)):
                raise DataError(
                    f"{(source or program.inputs[key]).where}: the data has no table {wanted} for {key}, but"
                    f" a table {name} that nothing reads: correct the name, or declare :- unused({name})."
                )


def _name(key: str) -> str:
    return key.rpartition("/")[0]


def _meant(program: Program, key: str, facts: int, counts: Mapping[str, int]) -> str | None:
    """The input or output for which `key` looks like a slip."""
    if key in program.unused:
        return None
    name, _, arity = key.rpartition("/")
    for declared in sorted((*program.inputs, *program.outputs), key=lambda each: _name(each) != name):
        right = counts.get(declared, 0)
        alike = declared.endswith(f"/{arity}")
        rare = facts <= max(_FEW, _SMALL_FRACTION * right) or not right
        if _name(declared) == name or (nearly(_name(declared), name) and (alike or not right)):
            return declared
        if alike and rare and one_letter_apart(_name(declared), name):
            return declared
    return None


def _is_kept_apart(key: str, meant: str, relations: Sequence[Relation]) -> bool:
    """Whether another arity has files of its own, and no decimal comma can have made it."""
    own, right = ([part for part in relations if part.key == each] for each in (key, meant))
    if _name(key) != _name(meant) or not right or {p.source for p in own} & {p.source for p in right}:
        return False
    whole = [column.dtype == np.int64 for column in own[0].columns]
    return len(whole) < len(right[0].columns) or not any(map(all, pairwise(whole)))


def _slip(key: str, meant: str, *, is_empty: bool = False) -> str:
    cause = f"this fact of {key} would be passed over, and looks like a slip for {meant}: correct it"
    if is_empty:
        cause = f"{meant} gets no facts, but the data has facts of {key}: make them agree"
    return f"{cause}. If {key} is something else, declare :- unused({key}). in the model"
