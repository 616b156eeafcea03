"""Digests of all that gives trained weights their meaning: rules, helpers, settings and fixed constants."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping

from pyneuro.ir.program import Call, Member, Program, Rule, Weight, parts
from pyneuro.ir.reach import reachable


def definitions(program: Program, outputs: Iterable[str] = ()) -> dict[str, str]:
    """A digest of each thing that these outputs depend on, by the name that a message gives it.

    Without outputs, anything may have been trained.
    """
    written = _written(program)
    roots = [key for key in [*outputs] or _trainable_predicates(program) if key in written]
    return _digests(program, reachable(roots, lambda key: written[key][1]))


def changed(program: Program, stored: Mapping[str, str]) -> list[str]:
    """The names of the stored definitions that are now otherwise. A trainable weight's init is not one."""
    now = _digests(program, _written(program))
    free = {_init_name(weight) for weight in program.weights if weight.trainable}
    return [name for name, digest in stored.items() if now.get(name, digest) != digest and name not in free]


def inits(program: Program) -> dict[str, str]:
    """A digest of each weight's init, by the weight's name."""
    return {weight.name: _digest(weight.init) for weight in program.weights}


def _written(program: Program) -> dict[str, tuple[str, list[str]]]:
    """Each predicate's digest and the keys that it uses. The first release's groundings have none."""
    return {key: (clauses, uses) for key, clauses, uses in program.description.get("definitions", ())}


def _digests(program: Program, keys: Iterable[str]) -> dict[str, str]:
    written = _written(program)
    found: dict[str, str] = {}
    for key in keys:
        clauses, settings = written[key][0], list[object]()
        if predicate := program.predicates.get(key):
            settings = [predicate.activation, predicate.combine, predicate.fixpoint is not None]
            used = (program.weights[number] for number in _weights_of(program, key))
            found |= {_init_name(weight): _digest(weight.init) for weight in used}
        elif declared := program.inputs.get(key):
            settings = [declared.shape, bool(declared.statistics)]
        found[key] = _digest([clauses, settings])
        if source := program.sources.get(key):
            names = [[column.name.lower() for column in own] for own in (source.columns, source.values)]
            found[f"the columns of {key}"] = _digest(names)
            defaults = [column.default for column in (*source.columns, *source.values)]
            if any(default is not None for default in defaults):
                found[f"the defaults of {key}"] = _digest(defaults)
            if any(separators := [column.separator for column in source.columns]):
                found[f"the separators of {key}"] = _digest(separators)
    return found


def _init_name(weight: Weight) -> str:
    return f"the init of {weight.name}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _with_hidden(program: Program, key: str) -> Iterator[Rule]:
    """A predicate's rules, and those that the loader made of its `for`s and its probabilities."""

    def rules_of(own: str) -> Iterator[Rule]:
        return (program.rules[number] for number in program.predicates[own].rules)

    def hidden_reads(own: str) -> Iterator[str]:
        keys = (slot.key for rule in rules_of(own) for slot in rule.slots)
        return (each for each in keys if each in program.predicates and program.predicates[each].hidden)

    return (rule for own in reachable([key], hidden_reads) for rule in rules_of(own))


def _weights_of(program: Program, key: str) -> list[int]:
    rules = list(_with_hidden(program, key))
    inside = [part for rule in rules for value in rule.values for part in parts(value)]
    numbers = {part.declaration for part in inside if isinstance(part, Member) and part.declaration >= 0}
    return sorted(numbers.union(*(slot.weights for rule in rules for slot in rule.slots)))


def _trainable_predicates(program: Program) -> list[str]:
    """The outputs and whatever has a weight or a network; in a model without outputs, every predicate."""

    def learns(key: str) -> bool:
        values = [value for rule in _with_hidden(program, key) for value in rule.values]
        calls = {part.function for value in values for part in parts(value) if isinstance(part, Call)}
        return "network" in calls or any(program.weights[n].trainable for n in _weights_of(program, key))

    return [key for key in program.predicates if not program.outputs or key in program.outputs or learns(key)]
