"""Why an atom has its score."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import GroundingError
from pyneuro.explain.answers import Proved, best_answers, bound_question, listed
from pyneuro.explain.flow import all_shares
from pyneuro.explain.influence import ranked_facts
from pyneuro.explain.results import Explanation, Reasons, RowExplanation
from pyneuro.explain.rows.bindings import BindingProver
from pyneuro.explain.rows.booking import Booking
from pyneuro.explain.rows.ledger import largest
from pyneuro.explain.stored import reads_tables
from pyneuro.explain.text import of_missing_quotes
from pyneuro.explain.trace import trace
from pyneuro.explain.tree import proof_tree
from pyneuro.explain.values import Values
from pyneuro.explain.why_not import failure
from pyneuro.grounding.ground import world_of
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.work import Work
from pyneuro.ir.program import Output, cell_text
from pyneuro.language.goal_dates import GoalDates
from pyneuro.model.graph import Graph
from pyneuro.runtime.modes import evaluating
from pyneuro.ties import first_largest

if TYPE_CHECKING:
    from pyneuro.model.model import Model

Component = int | str | None


def why(
    model: "Model",
    data: Data | BoundData | None,
    goal: str,
    example: str | int | None,
    component: Component,
    steps: int,
    *,
    proof: bool,
) -> Reasons:
    bound = bound_question(model.source, data, goal, model.provenance.column_types)
    answers = best_answers(model, bound, goal, example)
    if not answers:
        raise GroundingError(str(failure(model.source, bound, goal, example)))
    if len(answers) > 1:
        raise GroundingError(_several(goal, answers))
    return explanations(model, bound, answers[0], component, [steps], proof=proof)[0]


def _several(goal: str, answers: list[Proved]) -> str:
    atoms = list(dict.fromkeys(each.atom for each in answers))
    needs = ["name one atom"] * (len(atoms) > 1)
    needs += ["pick a world with example="] * (len({each.example for each in answers}) > 1)
    message = f"{goal} has {len(answers):,} answers, so {' and '.join(needs)}: {listed(answers)}"
    return f"{message}\n{of_missing_quotes(goal, atoms)}".rstrip()


def explanations(
    model: "Model",
    bound: BoundData,
    answer: Proved,
    component: Component,
    sizes: Sequence[int],
    *,
    proof: bool,
) -> Sequence[Reasons]:
    """The same explanation, cut to each number of steps. For tables it has rows, unless `proof` is set."""
    if (steps := min(sizes)) < 1:
        raise GroundingError(f"a proof needs at least one step, not {steps}")
    if model.program.has_probabilities:
        from pyneuro.explain.probabilities import by_facts

        if facts := by_facts(model, bound, answer):
            return [facts] * len(sizes)
    if not proof and model.program.ranked:
        from pyneuro.explain.path_rules import by_paths

        if paths := by_paths(model, bound, answer, sizes):
            return paths
    if not proof and reads_tables(model.program, bound):
        with suppress(Unsuitable):  # only the prover of sets keeps its bindings
            job = partial(_by_rows, model, bound, answer, component, sizes)
            if found := with_prover(model.source, bound, job, kind=BindingProver):
                return found
    return proofs(model, bound, answer, component, sizes)


def proofs(
    model: "Model", bound: BoundData, answer: Proved, component: Component, sizes: Sequence[int]
) -> list[Explanation]:
    with torch.inference_mode(False), evaluating(model):
        traced = trace(model.source, bound, answer.atom, world_of(bound, answer.example))
        values, measure, multiplier, _ = _measured(model, traced.graph, answer, component)
        trees = [proof_tree(traced, values, multiplier, size) for size in sizes]
        score, missing = model.predict(traced.graph)[0].value, tuple(model.missing_members(traced.graph))
        facts = ranked_facts(traced, values, multiplier)
    return [
        Explanation(answer.atom, answer.example, score, measure, tree.share, tree, facts, missing)
        for tree in trees
    ]


def _by_rows(
    model: "Model",
    bound: BoundData,
    answer: Proved,
    component: Component,
    sizes: Sequence[int],
    prover: BindingProver,
) -> list[RowExplanation]:
    """Empty if no cell and no count has a share, as where rules only test conditions."""
    work = Work.of(bound, (0, 1), world_of(bound, answer.example))
    graph = Graph.compile(model.program, grounded_by(prover, prove_queries(prover, [answer.atom], work)))
    if not graph.proved.all():  # a model that draws random numbers
        return []
    with torch.inference_mode(False), evaluating(model):
        values, measure, multiplier, result = _measured(model, graph, answer, component)
        booking = Booking(model.source, prover, values)
        every = all_shares(values, graph.predicates[0], graph.asked.atoms, multiplier)
        book = [entries for shares in every for entries in booking.entries(shares) if len(entries.ids)]
        score, missing = model.predict(graph)[0].value, tuple(model.missing_members(graph))
    rest = result - sum(float(entries.shares.sum()) for entries in book)
    [query] = GoalDates(model.source, bound).with_dates([answer.atom])

    def explained(size: int) -> RowExplanation:
        @cache
        def in_full() -> Explanation:
            [found] = proofs(model, bound, answer, component, [size])
            if not np.allclose(found.score, score, rtol=1e-3, atol=1e-5):
                raise GroundingError(f"the score of {answer} has changed since it was explained: ask again")
            return found

        rows, others = largest(book, size)
        return RowExplanation(
            query, answer.example, score, measure, result, rows, others, rest, missing, in_full
        )

    return list(map(explained, sizes)) if book else []


def _measured(
    model: "Model", graph: Graph, answer: Proved, component: Component
) -> tuple[Values, str, Tensor, float]:
    """The proof's values, and the name, the multiplier and the size of the number that is shared out."""
    values, key = Values(model, graph), graph.predicates[0]
    value = values.atoms(key, graph.asked.atoms)
    if not value.isfinite().all():
        raise GroundingError(f"the value of {answer} is not finite, so it has no shares")
    measure, multiplier = _measure(model.program.outputs.get(key), value, component)
    return values, measure, multiplier, float((multiplier * value).sum())


