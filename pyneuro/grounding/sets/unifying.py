"""Terms against columns: the codes that a bound term has, and the rows that a pattern matches."""

from collections.abc import Iterable, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.sets.calls import Calls
from pyneuro.grounding.sets.frame import SPARE, WORLD, Frame, Goals
from pyneuro.ir.terms import Compound, Constant, Term, Variable, variables_in


class Unifier:
    """A compound term is a constant like any other. Prolog builds it, and takes it apart."""

    def __init__(self, constants: Constants, calls: Calls) -> None:
        self.constants, self.calls = constants, calls
        self._ground_codes: dict[Term, int] = {}

    def codes(self, term: Term, frame: Frame) -> Array:
        """Of a term whose variables are bound."""
        if isinstance(term, Variable):
            return frame.columns[term.number]
        if next(variables_in(term), None):
            return self._built(term, frame)
        return np.full(len(frame), self.ground_codes([term])[0])

    def ground_codes(self, terms: Sequence[Term]) -> Array:
        cells = [term.value for term in terms if isinstance(term, Constant) and term.type != "other"]
        if len(cells) == len(terms):
            return self.constants.of_cells(cells)
        for term in set(terms) - self._ground_codes.keys():
            self._ground_codes[term] = int(self._built(term, Frame(1, {}))[0])
        return np.array([self._ground_codes[term] for term in terms], np.int64)

    def _built(self, term: Term, frame: Frame) -> Array:
        built = Variable(SPARE)
        matches, [codes] = self.calls.answers(Compound("=", (built, term)), [built], frame)
        return codes[matches.starts]

    def goals(self, arguments: Iterable[Term], frame: Frame) -> Goals:
        return Goals(
            len(frame), frame.columns.get(WORLD), tuple(self.codes(each, frame) for each in arguments)
        )

    def match(self, frame: Frame, pairs: Sequence[tuple[Term, Array]]) -> Frame:
        """The rows in which each pattern unifies with its column, with the patterns' variables bound."""
        names = range(SPARE + 1, SPARE + 1 + len(pairs))  # in the frame, so that they lose the same rows
        frame = Frame(
            len(frame), frame.columns | {n: codes for n, (_, codes) in zip(names, pairs, strict=True)}
        )
        for name, (pattern, _) in zip(names, pairs, strict=True):
            if not (free := frame.free(pattern)):
                frame = frame.where(self.codes(pattern, frame) == frame.columns[name])
            elif isinstance(pattern, Variable):
                frame = frame.adding(pattern.number, frame.columns[name])
            else:
                matches, parts = self.calls.answers(Compound("=", (pattern, Variable(name))), free, frame)
                rows = matches.sizes.nonzero()[0]
                bound = {v.number: part[matches.starts[rows]] for v, part in zip(free, parts, strict=True)}
                frame = Frame(len(rows), frame.take(rows).columns | bound)
        return frame.only(frame.columns.keys() - set(names))
