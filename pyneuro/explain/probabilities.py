"""Which facts a probability turns on, and the most probable world."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.circuits.circuit import FALSE
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import GroundingError
from pyneuro.explain.answers import Proved, bound_question
from pyneuro.explain.results import Effect, MostProbable, Probability, ProbabilityExplanation
from pyneuro.grounding.collect import collect
from pyneuro.grounding.compiling import Compiled, Compiler
from pyneuro.grounding.ground import world_of
from pyneuro.grounding.linking import Linker, each_circuit, place_of
from pyneuro.grounding.prover import Prover
from pyneuro.ir.forest import Queries
from pyneuro.ir.program import CIRCUIT
from pyneuro.language.functions.chances import IMPOSSIBLE, impossible_evidence
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.ties import ranked

_NO_EFFECT = 1e-12


class _Named(NamedTuple):
    """A choice in words."""

    where: str
    body: str
    heads: list[str]

    def outcome(self, position: int) -> str:
        """A rule's choice says whether the rule applies, which its head alone would not."""
        is_none = position == len(self.heads)
        head = ";".join(self.heads) if is_none else self.heads[position]
        text = head if self.body == "true" else f"{head}:-{self.body}"
        text = text if self.body == "true" and not (is_none and self.heads[1:]) else f"({text})"
        return f"\\+{text}" if is_none else text


@dataclass(frozen=True, slots=True, eq=False)
class _Question:
    where: str
    compiled: Compiled
    roots: Array
    logs: Array  # [outcomes], with the model's present weights
    names: list[_Named]


def _questions(model: Model, bound: BoundData, goal: str, world: int | None) -> tuple[list[_Question], Graph]:
    """Those that the goal's proof asks, and its own graph."""
    source, program = model.source, model.program

    def names() -> dict[int, _Named]:
        found = engine.call("pyneuro_formulas:choice_texts(M, Choices, Texts)", M=source.module)
        return {k: _Named(w, b, h) for k, (w, b, *h) in zip(found["Choices"], found["Texts"], strict=True)}

    (proofs,) = Prover(source, bound, [goal], world=world, after_world=names).run(progress=False)
    grounded, compiler = (
        collect(program, bound, [proofs], labelled=False),
        Compiler(source, precise_near_one=False),
    )
    linker = Linker(program, grounded.forest, compiler)
    circuits, outcomes = list(each_circuit(program, grounded.forest, [proofs], compiler)), []
    for compiled, askers, first in circuits:
        linker.link(compiled, askers, first)
        outcomes.append(linker.outcome_atoms(compiled, np.arange(compiled.circuit.starts[-1]), first))
    grounded = replace(grounded, forest=linker.forest())
    atoms = np.concatenate([np.zeros(0, np.int64), *outcomes])
    answers = model.predict(Graph.compile(program, replace(grounded, queries=_asking(atoms))))
    logs = np.array([each.value if each.value > IMPOSSIBLE / 2 else -np.inf for each in answers])
    questions, numbers = [], {id(choice): first for first, choice in proofs.formulas.choices.items()}
    for (compiled, askers, _), own in zip(
        circuits, np.split(logs, np.cumsum(list(map(len, outcomes)), dtype=int)), strict=False
    ):
        named = [proofs.notes[0][numbers[id(choice)]] for choice in compiled.choices]
        own = np.where(np.isnan(known := compiled.known_logs()), own, known)  # those have all their digits
        for (_, key), roots in zip(askers, compiled.circuit.roots, strict=True):
            questions.append(_Question(place_of(program, key), compiled, roots, own, named))
    return questions, Graph.compile(program, grounded)


def _asking(atoms: Array) -> Queries:
    blank, none = np.full(len(atoms), "", object), np.full(len(atoms), None, object)
    return Queries(blank, none, (CIRCUIT,), np.zeros(len(atoms), np.int64), atoms, none, blank, {})


def by_facts(model: Model, bound: BoundData, answer: Proved) -> ProbabilityExplanation | None:
    """None if the answer's proof asks for no probability."""
    questions, graph = _questions(model, bound, answer.atom, world_of(bound, answer.example))
    if not questions:
        return None
    score, missing = model.predict(graph)[0].value, tuple(model.missing_members(graph))
    return ProbabilityExplanation(
        answer.atom, answer.example, score, tuple(map(_explained, questions)), missing
    )


def _explained(question: _Question) -> Probability:
    circuit, logs = question.compiled.circuit, question.logs
    holds, other = circuit.log_values(logs)[question.roots]
    yes, rest = (circuit.log_values_given(logs, root) for root in question.roots.tolist())
    if question.compiled.has_opposites:
        other, rest = np.logaddexp(holds, other), np.logaddexp(yes, rest)
    effects = [each for each in _effects(question, yes, rest) if abs(each.effect) > _NO_EFFECT]
    in_order = ranked(effects, lambda each: abs(each.effect), lambda each: each.fact)
    return Probability(question.where, float(np.exp(holds - other)), tuple(in_order))


def _effects(question: _Question, yes: Array, evidence: Array) -> Iterator[Effect]:
    """For each outcome, if it is picked: the logarithms of the goal with the evidence, and of that alone."""
    for named, start in zip(question.names, question.compiled.circuit.starts.tolist(), strict=False):
        own = slice(start, start + len(named.heads) + 1)
        for position in range(len(named.heads)):
            others = question.logs[own].copy()
            others[position] = -np.inf
            if others.max() == -np.inf:  # a certain outcome is compared with none
                others[-1] = 0
            with np.errstate(invalid="ignore"):
                if_true = np.exp(yes[own][position] - evidence[own][position])
                if_false = np.exp(
                    np.logaddexp.reduce(others + yes[own]) - np.logaddexp.reduce(others + evidence[own])
                )
            if np.isfinite(if_true + if_false):  # else the evidence settles it
                chance = np.exp(question.logs[own][position])
                yield Effect(named.outcome(position), named.where, *map(float, (chance, if_true, if_false)))


def most_probable(
    model: Model,
    data: Data | BoundData | None = None,
    evidence: str = "true",
    *,
    example: str | int | None = None,
) -> MostProbable:
    """The likeliest outcomes of all the choices on which `evidence`, and the model's own, depend."""
    bound = bound_question(model.source, data, evidence, model.provenance.column_types)
    if not model.program.has_probabilities:
        raise GroundingError(f"{model.source.file}: the model has no probabilistic clause")
    if example is None and len(bound.examples) > 1:
        raise GroundingError("the data has several worlds: pick one with example=")
    goal = f"\\+ \\+ ({evidence.strip().removesuffix('.')}\n)"  # one answer, whatever its variables
    question, *_ = _questions(model, bound, goal, world_of(bound, example))[0]
    circuit, root = question.compiled.circuit, int(question.roots[0])
    if root == FALSE or (total := circuit.log_values(question.logs)[root]) == -np.inf:
        raise impossible_evidence(question.where)
    picked = circuit.likeliest(question.logs, root)
    positions: Any = (picked - circuit.starts[:-1]).tolist()
    facts = sorted(map(_Named.outcome, question.names, positions), key=lambda text: text.lstrip("\\+("))
    return MostProbable(tuple(facts), float(np.exp(question.logs[picked].sum() - total)))
