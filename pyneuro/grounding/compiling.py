"""The circuits of the probabilities that a prover was asked, with each mistake in the model's own words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from pyneuro.arrays import Array, groups_of
from pyneuro.bridge import engine
from pyneuro.circuits.best_proofs import with_best_proofs
from pyneuro.circuits.circuit import Circuit
from pyneuro.circuits.components import NegativeCycle
from pyneuro.circuits.diagrams import TooLarge, compile_formula, seconds_for
from pyneuro.circuits.formulas import Choice, Formula, Formulas, Part, parts_of
from pyneuro.errors import GroundingError, LimitError
from pyneuro.language.functions.chances import IMPOSSIBLE, log_outcomes
from pyneuro.language.source import Source

_MOST_REMEMBERED = 5_000_000  # edges


@dataclass(frozen=True, slots=True, eq=False)
class Compiled:
    asked: list[int]  # a node for each of the circuit's questions
    choices: list[Choice]
    circuit: Circuit
    has_opposites: bool

    def known_logs(self) -> Array:
        """[outcomes] their logarithms, or NaN where a neural atom gives them."""
        return np.array([each for choice in self.choices for each in choice.logs], np.float64)


class Compiler:
    def __init__(self, source: Source, *, precise_near_one: bool) -> None:
        """`precise_near_one` also compiles the opposite of each goal that has a learnt probability."""
        self._source, self._is_precise = source, precise_near_one
        self._known: dict[tuple[Formula, bool], Circuit] = {}
        self._edges = 0

    def compiled(self, formulas: Formulas, places: dict[int, str]) -> Iterator[Compiled]:
        """`places` has each node to compile, and the rule that asks for it."""
        _take_logarithms(list(formulas.choices.values()))
        for part in parts_of(formulas, list(places)):
            yield from self._fitting(part, places)

    def _fitting(self, part: Part, places: dict[int, str]) -> Iterator[Compiled]:
        try:
            yield self._compiled(part)
        except NegativeCycle as cycle:
            sites = (part.whole.negations.get(part.nodes[node]) for node in cycle.negated)
            where = self.place(next(each for each in sites if each is not None))
            raise GroundingError(
                f"{where}: a cycle through negation: what this clause negates depends on its own head"
            ) from None
        except TooLarge:
            if len(part.asked) == 1:
                raise self._too_large(part, places[part.asked[0]]) from None
            # One alone is tried first, so that a hopeless one is refused soon.
            middle = (len(part.asked) + 1) // 2
            for some in part.asked[:1], part.asked[1:middle], part.asked[middle:]:
                for smaller in parts_of(part.whole, some):
                    yield from self._fitting(smaller, places)

    def _compiled(self, part: Part) -> Compiled:
        formula, choices = part.formula(), [part.whole.choices[first] for first in part.choices]
        has_evidence = any(evidence for _, evidence in formula.questions)
        opposites = (self._is_precise or has_evidence) and any(each.key for each in choices)
        if count := self._source.program.best_proofs:
            formula = with_best_proofs(formula, list(map(_chances_to_rank_by, choices)), count)
        if (circuit := self._known.get((formula, opposites))) is None:
            circuit = compile_formula(formula, self._source.program.circuit_limit, opposites=opposites)
            if self._edges < _MOST_REMEMBERED:
                self._known[formula, opposites] = circuit
                self._edges += len(circuit.children) + len(formula.derivations)
        return Compiled(part.asked, choices, circuit, opposites)

    def place(self, site: int) -> str:
        goal = "pyneuro_formulas:site_place(M, Site, Place)"
        return str(engine.call(goal, M=self._source.module, Site=site)["Place"])

    def _too_large(self, part: Part, where: str) -> LimitError:
        program = self._source.program
        remedy = (
            "Take fewer proofs" if program.best_proofs else "For a lower bound from the best K proofs, add"
        )
        return LimitError(
            f"{where}: this probability depends on {len(part.choices):,} choices, and its circuit passed the"
            f" limit of {program.circuit_limit:,} nodes or {seconds_for(program.circuit_limit):g} seconds."
            f" {remedy} :- best_proofs(K)."
            " If it is nearly small enough, raise the limit: :- limit(circuit, N)."
        )


def _take_logarithms(choices: Sequence[Choice]) -> None:
    for count, positions in groups_of(np.array([len(each.numbers) for each in choices], np.int64)):
        own = [choices[k] for k in positions.tolist()]
        if count:
            logs = log_outcomes(torch.tensor([each.numbers for each in own], dtype=torch.float64), "")
            rows = logs.masked_fill(logs == IMPOSSIBLE, -math.inf).tolist()
        else:
            rows = [[math.nan] * (each.count + 1) for each in own]
        for choice, row in zip(own, rows, strict=True):
            choice.logs = row


def _chances_to_rank_by(choice: Choice) -> Sequence[float]:
    """Learnt ones change after grounding, so they count as even."""
    return choice.numbers or [1 / max(choice.count, 2)] * choice.count
