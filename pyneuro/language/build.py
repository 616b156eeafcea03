"""Make a checked `Program` from the description that prolog/pyneuro/language/export.pl gives.

Saved groundings hold a description. An entry that the first release did not write has a default.
"""

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from pyneuro.errors import ModelError
from pyneuro.ir import program as ir
from pyneuro.ir.reach import reachable
from pyneuro.language.functions.definition import Mismatch
from pyneuro.language.functions.registry import find_function
from pyneuro.language.shapes import Shapes, check_size

_BYTES_TO_START_A_WEIGHT = 20  # for each number: it is drawn as a double, rounded, and widened again


def build_program(description: dict[str, Any]) -> ir.Program:
    inputs = {
        entry["key"]: ir.Input(
            None if entry["shape"] is None else tuple(entry["shape"]),
            entry["computed"],
            entry["where"],
            tuple(ir.Member(*member) for member in entry["statistics"]),
            optional=entry.get("optional", False),
            read_by_rules=entry.get("reader") == "rules",
            only_for_labels=entry.get("reader") == "labels",
        )
        for entry in description["inputs"]
    }
    weights = tuple(ir.Weight(**{**each, "shape": tuple(each["shape"])}) for each in description["weights"])
    for declared in inputs.values():
        check_size(declared.shape or (), declared.where)
    for weight in weights:
        check_size(weight.shape, weight.where, _BYTES_TO_START_A_WEIGHT)
    rules = tuple(_rule(entry) for entry in description["rules"])
    entries = {entry["key"]: entry for entry in description["predicates"]}
    numbers: dict[str, list[int]] = {key: [] for key in entries}
    for number, rule in enumerate(rules):
        numbers[rule.head].append(number)
    rules_of = {key: [rules[number] for number in numbers[key]] for key in entries}

    activations = _activations(description, entries, rules_of)
    groups = _groups(rules_of)
    shapes = Shapes(inputs, weights, activations)
    for group in groups:
        shapes.settle({key: rules_of[key] for key in group})
    predicates = {
        key: ir.Predicate(
            shapes.known[key] or (),
            shapes.joined[key],
            activations[key],
            entry["combine"],
            entry["hidden"],
            tuple(numbers[key]),
            _fixpoint(entry["fixpoint"]),
            entry.get("role", ""),
        )
        for key, entry in entries.items()
    }
    outputs = {each["key"]: _output(each, predicates[each["key"]].shape) for each in description["outputs"]}
    return ir.Program(
        inputs,
        outputs,
        weights,
        predicates,
        rules,
        groups,
        {name: ir.Network(tuple(shape), where) for name, shape, where in description["networks"]},
        {entry["key"]: _source(entry) for entry in description["sources"]},
        frozenset((key, position) for key, position in description["label_columns"]),
        {(key, position): where for key, position, where in description["read_columns"]},
        frozenset((key, position) for key, position in description.get("entry_columns", ())),
        frozenset(description.get("unused", ())),
        tuple(ir.FactPredicate(*entry) for entry in description.get("fact_predicates", ())),
        description["splits"],
        description["fingerprint"],
        description["context"],
        description.get("circuit_limit", 0),
        description.get("best_proofs"),
        description,
    )


def _fixpoint(setting: Sequence[Any] | None) -> ir.Fixpoint | None:
    if setting is None:
        return None
    (tolerance, max_steps, bound), where = setting
    return ir.Fixpoint(float(tolerance), int(max_steps), None if bound == "none" else float(bound), where)


def _column(
    name: str, kind: Any, default: str | float | None = None, separator: str | None = None
) -> ir.Column:
    return ir.Column(name, kind, default=default, separator=separator)


def _source(entry: Mapping[str, Any]) -> ir.TableSource:
    columns, values, example = (tuple(starmap(_column, entry[k])) for k in ("columns", "values", "example"))
    flags = entry.get("flags", ())
    return ir.TableSource(
        entry["kind"],
        entry["name"],
        columns,
        values,
        next(iter(example), None),
        entry["where"],
        distinct="distinct" in flags,
        earlier_outcomes="earlier_outcomes" in flags,
        sparse="sparse" in flags,
    )


def _rule(entry: Mapping[str, Any]) -> ir.Rule:
    slots = tuple(ir.Slot(**{**slot, "weights": tuple(slot["weights"])}) for slot in entry["slots"])
    values = tuple(_expression(value, entry["where"]) for value in entry["values"])
    return ir.Rule(entry["head"], entry["where"], entry["text"], slots, values)


def _expression(term: Sequence[Any], where: str) -> ir.Expression:
    match term:
        case ["number", value]:
            return ir.Number(value)
        case ["slot", column]:
            return ir.Read(column)
        case ["weight", name, declaration]:
            return ir.Member(name, declaration)
        case ["aggregate", kind, inner]:
            return ir.Aggregate(kind, _expression(inner, where))
        case ["network", name, shape, written]:
            arguments = tuple(_expression(each, where) for each in written)
            return ir.Call("network", arguments, (name, tuple(shape)))
        case ["attend", inner]:
            return ir.Attend(_expression(inner, where))
    _, name, written = term
    try:
        split = len(written) - find_function(name, len(written)).constants
    except Mismatch:
        raise ModelError(f"{where}: the function {name} is not registered") from None
    arguments = tuple(_expression(argument, where) for argument in written[:split])
    return ir.Call(name, arguments, tuple(_constant(argument, name, where) for argument in written[split:]))


