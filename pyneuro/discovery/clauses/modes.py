"""A task's language: from the modes that are given, and else from its facts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data.bias import CONSTANT, EITHER, FIXED, OUT, Mode
from pyneuro.discovery.clauses.inferring import inferred_types
from pyneuro.discovery.clauses.knowledge import Knowledge
from pyneuro.discovery.clauses.language import Language, Signature, constant_type
from pyneuro.discovery.clauses.literals import Symbol
from pyneuro.discovery.clauses.predicates import Predicate, Stored
from pyneuro.discovery.clauses.probing import Prober
from pyneuro.discovery.clauses.task import KNOWN, Task
from pyneuro.discovery.programs import Key
from pyneuro.errors import DataError

_NATIVE = ("=", "==", "\\=", "\\==", "<", ">", "=<", ">=", "not", "\\+")  # the search has its own
_MANY_IDS = 30

Modes = Mapping[Key, list[Mode]]


def offered_keys(task: Task) -> list[Key]:
    """The predicates that clauses may use."""
    own = [
        key
        for key in (*task.inputs, *task.defined)
        if key not in (Key("background", 1), task.times, task.rows)
    ]
    known = [Key.of(each.key) for each in task.bias.clauses if each.key and each.where.startswith(KNOWN)]
    if not task.bias.bodies or not task.bias.is_complete:
        return list(dict.fromkeys(own))
    named = (Key(mode.name, len(mode.roles)) for mode in task.bias.bodies if mode.name not in _NATIVE)
    wanted = (key for key in dict.fromkeys([*named, *known]) if key != task.target)
    return [key for key in wanted if key in own or _is_in_library(key)]


def _is_in_library(key: Key) -> bool:
    goal = "functor(_Head, Name, Arity), aggregate_all(count, predicate_property(system:_Head, defined), N)"
    return bool(engine.call(goal, Name=key.name, Arity=key.arity)["N"])


def find_language(knowledge: Knowledge) -> Language:
    task, bias = knowledge.task, knowledge.task.bias
    modes, heads = _by_key(bias.bodies), _by_key(bias.heads)[task.target]
    predicates = dict(knowledge.predicates)
    for key, predicate in predicates.items():
        if not isinstance(predicate, Stored) and all(EITHER in mode.roles for mode in modes[key]):
            predicates[key] = knowledge.listed(predicate) or predicate
    types, doubtful = _types(knowledge, predicates, {**modes, task.target: heads})
    head = tuple(types[task.target, k] for k in range(task.target.arity))

    signatures, unsettled = list[Signature](), list[Signature]()
    for key, predicate in predicates.items():
        for mode in modes[key] or [Mode(key.name, (EITHER,) * key.arity, None)]:
            own = mode.types or tuple(types.get((key, k), "") for k in range(key.arity))
            symbols = [
                Symbol(int(knowledge.symbols.of_cells([each])[0])) if role == FIXED else str(each)
                for role, each in zip(mode.roles, own, strict=True)
            ]
            is_settled = isinstance(predicate, Stored) or (all(symbols) and EITHER not in mode.roles)
            (signatures if is_settled else unsettled).append(Signature(predicate, mode.roles, tuple(symbols)))
    columns = _columns_by_type(signatures, head, knowledge.examples.columns)
    prober = Prober(knowledge, columns)
    prober.add_outputs(signatures)
    signatures += [found for each in unsettled for found in prober.completed(each)]
    signatures = [found for each in signatures for found in prober.with_constants(each)]
    if not signatures:
        raise DataError(f"there are labels for {task.target}, but no background to explain them with")
    ids = _id_types(signatures, head, columns, knowledge)
    amounts = list(_with_amounts(signatures, doubtful, ids))
    columns = _columns_by_type(amounts, (), ()) | columns
    return Language(
        head,
        frozenset(k for mode in heads[:1] for k, role in enumerate(mode.roles) if role == OUT),
        signatures + amounts,
        columns,
        ids=ids,
        single=frozenset(bias.single_types),
        is_given=bool(bias.bodies) and not task.data.tables,
        has_recursion=bias.has_recursion or not bias.bodies,
    )


def _by_key(modes: Sequence[Mode]) -> Modes:
    found = defaultdict(list)
    for mode in modes:
        if "other" not in mode.roles:
            found[Key(mode.name, len(mode.roles))].append(mode)
    return found


def _own_columns(predicate: Predicate) -> Sequence[Array]:
    return predicate.columns[predicate.in_worlds :] if isinstance(predicate, Stored) else ()


def _types(
    knowledge: Knowledge, predicates: Mapping[Key, Predicate], modes: Modes
) -> tuple[dict[tuple[Key, int], str], set[tuple[Key, int]]]:
    """Of each argument that has a mode or stored values; and those that may be amounts instead."""
    stored = {key: _own_columns(each) for key, each in predicates.items()}
    stored[knowledge.task.target] = knowledge.examples.columns
    columns = {(key, k): column for key, own in stored.items() for k, column in enumerate(own)}
    stated = {
        (key, k): str(type_)
        for key, own in modes.items()
        for mode in own[:1]
        for k, type_ in enumerate(mode.types or ())
        if mode.roles[k] != FIXED
    }
    inferred, doubtful = inferred_types(columns, stated, knowledge.symbols)
    return inferred | stated, doubtful


def _with_amounts(
    signatures: Sequence[Signature], doubtful: Collection[tuple[Key, int]], ids: Collection[str]
) -> Iterator[Signature]:
    """Ages lie among integer ids, as ids of parents do. So such a column is tried as an amount too."""
    for each in signatures:
        for k, type_ in enumerate(each.types):
            if k and type_ in ids and (each.predicate.key, k) in doubtful:
                yield replace(
                    each, types=(*each.types[:k], f"{each.predicate.key} {k}", *each.types[k + 1 :])
                )


def _columns_by_type(
    signatures: Sequence[Signature], head: Sequence[str], examples: Sequence[Array]
) -> dict[str, list[Array]]:
    found = defaultdict(list)
    for name, column in zip(head, examples, strict=True):
        found[name].append(column)
    for signature in signatures:
        for (role, type_), column in zip(signature.places, _own_columns(signature.predicate), strict=False):
            if isinstance(type_, str):
                found[constant_type(type_) if role == CONSTANT else type_].append(column)
    return found


def _id_types(
    signatures: Sequence[Signature],
    head: Sequence[str],
    columns: Mapping[str, Sequence[Array]],
    knowledge: Knowledge,
) -> frozenset[str]:
    """A threshold on ids would learn the order in which the examples were written."""
    stored = [each.types for each in signatures if isinstance(each.predicate, Stored)]
    described = {str(types[0]) for types in stored if len(set(types)) > 1}
    named = {str(each) for types in stored for each in types if each in head}
    many = {type_ for type_ in named if len(np.unique(np.concatenate(columns[type_]))) > _MANY_IDS}

    def has_floats(type_: str) -> bool:
        return all(len(own) and type(knowledge.symbols.cells[own[0]]) is float for own in columns[type_])

    return frozenset(type_ for type_ in described | many if not has_floats(type_))
