"""Put circuits into a forest, as groundings of the rules of prolog/pyneuro/language/probabilities.pl."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, owners_of, stable_order
from pyneuro.circuits.circuit import FALSE, TRUE
from pyneuro.circuits.formulas import Choice
from pyneuro.errors import GroundingError
from pyneuro.grounding.collect import first_atoms
from pyneuro.grounding.compiling import Compiled, Compiler
from pyneuro.grounding.prover import Proofs
from pyneuro.grounding.result import Grounded
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Queries
from pyneuro.ir.program import CIRCUIT, Program, Read, shape_text
from pyneuro.language.functions.chances import IMPOSSIBLE, impossible_evidence
from pyneuro.language.source import Source

Asker = tuple[int, str]  # a hidden atom whose value is a probability, and its predicate


def with_circuits(source: Source, grounded: Grounded, proofs: Sequence[Proofs]) -> Grounded:
    program, labels = source.program, grounded.queries.labels
    compiler = Compiler(source, precise_near_one=any((each != 1).any() for each in labels.values()))
    linker = Linker(program, grounded.forest, compiler)
    for compiled, askers, first in each_circuit(program, grounded.forest, proofs, compiler):
        linker.link(compiled, askers, first)
    if program.best_proofs:
        source.remark(f"Each probability is a lower bound, from its best {program.best_proofs:,} proofs.")
    forest = linker.forest()
    report = replace(grounded.report, groundings=tuple(len(each.heads) for each in forest.rules))
    return Grounded(forest, _without_impossible(program, forest, grounded.queries, linker.impossible), report)


def each_circuit(
    program: Program, forest: Forest, proofs: Sequence[Proofs], compiler: Compiler
) -> Iterator[tuple[Compiled, list[Asker], int]]:
    """With who asked each of its questions, and where its thread's atoms start."""
    firsts = first_atoms(proofs)
    asked: list[dict[int, Asker]] = [{} for _ in proofs]
    for key, predicate in program.predicates.items():
        if predicate.role == "probability":
            own = forest.rules[predicate.rules[0]]
            threads = np.searchsorted(firsts, own.heads, "right") - 1
            nodes = forest.numbers[own.columns[0]].astype(np.int64)
            for thread, node, atom in zip(threads.tolist(), nodes.tolist(), own.heads.tolist(), strict=True):
                asked[thread][node] = atom, key
    for thread, askers, first in zip(proofs, asked, firsts, strict=False):
        places = {node: place_of(program, askers[node][1]) for node in sorted(askers)}
        for compiled in compiler.compiled(thread.formulas, places):
            yield compiled, [askers[node] for node in compiled.asked], first


def place_of(program: Program, key: str) -> str:
    return program.rules[program.predicates[key].rules[0]].where