def _constant(term: Sequence[Any], function: str, where: str) -> Any:
    match term:
        case ["number", value]:
            return int(value) if value.is_integer() and abs(value) < 1 << 63 else value
        case ["text", text]:
            return text
        case ["apply", "list", elements]:
            return tuple(_constant(element, function, where) for element in elements)
    raise ModelError(f"{where}: the bounds, size, shape or rate of {function} must be written as numbers")


def _activations(
    description: Mapping[str, Any], entries: Mapping[str, Any], rules_of: Mapping[str, Sequence[ir.Rule]]
) -> dict[str, str]:
    def uses_weight(key: str) -> bool:
        """A probability's own weights do not count."""
        return not entries[key].get("role") and any(
            any(isinstance(part, ir.Member) for value in rule.values for part in ir.parts(value))
            or any(
                slot.kind == "weight" or (entries.get(slot.key, {}).get("hidden") and uses_weight(slot.key))
                for slot in rule.slots
            )
            for rule in rules_of[key]
        )

    default = _activation(description["activation"]) or "tanh"
    outputs = {entry["key"] for entry in description["outputs"]}
    return {
        key: _activation(entry["activation"])
        or (default if not entry["hidden"] and key not in outputs and uses_weight(key) else "identity")
        for key, entry in entries.items()
    }


def _activation(setting: Sequence[str] | None) -> str | None:
    if setting is None:
        return None
    name, where = setting
    try:
        if not find_function(name, 1).stands_for:
            return name
    except Mismatch:
        pass
    raise ModelError(f"{where}: unknown activation {name}: name a function of one value, such as relu")


def _groups(rules_of: Mapping[str, Sequence[ir.Rule]]) -> tuple[tuple[str, ...], ...]:
    reads = {
        key: {slot.key for rule in rules for slot in rule.slots if slot.key in rules_of}
        for key, rules in rules_of.items()
    }
    groups: dict[frozenset[str], list[str]] = {}
    for key in rules_of:
        groups.setdefault(frozenset(reachable([key], reads.__getitem__)), []).append(key)
    # A group reaches more than any group that it reads.
    return tuple(tuple(groups[reached]) for reached in sorted(groups, key=len))


def _output(entry: Mapping[str, Any], shape: ir.Shape) -> ir.Output:
    key, task, where = entry["key"], entry["task"], entry["where"]
    classes = tuple(tuple(cell) if isinstance(cell, list) else cell for cell in entry["classes"])
    names = entry.get("names", ())  # or their number
    if task == "classes":
        wanted: ir.Shape = (len(classes),)
    elif names:
        wanted = (names if isinstance(names, int) else len(names),)
        shape = wanted if {shape, wanted} <= set(ir.SCALARS) else shape
    else:
        shape = () if shape in ir.SCALARS else shape
        wanted = shape if task == "regression" else ()
    if shape != wanted:
        subject = "a value for each label" if names else f"the task {task}"
        raise ModelError(
            f"{where}: shape mismatch: {subject} needs {key} to have the shape {ir.shape_text(wanted)},"
            f" but its rules give {ir.shape_text(shape)}"
        )
    unproved = entry["unproved"]
    if unproved is not None:
        unproved = _unproved_score(unproved, classes, shape, bounded=task != "regression")
        if unproved is None:
            raise ModelError(f"{where}: unproved({ir.value_text(entry['unproved'])}) is not a score of {key}")
    names = tuple(range(names) if isinstance(names, int) else names)
    ranking = ir.Ranking(**entry["ranking"]) if entry.get("ranking") else None
    rows = _output_rows(entry.get("rows"))
    return ir.Output(task, classes, unproved, shape, where, names=names, rows=rows, ranking=ranking)


def _output_rows(entry: Mapping[str, Any] | None) -> ir.OutputRows:
    if entry is None:
        return ir.OutputRows()
    return ir.OutputRows(
        tuple(starmap(_column, entry["columns"])),
        entry["time"],
        entry["entities"],
        tuple(entry["entity_columns"]),
        entry["default_time"],
        entry["label_input"],
        tuple(entry["label_positions"]),
    )


def _unproved_score(written: Any, classes: Sequence[Any], shape: ir.Shape, *, bounded: bool) -> Any:
    names = [list(name) if isinstance(name, tuple) else name for name in classes]
    chosen = list(written) if isinstance(written, tuple) else written
    if chosen in names:
        return [float(name == chosen) for name in names]
    try:
        score = np.broadcast_to(np.array(written), shape)
    except ValueError:
        return None
    if score.dtype.kind not in "if" or (bounded and not ((score >= 0) & (score <= 1)).all()):
        return None
    return score.astype(float).tolist()
