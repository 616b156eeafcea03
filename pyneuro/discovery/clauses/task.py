"""What is to be learnt from what, as the lines that a model needs to read it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.bias import Bias, Clause
from pyneuro.data.problems import ProblemReader
from pyneuro.data.relation import Relation
from pyneuro.discovery.clauses.symbols import cell_texts
from pyneuro.discovery.programs import Key
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable
from pyneuro.prolog_text import directives, term

# The facts that hold examples, each with the clause that makes a label of them.
_EXAMPLES = {
    "pos/1": "1 :: {0} :- pos({0}).",
    "neg/1": "0 :: {0} :- neg({0}).",
    "example/2": "Label :: {0} :- example({0}, Sign), ( Sign > 0 -> Label = 1 ; Label = 0 ).",
    "example/3": "Label :: {0} :- example({0}, Sign, _), ( Sign > 0 -> Label = 1 ; Label = 0 ).",
}
KNOWN = "<known rules>"
_BASE_CASES, _BESIDE_CUTS = 3, 50  # the most facts


@dataclass(eq=False)
class Task:
    data: Data
    target: Key
    inputs: dict[Key, list[str]]  # each with its declarations
    labels: list[str]  # the declarations and clauses that give them
    bias: Bias
    unused: list[Key] = field(default_factory=list)  # in the data, and never read
    label_inputs: list[Key] = field(default_factory=list)
    times: Key | None = None  # an input of each example's arguments and its time
    rows: Key | None = None  # an input that lists all the target's arguments
    remarks: list[str] = field(default_factory=list)

    @property
    def defined(self) -> list[Key]:
        return list(dict.fromkeys(Key.of(clause.key) for clause in self.bias.clauses if clause.key))

    def needs(self, used: Iterable[Key]) -> tuple[list[Key], list[Clause]]:
        """The inputs and the clauses that these predicates may call, themselves included."""
        calls: dict[str, list[str]] = defaultdict(list)
        for clause in self.bias.clauses:
            calls[Key.of(clause.key).name if clause.key else ""] += clause.names
        names = set(
            reachable(dict.fromkeys(key.name for key in used), lambda name: calls[name] if name else ())
        )
        clauses = [each for each in self.bias.clauses if each.key and Key.of(each.key).name in names]
        declared = (each for each in self.bias.clauses if not each.key and clauses)
        kept = [each for each in declared if _is_needed(each, names, self.inputs, clauses)]
        return [key for key in self.inputs if key.name in names], [*kept, *clauses]

    def declarations(self, inputs: Sequence[Key]) -> list[str]:
        """For a model that reads these inputs, and passes over the rest of the data."""
        own = [line for key in inputs for line in self.inputs[key]]
        spare = [] if self.data.tables else [key for key in (*self.inputs, *self.unused) if key not in inputs]
        return [*own, *directives(*(f"unused({key.indicator})" for key in spare)), *self.labels]

    @property
    def names(self) -> set[str]:
        keys = (self.target, *self.inputs, *self.defined, *self.unused, *self.label_inputs)
        return {key.name for key in keys} | {name for clause in self.bias.clauses for name in clause.names}


def _is_needed(
    directive: Clause, names: set[str], inputs: Collection[Key], clauses: Sequence[Clause]
) -> bool:
    """A table is needed for a predicate that has clauses, and `dynamic` for one that has nothing."""
    defined = {Key.of(each.key).name for each in clauses}
    if directive.text.startswith(":- table"):
        return bool(defined & set(directive.names))
    empty = names - defined - {key.name for key in inputs}
    return not directive.names or bool(empty & set(directive.names) - {"/", ","})


def task_of_facts(data: Data, target: str | None, known: str | None) -> Task:
    bias = _joined(data.biases)
    bias.clauses += known_clauses(known)
    valued = {Key.of(each.key) for each in data.relations if each.values is not None}
    plain = list(
        dict.fromkeys(Key.of(each.key) for each in data.relations if each.values is None and len(each))
    )
    wrapped = {key: _inner_keys(data, key) for key in plain if str(key) in (*_EXAMPLES, "background/1")}
    holders = [key for key, inner in wrapped.items() if inner and str(key) in _EXAMPLES]
    labelled = sorted(valued | {key for holder in holders for key in wrapped[holder]})
    heads = [key for key in labelled if any(mode.name == key.name for mode in bias.heads)]
    goal = _target(labelled if target else heads or labelled, target)
    holders = [key for key in holders if goal in wrapped[key]]
    if goal in plain:
        raise DataError(
            f"some facts of {goal} have a label, and some have none: write each as 1 :: {goal.pattern}"
        )
    if data.biases and not holders and not {Key("pos", 1), Key("neg", 1)} & set(plain):
        holders = [Key("pos", 1), Key("neg", 1)]  # so that a file of such examples will do as well
    for key in wrapped.get(Key("background", 1), ()):
        text = f"{key.call} :- background(({key.call} :- []))."
        bias.clauses.append(Clause(str(key), text, ["background"], "background/1"))
    bias.clauses = [each for each in bias.clauses if each.key != str(goal)]

    stored = [key for key in plain if key not in holders and not (str(key) in _EXAMPLES and wrapped[key])]
    carried = _part_of_program(data, stored, bias.clauses)
    bias.clauses = _in_order(
        _as_clauses(each for each in data.relations if Key.of(each.key) in carried) + bias.clauses
    )
    labels = [
        line for key in holders for line in (f":- input({key}).", _EXAMPLES[str(key)].format(goal.call))
    ]
    inputs = {key: [f":- input({key.indicator})."] for key in stored if key not in carried}
    unused = [key for key in (*plain, *sorted(valued)) if key not in (*inputs, *holders, goal)]
    task = Task(data, goal, inputs, labels, bias, unused, holders)
    if others := sorted(valued - {goal}):
        task.remarks.append(f"Not read, as their facts have values: {', '.join(map(str, others))}.")
    if bias.skipped:
        task.remarks.append(
            f"Directives that were not run: {len(bias.skipped)}. The first is at {bias.skipped[0]}."
        )
    return task


def known_clauses(text: str | None) -> list[Clause]:
    if text is None:
        return []
    reader = ProblemReader()
    reader.read_text(KNOWN, text)
    return _in_order(reader.bias.clauses + _as_clauses(reader.relations()))


def _joined(biases: Sequence[Bias]) -> Bias:
    return Bias(
        [mode for each in biases for mode in each.heads],
        [mode for each in biases for mode in each.bodies],
        all(each.is_complete for each in biases),
        any(each.has_recursion for each in biases),
        {name for each in biases for name in each.single_types},
        [clause for each in biases for clause in each.clauses],
        [text for each in biases for text in each.skipped],
    )


def _inner_keys(data: Data, key: Key) -> list[Key]:
    """The predicates of the atoms that are this one's first argument."""
    cells = [cell for each in data.relations if each.key == str(key) for cell in each.columns[0].tolist()]
    if not all(isinstance(cell, tuple) for cell in cells):
        return []
    engine.consult("discovery/trying")
    return [Key(*each) for each in engine.call("pyneuro_trying:cell_keys(Cells, Keys)", Cells=cells)["Keys"]]