def _measure(output: Output | None, value: Tensor, component: Component) -> tuple[str, Tensor]:
    """The number to share out: its name, and the multiplier that makes it of the value."""
    flat = value.reshape(-1)
    picked = torch.zeros_like(flat)
    if output is not None and output.classes:
        names = [cell_text(each) for each in output.classes]
        if component is not None and str(component) not in names:
            raise GroundingError(f"{component} is not a class: they are {', '.join(names)}")
        likeliest = int(first_largest(flat.double().softmax(0).numpy(force=True)))
        position = likeliest if component is None else names.index(str(component))
        # Adding the same to every logit changes no score.
        picked -= 1 / max(1, len(names) - 1)
        picked[position] = 1
        return f"logit for {names[position]}, less the others' mean", picked.view_as(value)
    if output is not None and output.names:
        names = [cell_text(each) for each in output.names]
        if component is not None and str(component) not in names:
            raise GroundingError(f"{component} is not a label: they are {', '.join(names)}")
        position = 0 if component is None else names.index(str(component))
        if component is None and output.task == "binary":
            position = int(first_largest(flat.double().numpy(force=True)))
        picked[position] = 1
        return f"{'logit' if output.task == 'binary' else 'value'} for {names[position]}", picked.view_as(
            value
        )
    if component is not None:
        if str(component) not in map(str, range(len(flat))):
            raise GroundingError(
                f"the value has no component {component}: they run from 0 to {len(flat) - 1}"
            )
        picked[int(component)] = 1
        return f"component {component}", picked.view_as(value)
    if len(flat) > 1:
        return "length", torch.nn.functional.normalize(flat, dim=0).view_as(value)
    return "logit" if output and output.task in ("binary", "ranking") else "value", torch.ones_like(value)
