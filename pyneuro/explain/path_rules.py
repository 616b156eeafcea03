"""The rules and paths behind a link. A rule's share is what the logit would lose without it alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.bound import BoundData
from pyneuro.explain.answers import Proved
from pyneuro.explain.results import Explanation, Influence, Step
from pyneuro.grounding.path_rules.edges import NOTHING, Asked
from pyneuro.grounding.path_rules.evidence import Applying, StepRules
from pyneuro.grounding.path_rules.walks import likeliest_walk
from pyneuro.grounding.path_rules.wording import Wording
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.path_goals import rulebook
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.work import Work
from pyneuro.ir.program import cell_text
from pyneuro.ir.steps import Call, inlined
from pyneuro.ir.terms import Compound, Term
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.prolog_text import constant

_PATHS, _CONSTANT_RULES = 20, 4  # the most that are tried


@dataclass(frozen=True, slots=True, eq=False)
class _Reason:
    text: str
    facts: tuple[str, ...]
    evidence: Array  # without it


def evidence_input(model: Model) -> tuple[str, Term, Term] | None:
    """The input whose only goal is end_evidence/6 of its own arguments, and that goal's graph and rules."""
    for key, declared in model.program.inputs.items():
        clauses = (
            model.source.bodies.clauses(key, (True,) * 3) if declared.computed and key.endswith("/3") else ()
        )
        match [(each.head, tuple(inlined(each.steps))) for each in clauses]:
            case [(head, (Call("path_rules", Compound("end_evidence", (triple, rule, *given, _))),))]:
                if tuple(given) == head:
                    return key, triple, rule
    return None


def by_paths(model: Model, bound: BoundData, answer: Proved, sizes: Sequence[int]) -> list[Explanation]:
    """With each number of rules. Empty unless the answer reads the evidence for its own link alone."""
    found = evidence_input(model)
    if found is None or bound.examples:
        return []
    explained = with_prover(model.source, bound, partial(_reasons, answer, *found), insist=True)
    if explained is None:
        return []
    grounded, reasons = explained

    def logit(evidence: Array) -> float:
        forest = replace(
            grounded.forest, inputs=grounded.forest.inputs | {found[0]: evidence[None].astype(np.float64)}
        )
        return float(model.predict(Graph.compile(model.program, replace(grounded, forest=forest)))[0].value)

    score = logit(grounded.forest.inputs[found[0]][0])
    lines = [Step("rule", each.text, score - logit(each.evidence), given=each.facts) for each in reasons]
    lines.sort(key=lambda each: -abs(each.share))
    return [_explanation(answer, score, lines[:size]) for size in sizes]


def _explanation(answer: Proved, score: float, lines: Sequence[Step]) -> Explanation:
    influences: dict[str, float] = {}
    for line in lines:
        for fact in line.given:
            influences[fact] = influences.get(fact, 0) + line.share
    facts = sorted(
        (Influence(*each, "") for each in influences.items()), key=lambda each: -abs(each.influence)
    )
    rest = Step(
        "more",
        "the other rules, and how many links the two entities have",
        score - sum(s.share for s in lines),
    )
    proof = Step("atom", answer.atom, score, score, steps=(*lines, rest))
    return Explanation(answer.atom, None, score, "logit", score, proof, tuple(facts))


def _reasons(
    answer: Proved, key: str, triple: Term, rule: Term, prover: SetProver
) -> tuple[Grounded, list[_Reason]] | None:
    book = rulebook(prover.source, prover.data, prover.runner, triple, rule)
    [(_, _, goal)] = prover.calls.read_goals([answer.atom])
    grounded = grounded_by(prover, prove_queries(prover, [answer.atom], Work.of(prover.data, (0, 1), None)))
    if book is None or not isinstance(goal, Compound) or len(goal.arguments) != 3:
        return None
    codes = prover.unifier.ground_codes(goal.arguments)
    read = grounded.forest.inputs[key]
    relations, sources, ends = codes[:, None]
    if len(read) != 1 or not np.array_equal(read, book.evidence(relations, sources, ends, lambda: None)[1]):
        return None
    step, (source, end) = int(book.steps(codes[:1])[0]), book.nodes(codes[1:])[:, None]
    asked = Asked(step, source, np.where(book.edges.has(step, source, end), end, NOTHING))
    relations, entities = (
        [
            cell_text(cell) if isinstance(cell, tuple) else constant(cell)
            for cell in book.constants.cells(each)
        ]
        for each in (book.relations, np.append(book.entities, codes[1]))
    )
    own = book.of_step(step)
    applying = own.applying(asked, own.follow(asked), end)
    wording = Wording(book.edges, relations, entities)
    return grounded, [*_paths(own, asked, applying, wording), *_constant_rules(own, asked, applying, wording)]


def _paths(own: StepRules, asked: Asked, applying: Applying, wording: Wording) -> Iterator[_Reason]:
    arrivals = applying.arrivals
    for entry in np.argsort(-np.abs(own.terms(arrivals)), kind="stable")[:_PATHS]:
        rule = own.paths[arrivals.paths[entry]]
        nodes = likeliest_walk(own.edges, asked, rule.path, int(applying.cells[0]))
        facts = wording.links(rule.path, [wording.entities[node] for node in nodes])
        others = replace(applying, arrivals=arrivals.where(np.arange(len(arrivals.paths)) != entry))
        text = _counted(wording.rule(own.step, rule), rule.right, rule.cases)
        yield _Reason(text, tuple(facts), own.evidence(asked, others)[0])


def _constant_rules(own: StepRules, asked: Asked, applying: Applying, wording: Wording) -> Iterator[_Reason]:
    source, end = int(asked.sources[0]), int(applying.cells[0])
    for way, step, holder, named in (("ahead", own.step, source, end), ("back", own.step ^ 1, end, source)):
        uses = getattr(applying, way)
        for entry in np.argsort(-uses.confidences, kind="stable")[:_CONSTANT_RULES]:
            body, others = uses.properties[entry], uses.where(np.arange(len(uses.cells)) != entry)
            text = _counted(wording.constant_rule(step, named, body), uses.right[entry], uses.cases[entry])
            fact = wording.having(body, wording.entities[holder])
            yield _Reason(text, (fact,), own.evidence(asked, replace(applying, **{way: others}))[0])


def _counted(rule: str, right: float, cases: float) -> str:
    return f"{rule}  (right in {right:,.0f} of {cases:,.0f})"