def _target(labelled: Sequence[Key], wanted: str | None) -> Key:
    if not labelled:
        raise DataError(
            "the data has no examples. Write them as labels, as in 1 :: even(0). and 0 :: even(1).; or give"
            " a Popper folder, an Aleph, Progol or GILPS file, or tables with --target TABLE.COLUMN"
        )
    matches = [key for key in labelled if wanted in (None, key.name, str(key))]
    if len(matches) != 1:
        raise DataError(
            f"--target must name one of the predicates that have labels: {', '.join(map(str, labelled))}"
        )
    return matches[0]


def _part_of_program(data: Data, stored: Sequence[Key], clauses: Sequence[Clause]) -> list[Key]:
    """The predicates whose facts go with the clauses, and are not read from the data that is scored.

    They define a constant, as one(1) does, or are base cases, or have their place among clauses with cuts.
    """
    if data.examples or all(not each.key or each.where.startswith(KNOWN) for each in clauses):
        return []
    with_cuts = {each.key for each in clauses if "!" in each.names}
    recursive = {each.key for each in clauses if each.key.rpartition("/")[0] in each.names}
    counts = data.counts()

    def is_program(key: Key) -> bool:
        if str(key) in with_cuts:
            return counts[str(key)] <= _BESIDE_CUTS
        if counts[str(key)] > (_BASE_CASES if str(key) in recursive else int(key.arity == 1)):
            return False
        columns = (own for each in data.relations if each.key == str(key) for own in each.columns)
        return not any(isinstance(cell, str) for own in columns for cell in own.tolist())  # names are data

    return list(filter(is_program, stored))


def _as_clauses(relations: Iterable[Relation]) -> list[Clause]:
    clauses = []
    for each in relations:
        name = Key.of(each.key).quoted
        for row in range(len(each)):
            arguments = cell_texts([column[[row]].tolist()[0] for column in each.columns])
            clauses.append(Clause(each.key, f"{term(name, *arguments)}.", (), each.where(row)))
    return clauses


def _in_order(clauses: Sequence[Clause]) -> list[Clause]:
    """Each predicate's together, and as their file has them."""
    firsts = {key: k for k, key in enumerate(dict.fromkeys(each.key for each in clauses))}
    return sorted(clauses, key=lambda each: (firsts[each.key], int(re.sub(r".*\D", "", each.where) or 0)))
