"""What a number or a name in a body is made of: cells of scanned rows, and results of `aggregate_all`.

In `[A] :: logs(Row) :- amounts(Row, X), A is log(X)`, A is made of the second cell of `amounts`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array
from pyneuro.explain.rows.bindings import first_solutions
from pyneuro.grounding.sets.frame import Frame
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.ir.reach import reachable
from pyneuro.ir.steps import Ask, Call, Either, Fold, Scan, Step, Tally, Top, variables_of
from pyneuro.ir.terms import Term, Variable, variables_in


@dataclass(slots=True)
class Origins:
    cells: list[tuple[Scan, int]] = field(default_factory=list)  # each with the argument's position
    folds: list[tuple[Tally, Fold]] = field(default_factory=list)
    arguments: list[Variable] = field(default_factory=list)  # of the head, that no scan has
    hidden: list[Step] = field(default_factory=list)  # helpers, and other steps that read data


class Flow:
    """Which step gives each variable of a body its value."""

    def __init__(self, steps: Sequence[Step], given: Collection[Variable], inputs: Collection[str]) -> None:
        self.steps, self.given, self.inputs = steps, given, inputs
        self.givers: dict[Variable, Step] = {}
        self.known_before: dict[int, set[Variable]] = {}  # by a step's id
        known = set(given)
        for step in steps:
            self.known_before[id(step)] = set(known)
            own = _bound_by(step)
            self.givers |= dict.fromkeys(own - known, step)
            if isinstance(step, Scan) and step.key in inputs:  # it also names the head's arguments
                self.givers |= dict.fromkeys(own - self.givers.keys(), step)
            known |= own

    def origins(self, term: Term) -> Origins:
        found = Origins()
        for variable in reachable(dict.fromkeys(variables_in(term)), self._made_of):
            match step := self.givers.get(variable):
                case None:
                    found.arguments.append(variable)
                case Scan(key, arguments) if key in self.inputs and variable in arguments:
                    found.cells.append((step, arguments.index(variable)))
                case Tally(folds):
                    found.folds += [(step, fold) for fold in folds if fold.result == variable]
                case _ if self.reads_data(step):
                    found.hidden.append(step)
        # A cell that only repeats an argument, as the time of the prediction does, comes last.
        found.cells.sort(key=lambda cell: cell[0].arguments[cell[1]] in self.given)
        return found

    def _made_of(self, variable: Variable) -> list[Variable]:
        step = self.givers.get(variable)
        if step is None or self.reads_data(step):
            return []
        return [each for each in variables_of(step) if each in self.known_before[id(step)]]

    def reads_data(self, step: Step) -> bool:
        match step:
            case Scan(key):
                return key in self.inputs
            case Either(branches):
                return any(self.reads_data(inner) for branch in branches for inner in branch.steps)
            case Call():
                return bool(step.reads)
        return isinstance(step, Ask | Top | Tally)

    def with_steps(self, instead_of: Step, steps: Sequence[Step]) -> "Flow":
        every = [each for step in self.steps for each in (steps if step is instead_of else [step])]
        return Flow(every, self.given, self.inputs)


def opened(prover: SetProver, flow: Flow, term: Term, frame: Frame) -> Iterator[tuple[Array, Flow, Frame]]:
    """With each helper that the term comes from replaced by the clause that holds, and its variables bound.

    Each piece has some rows of the frame.
    """
    helper = next((step for step in flow.origins(term).hidden if isinstance(step, Either | Top)), None)
    rest = np.arange(len(frame))
    for steps in alternatives(helper) if helper else ():
        own, inner = first_solutions(prover, steps, frame.take(rest)) if len(rest) else (rest, frame)
        if len(own) and helper:
            for rows, *found in opened(prover, flow.with_steps(helper, steps), term, inner):
                yield rest[own][rows], *found  # type: ignore[misc]
            rest = np.delete(rest, own)
    if len(rest):
        yield rest, flow, frame.take(rest)


def alternatives(step: Either | Top) -> list[Sequence[Step]]:
    return [step.steps] if isinstance(step, Top) else [branch.steps for branch in step.branches]


def _bound_by(step: Step) -> set[Variable]:
    match step:
        case Either() | Call():
            return set(step.binds)
        case Top():
            return set(step.call.binds)
        case Tally(folds):
            return set(variables_in(*(fold.result for fold in folds)))
    return set(variables_of(step))
