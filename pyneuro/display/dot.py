"""Graphviz's DOT for a model's rules and for a proof."""

import html
import textwrap
from collections.abc import Iterator, Sequence

import graphviz

from pyneuro.bridge import engine
from pyneuro.display import proofs
from pyneuro.display.rule_text import packed
from pyneuro.explain import text
from pyneuro.explain.places import short_places
from pyneuro.explain.results import Explanation, Failure, ProbabilityExplanation
from pyneuro.ir.program import Call, Member, Program, parts, shape_text
from pyneuro.language.source import Source
from pyneuro.outputs import MARK

Identity = tuple[str, object]  # a predicate, weight, network or rule, and which one

UP, DOWN, SOFT = "#2f81d6", "#e0702a", "#666e78"
LINE_LENGTH = 48
MOST_LINES = 12  # of one text: dot cannot lay out a node of any size

_BOX = {"shape": "box", "style": "rounded,filled", "fillcolor": "white", "color": SOFT, "height": "0.3"}
_INPUT = {"fillcolor": "#dff3e8", "style": "filled"}
_NEURAL = {"fillcolor": "#dfecfa"}
_ORDINARY = {"style": "rounded,dashed"}
_WEIGHT = {"fillcolor": "#fcebd9", "shape": "note", "style": "filled"}
_RULE = {"fillcolor": "#f3f4f6", "style": "filled", "penwidth": "0"}
_USES = {
    "value": {"style": "solid"},
    "weight": {"color": DOWN},
    "condition": {"style": "dashed"},
    "absence": {"style": "dashed", "arrowhead": "odot"},
}


def of_model(source: Source) -> str:
    """Arrows run from what a rule reads to the rule, and on to its head. Those of conditions are dashed."""
    program = source.program
    engine.consult("display/outline")
    goal = "pyneuro_outline:outline(M, Rules, Ordinary)"
    outline = engine.in_thread(lambda: engine.call(goal, M=source.module))
    graph = _digraph("model", rankdir="TB", ranksep="0.35")
    # Nodes are numbered, since in DOT a colon in a name starts a port.
    names: dict[Identity, str] = {}

    def node(kind: str, which: object) -> str:
        return names.setdefault((kind, which), f"n{len(names)}")

    for identity, name, detail, look in _declared(program):
        graph.node(node(*identity), _label(name, detail), **look)
    for key, called in outline["Ordinary"]:
        if key not in program.inputs:
            graph.node(node("predicate", key), _label(key), **_ORDINARY)
        for callee, use in called:
            graph.edge(node("predicate", callee), node("predicate", key), **_USES[use])
    places = short_places(rule.where for rule in program.rules)
    for number, rule in enumerate(program.rules):
        if not program.predicates[rule.head].hidden:
            graph.node(node("rule", number), _label("", packed(rule.text), places[rule.where]), **_RULE)
            graph.edge(node("rule", number), node("predicate", rule.head))
            for identity, use in dict.fromkeys(_reads(program, outline["Rules"], number)):
                graph.edge(node(*identity), node("rule", number), **_USES[use])
    return str(graph.source)


def _declared(program: Program) -> Iterator[tuple[Identity, str, str, dict[str, str]]]:
    for key, found in program.inputs.items():
        shape = "" if found.shape is None else shape_text(found.shape)
        yield ("predicate", key), key, f"input {shape}", _INPUT
    for key, predicate in program.predicates.items():
        if predicate.hidden:
            continue
        details = [
            shape_text(predicate.shape),
            "" if predicate.combine == "sum" else f"{predicate.combine} of rules",
            "" if predicate.activation == "identity" else predicate.activation,
            "" if predicate.fixpoint is None else "fixpoint",
            f"{program.outputs[key].kind} output" if key in program.outputs else "",
        ]
        border = {"peripheries": "2"} if key in program.outputs else {}
        yield ("predicate", key), key, ", ".join(filter(None, details)), _NEURAL | border
    statistics = {member.declaration for found in program.inputs.values() for member in found.statistics}
    for number, weight in enumerate(program.weights):
        if number not in statistics:
            detail = shape_text(weight.shape) + ("" if weight.trainable else " fixed")
            yield ("weight", number), weight.name, detail, _WEIGHT
    for name, network in program.networks.items():
        yield ("network", name), name, f"network {shape_text(network.shape)}", _WEIGHT


