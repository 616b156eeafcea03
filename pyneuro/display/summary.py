"""What a model declares, as tables of text: for `pyneuro check`, `print(model)` and notebooks."""

from collections.abc import Sequence

from pyneuro.display.rule_text import spaced
from pyneuro.explain.text import COMPONENTS_LISTED, of_table, of_value
from pyneuro.ir.program import Program, Rule, Weight, shape_text
from pyneuro.model.model import Model

ROWS_LISTED = 60

Table = Sequence[tuple[str, ...]]


def declarations(program: Program) -> dict[str, Table]:
    tasks = {key: f"output: {output.kind}" for key, output in program.outputs.items()}
    return {
        "Inputs": [
            (key, "" if found.shape is None else shape_text(found.shape))
            for key, found in program.inputs.items()
        ],
        "Neural predicates": [
            (key, shape_text(predicate.shape), predicate.activation, tasks.get(key, ""))
            for key, predicate in program.predicates.items()
            if not predicate.hidden
        ],
        "Weights": [_weight_row(weight, "family" if weight.family else "") for weight in program.weights],
    }


def _weight_row(weight: Weight, contents: str) -> tuple[str, ...]:
    return weight.name, shape_text(weight.shape), contents, "" if weight.trainable else "fixed"


def written_rules(program: Program) -> list[Rule]:
    """Those of the file and its templates, without the loader's own."""
    return [rule for rule in program.rules if not program.predicates[rule.head].hidden]


def tables(model: Model) -> dict[str, Table]:
    """The declarations, with what the weights now hold. None is empty."""
    found = declarations(model.program)
    found["Weights"] = [_weight_row(each, _contents(model, each)) for each in model.weights.declarations]
    given = {name: type(module).__name__ for name, module in model.named_modules(remove_duplicate=False)}
    found["Networks"] = [
        (name, shape_text(network.shape), given.get(f"networks.{name}", "not given"))
        for name, network in model.program.networks.items()
    ]
    return {heading: rows for heading, rows in found.items() if rows}


def _contents(model: Model, weight: Weight) -> str:
    if weight.family and not model.weights.fixed:
        return "a family, whose members training will find"
    if weight.family:
        names = model.weights.members(weight.name)
        listed = [*names[:COMPONENTS_LISTED], "..."] if len(names) > COMPONENTS_LISTED else names
        return f"a family of {len(names):,}: {', '.join(listed)}" if names else "a family of 0"
    values = model.weights[weight.name].detach()
    if values.is_meta:
        return ""
    if values.numel() > COMPONENTS_LISTED:
        return f"from {values.min():.3g} to {values.max():.3g}"
    return of_value(values.tolist())


def title(model: Model) -> str:
    count = len(written_rules(model.program))
    return "Model of 1 rule" if count == 1 else f"Model of {count:,} rules"


def of_model(model: Model) -> str:
    rules = [(rule.where, spaced(rule.text)) for rule in written_rules(model.program)]
    lines = [title(model)]
    for heading, rows in {**tables(model), **({"Rules": rules} if rules else {})}.items():
        lines.append(of_table(heading, rows[:ROWS_LISTED]))
        if len(rows) > ROWS_LISTED:
            lines.append(f"  ... and {len(rows) - ROWS_LISTED:,} more")
    return "\n".join(lines)