class Linker:
    def __init__(self, program: Program, forest: Forest, compiler: Compiler) -> None:
        self._program, self._forest, self._compiler = program, forest, compiler
        self._number_rule, self._edge_rule, *others = program.predicates[CIRCUIT].rules
        self._outcome_rules = {program.rules[number].slots[0].key: number for number in others}
        self._atom_count = forest.atom_count
        self._edges: list[tuple[Array, Array, Array]] = []
        self._rows: dict[int, list[tuple[int, ...]]] = defaultdict(list)  # of the other rules
        self._numbers: dict[float, int] = {}
        self._constants: dict[float, int] = {}  # their atoms
        self._outcomes: dict[tuple[int, int], int] = {}  # by the atom of the probabilities, and a position
        self.impossible: list[int] = []  # the askers whose goal holds in no world

    def _new_atoms(self, count: int) -> int:
        self._atom_count += count
        return self._atom_count - count

    def _number(self, value: float) -> int:
        return self._numbers.setdefault(value, len(self._forest.numbers) + len(self._numbers))

    def _constant(self, logarithm: float) -> int:
        if logarithm not in self._constants:
            self._constants[logarithm] = atom = self._new_atoms(1)
            self._rows[self._number_rule].append((atom, self._number(max(logarithm, IMPOSSIBLE))))
        return self._constants[logarithm]

    def _learnt(self, choice: Choice, position: int, first: int) -> int:
        if (key := (first + choice.atom, position)) not in self._outcomes:
            if math.prod(shape := self._program.predicates[choice.key].shape) != choice.count:
                raise GroundingError(
                    f"{self._compiler.place(choice.site)}: this choice needs {choice.count} probabilities,"
                    f" and its value has the shape {shape_text(shape)}."
                    " For a vector, write Vector :: Atom for Goal"
                )
            self._outcomes[key] = atom = self._new_atoms(1)
            self._rows[self._outcome_rules[choice.key]].append((atom, key[0], self._number(position)))
        return self._outcomes[key]

    def outcome_atoms(self, compiled: Compiled, wanted: Array, first: int) -> Array:
        """[outcomes] for each that is wanted, the atom of its logarithm."""
        starts, logs = compiled.circuit.starts, compiled.known_logs()
        owners = owners_of(starts)[wanted]
        found = np.full(len(logs), ABSENT)
        found[wanted] = [
            self._learnt(choice, position, first)
            if (choice := compiled.choices[owner]).key
            else self._constant(log)
            for owner, position, log in zip(
                owners.tolist(), (wanted - starts[owners]).tolist(), logs[wanted].tolist(), strict=True
            )
        ]
        return found

    def link(self, compiled: Compiled, askers: Sequence[Asker], first: int) -> None:
        circuit, is_learnt = compiled.circuit, any(each.key for each in compiled.choices)
        values = self._nodes(compiled, first) if is_learnt else circuit.log_values(compiled.known_logs())
        for (atom, key), roots in zip(askers, circuit.roots, strict=True):
            _, alone, against = self._program.predicates[key].rules
            one, other = values[roots].tolist()
            if compiled.has_opposites:
                self._rows[against].append((atom, one, other))
            elif is_learnt:
                self._rows[alone].append((atom, one))
            elif other > -math.inf:
                self._rows[alone].append((atom, self._constant(min(one - other, 0.0))))
            if (roots == FALSE).all() or (not is_learnt and other == -math.inf):
                raise impossible_evidence(place_of(self._program, key))
            self.impossible += [atom] * bool(roots[0] == FALSE)

    def _nodes(self, compiled: Compiled, first: int) -> Array:
        """Their atoms."""
        circuit = compiled.circuit
        leaves = self.outcome_atoms(compiled, np.flatnonzero(np.bincount(circuit.outcomes)), first)
        atoms = np.arange(-2, circuit.size - 2) + self._new_atoms(circuit.size - 2)
        atoms[FALSE], atoms[TRUE] = self._constant(-math.inf), self._constant(0.0)
        self._edges.append(
            (atoms[owners_of(circuit.offsets)], leaves[circuit.outcomes], atoms[circuit.children])
        )
        return atoms

    def forest(self) -> Forest:
        rules = list(self._forest.rules)
        for predicate in self._program.predicates.values():
            if predicate.role == "probability":
                none = np.zeros(0, np.int64)
                rules[predicate.rules[0]] = Groundings(none, (none,))
        for number, rows in self._rows.items():
            table = np.array(rows, np.int64)
            heads, *columns = np.ascontiguousarray(table[stable_order(table[:, 0])].T)
            rules[number] = Groundings(heads, tuple(columns))
        if self._edges:
            heads, *columns = map(np.concatenate, zip(*self._edges, strict=True))
            rules[self._edge_rule] = Groundings(heads, tuple(columns))
        numbers = np.concatenate([self._forest.numbers, list(self._numbers)])
        return replace(self._forest, atom_count=self._atom_count, rules=tuple(rules), numbers=numbers)


def _without_impossible(program: Program, forest: Forest, asked: Queries, impossible: list[int]) -> Queries:
    """A positive label on a probability that is 0 whatever the weights counts as one without a proof."""
    atoms, reasons = asked.atoms.copy(), asked.reasons.copy()
    for key, labels in asked.labels.items():
        rules = program.predicates[key].rules
        rule, own = program.rules[rules[0]], forest.rules[rules[0]]
        if (
            len(rules) == 1
            and rule.values == (Read(0),)
            and program.role_of(rule.slots[0].key) == "probability"
        ):
            rows = np.flatnonzero(asked.predicates == asked.keys.index(key))[labels.reshape(len(labels)) > 0]
            lost = rows[np.isin(atoms[rows], own.heads[np.isin(own.columns[0], impossible)])]
            atoms[lost], reasons[lost] = ABSENT, f"\n  {rule.where}: its goal holds in no world"
    return replace(asked, atoms=atoms, reasons=reasons)
