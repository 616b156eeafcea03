"""What the compiler assumes of a grounding, checked for one that Prolog did not just make."""

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.result import Grounded, Report
from pyneuro.ir.forest import ABSENT, Forest, Queries
from pyneuro.ir.program import Aggregate, Member, Program, Read, Rule, Shape, Slot, parts
from pyneuro.language.functions.aggregators import AGGREGATORS, COMBINATIONS
from pyneuro.model.storage.fields import has_type


def require(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


def _indices(array: Array, count: int, least: int, size: int, what: str) -> None:
    require(array.dtype == np.int64 and array.shape == (count,), f"{what} are not {count} integers")
    require(((array >= least) & (array < size)).all(), f"{what} are out of range")


def _floats(array: Array, shape: Shape, what: str) -> None:
    require(array.dtype in (np.float32, np.float64) and array.shape == shape, f"{what} have the wrong shape")


def check_grounding(program: Program, grounded: Grounded) -> None:
    """Raise ValueError, with the cause, at the first thing that is wrong."""
    forest, asked, report = grounded.forest, grounded.queries, grounded.report
    require(isinstance(program.fingerprint, str), "the rules have no fingerprint")
    require(has_type(program, Program), "an entry of its rules has the wrong type")
    require(has_type(report, Report), "an entry of its report has the wrong type")
    _check_declarations(program)
    _floats(forest.numbers, (forest.numbers.size,), "the numbers")
    for key, values in forest.inputs.items():
        _floats(values, (len(values), *(program.inputs[key].shape or ())), f"the values of {key}")
        require(np.isfinite(values).all(), f"the values of {key} are not finite")
    for member in forest.members:
        _check_member(program, member)

    numbers = {key: number for number, key in enumerate(program.predicates)}
    owners = _owners(program, forest, numbers)
    for rule, groundings in zip(program.rules, forest.rules, strict=True):
        count = len(groundings.heads)
        _check_values(program, rule)
        if groundings.scales is not None:
            what = f"the scales of {rule.where}"
            _floats(groundings.scales, (count,), what)
            require((np.isfinite(groundings.scales) & (groundings.scales >= 1)).all(), f"{what} are wrong")
        for slot, column in zip(rule.slots, groundings.columns, strict=True):
            what = f"the entries for {slot.text} at {rule.where}"
            _indices(column, count, ABSENT if slot.kind == "optional" else 0, _size(forest, slot), what)
            require(slot.kind != "number" or not slot.key, f"{what} are both numbers and atoms")
            if slot.kind == "weight":
                declarations = {forest.members[k].declaration for k in np.unique(column).tolist()}
                require(declarations <= {*slot.weights, -1}, f"{what} are other weights")
            elif slot.kind != "number" and slot.key not in forest.inputs:
                read = column[column != ABSENT]
                require((owners[read] == numbers[slot.key]).all(), f"{what} are other atoms")

    _check_queries(asked, forest.atom_count)
    for number, key in enumerate(asked.keys):
        atoms = asked.atoms[asked.predicates == number]
        proved = atoms[atoms != ABSENT]
        require((owners[proved] == numbers[key]).all(), f"the queries of {key} are other atoms")
        if asked.labels and len(atoms):
            _check_labels(program, key, asked.labels[key], len(atoms))
        else:
            require(key not in asked.labels, f"{key} has labels and no queries")
    require(len(report.groundings) == len(report.seconds) == len(program.rules), "the report lacks a rule")


def _check_declarations(program: Program) -> None:
    for weight in program.weights:
        require(min(weight.shape, default=1) > 0, f"the shape of {weight.name} is wrong")
        if isinstance(weight.init, dict):
            kinds = {name: type(each) for name, each in weight.init.items()}
            require(kinds == {"scheme": str, "arguments": list}, f"the init of {weight.name} is wrong")
    named = {Member(each.name, number) for number, each in enumerate(program.weights)}
    for key, declared in program.inputs.items():
        shapes = [program.weights[each.declaration].shape for each in declared.statistics if each in named]
        fit = not declared.statistics or (len(declared.statistics) == 2 and shapes == [declared.shape] * 2)
        require(fit, f"the statistics of {key} are wrong")
    for key, predicate in program.predicates.items():
        require(predicate.combine in COMBINATIONS, f"the rules of {key} have no way to combine")


def _size(forest: Forest, slot: Slot) -> int:
    if slot.kind == "weight":
        return len(forest.members)
    if slot.kind == "number":
        return len(forest.numbers)
    return len(forest.inputs[slot.key]) if slot.key in forest.inputs else forest.atom_count


def _check_member(program: Program, member: Member) -> None:
    declared = type(member.declaration) is int and -1 <= member.declaration < len(program.weights)
    require(isinstance(member.name, str) and declared, f"the weight {member.name} is not declared")


def _check_values(program: Program, rule: Rule) -> None:
    for part in (part for value in rule.values for part in parts(value)):
        if isinstance(part, Member):
            _check_member(program, part)
        elif isinstance(part, Aggregate):
            nested = any(isinstance(inner, Aggregate) for inner in parts(part.inner))
            require(part.kind in AGGREGATORS and not nested, f"an aggregator at {rule.where} is wrong")
        elif isinstance(part, Read):
            require(0 <= part.slot < len(rule.slots), f"the rule at {rule.where} reads a slot that it lacks")


def _owners(program: Program, forest: Forest, numbers: dict[str, int]) -> Array:
    """Each atom's predicate."""
    total = sum(groundings.heads.size for groundings in forest.rules)
    require(type(forest.atom_count) is int and 0 <= forest.atom_count <= total, "the count of atoms is wrong")
    owners = np.full(forest.atom_count, -1)
    for rule, groundings in zip(program.rules, forest.rules, strict=True):
        heads, what = groundings.heads, f"the heads of {rule.where}"
        _indices(heads, heads.size, 0, forest.atom_count, what)
        require((heads[1:] >= heads[:-1]).all(), f"{what} are not sorted")
        require(np.isin(owners[heads], (-1, numbers[rule.head])).all(), f"{what} are other atoms")
        owners[heads] = numbers[rule.head]
    return owners


def _check_queries(asked: Queries, atom_count: int) -> None:
    count = len(asked.texts)
    require(len(set(asked.keys)) == len(asked.keys), "a predicate is listed twice")
    _indices(asked.predicates, count, 0, len(asked.keys), "the queries' predicates")
    _indices(asked.atoms, count, ABSENT, atom_count, "the queries' atoms")
    for name in ("texts", "reasons", "examples"):
        cells = getattr(asked, name).tolist()
        kinds = {str, type(None)} if name == "examples" else {str}
        require(len(cells) == count and set(map(type, cells)) <= kinds, f"the queries' {name} are wrong")
    known = all(type(p) is int or p in (None, "train", "valid", "test") for p in asked.parts.tolist())
    require(len(asked.parts) == count and known, "the queries' parts are wrong")


def _check_labels(program: Program, key: str, labels: Array, count: int) -> None:
    output, what = program.outputs[key], f"the labels of {key}"
    if output.task == "classes":
        _indices(labels, count, 0, len(output.classes), what)
        return
    _floats(labels, (count, *output.shape), what)
    fits = np.isfinite(labels) if output.task == "regression" else (labels >= 0) & (labels <= 1)
    if output.names:
        fits = (fits | np.isnan(labels)) & fits.any(1, keepdims=True)
    require(fits.all(), f"{what} are out of range")