def _reads(
    program: Program, conditions: Sequence[Sequence[Sequence[str]]], number: int
) -> Iterator[tuple[Identity, str]]:
    """What a rule uses, and how. Each `for` in it is a hidden rule, whose uses count as its own."""
    rule = program.rules[number]
    for part in (part for value in rule.values for part in parts(value)):
        if isinstance(part, Member) and part.declaration >= 0:
            yield ("weight", part.declaration), "weight"
        elif isinstance(part, Call) and part.function == "network":
            yield ("network", part.constants[0]), "weight"
    for slot in rule.slots:
        if slot.kind == "weight":
            yield from ((("weight", declaration), "weight") for declaration in slot.weights)
        elif slot.key in program.predicates and program.predicates[slot.key].hidden:
            # Of a probability's rules, only the first has what the model says.
            for inner in program.predicates[slot.key].rules[: 1 if program.role_of(slot.key) else None]:
                yield from _reads(program, conditions, inner)
        elif slot.kind != "number":
            yield ("predicate", slot.key), "value"
    yield from ((("predicate", key), use) for key, use in conditions[number])


def of_probabilities(explanation: ProbabilityExplanation) -> str:
    """The facts that change each probability most."""
    query = text.in_world(explanation.query, explanation.example)
    graph = _digraph("probabilities", label=_label(f"{query} = {text.of_value(explanation.score, 10)}"))
    for number, probability in enumerate(explanation.probabilities):
        graph.node(f"p{number}", _label(text.of_value(probability.value), probability.where))
        for place, each in enumerate(probability.facts[: text.FACTS_LISTED]):
            graph.node(name := f"p{number}f{place}", _label(each.fact, text.of_effect(each)))
            graph.edge(name, f"p{number}", text.of_share(each.effect), color=DOWN if each.effect < 0 else UP)
    return str(graph.source)


def of_explanation(explanation: Explanation) -> str:
    """The proof from left to right. A line's colour is the sign of a share, and its width the size."""
    query = text.in_world(explanation.query, explanation.example)
    title = f"{query} = {text.of_value(explanation.score, 10)}"
    graph = _digraph("proof", label=_label(title, f"shares of its {explanation.measure}"))
    walked = list(explanation.proof.walk())
    places = short_places(step.where for _, step in walked)
    sizes = proofs.fractions([step.share for _, step in walked])
    for (name, above), (_, step), size in zip(_tree(walked), walked, sizes, strict=True):
        colour = DOWN if step.share < 0 else UP
        value = "" if step.value is None else text.of_step_value(step.value)
        label = _label(
            f"{text.of_share(step.share)}  {packed(step.rule) if step.kind == 'rule' else step.text}",
            f"{'gives' if step.kind == 'rule' else '='} {value}" if value not in ("", step.text) else "",
            f"if {', '.join(step.given)}" if step.given else "",
            places[step.where],
        )
        look = {"fillcolor": f"{colour}{round(16 + 64 * size):02x}"}
        graph.node(name, label, color=colour, **(_ORDINARY if step.kind in ("more", "offset") else look))
        if above:
            graph.edge(above, name, color=colour, penwidth=f"{0.7 + 5 * size:.1f}", dir="none")
    return str(graph.source)


def of_failure(failure: Failure) -> str:
    graph = _digraph("failure")
    walked = [(0, None), *text.failed_rules(failure.rules, 1)]
    places = short_places(rule.where for _, rule in walked if rule)
    for (name, above), (_, rule) in zip(_tree(walked), walked, strict=True):
        if rule is None:
            title = f"{text.in_world(failure.query, failure.example)} has no proof"
            graph.node(name, _label(title, "" if failure.rules else "there is no such fact"), **_NEURAL)
        else:
            graph.node(name, _label(rule.cause, packed(rule.rule), places[rule.where]), color=DOWN)
            graph.edge(above, name, dir="none")
    return str(graph.source)


def _tree(walked: Sequence[tuple[int, object]]) -> Iterator[tuple[str, str]]:
    """A node's name for each row of a walk, and that of the node above it, which the root lacks."""
    path = [""]
    for number, (depth, _) in enumerate(walked):
        path[depth + 1 :] = [f"n{number}"]
        yield path[-1], path[-2]


def _digraph(name: str, **look: str) -> graphviz.Digraph:
    font = {"fontname": "Helvetica", "fontsize": "11"}
    layout = {"rankdir": "LR", "nodesep": "0.15", "labelloc": "t", "ordering": "out"}
    return graphviz.Digraph(
        name,
        graph_attr={"comment": MARK, **layout, **font, **look},
        node_attr=_BOX | font,
        edge_attr={"color": SOFT, "arrowsize": "0.7"},
    )


def _label(name: str, *details: str) -> str:
    lines = [f"<b>{line}</b>" for line in _lines(name)]
    lines += [f'<font color="#3d444d">{line}</font>' for detail in details for line in _lines(detail)]
    return f"<{'<br/>'.join(lines)}>"


def _lines(words: str) -> list[str]:
    """Even in markup, dot reads a backslash as an escape, and it refuses control characters."""
    printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in words)
    lines = textwrap.wrap(
        printable, LINE_LENGTH, break_on_hyphens=False, max_lines=MOST_LINES, placeholder=" ..."
    )
    return [html.escape(line).replace("\\", "\\\\") for line in lines]
