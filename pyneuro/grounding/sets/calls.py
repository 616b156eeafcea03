"""Goals that only Prolog can answer. Each is called once for each distinct binding of its variables."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pyneuro.arrays import Array, groups_of, offsets_of
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON
from pyneuro.errors import PyneuroError
from pyneuro.grounding.constants import Constants, are_small
from pyneuro.grounding.sets.facts import Matches
from pyneuro.grounding.sets.fetching import MOST_GOALS_TO_FETCH_FOR, FactFetcher
from pyneuro.grounding.sets.frame import SPARE, WORLD, Frame
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.program import Member
from pyneuro.ir.terms import Compound, Term, Variable, constant, decode, encode, variables_in

_BINDINGS_A_CALL = 100_000


class Calls:
    """It works in one thread. An input's facts go to Prolog only when a goal first reads them."""

    def __init__(self, module: str, data: BoundData, constants: Constants, *, is_random: bool) -> None:
        self.is_random = is_random
        self._module, self._data, self._constants = module, data, constants
        self._loader = FactFetcher(module, data)
        self._is_open = False
        self._read: set[str] = set()  # the inputs that any goal has read

    def answers(
        self, goal: Term, binds: Sequence[Variable], frame: Frame, reads: Collection[str] = ()
    ) -> tuple[Matches, list[Array]]:
        """For each row of the frame, the distinct values that the goal gives `binds`.

        `reads` are the inputs that it is known to read.
        """
        given = sorted({v.number for v in variables_in(goal)} & frame.columns.keys())
        call = {"Goal": encode(goal), "Given": given, "Binds": [variable.number for variable in binds]}
        needed = set(reads) & self._data.facts.keys()
        while True:
            self._open(needed, len(frame))
            by_world = [key for key in needed if self._data.facts[key].has_worlds]
            bindings, kinds = self.bindings(frame.only([*given, *[WORLD] * bool(by_world)]))
            try:
                sizes, cells = self._in_each_world(call, bindings, by_world)
                break
            except _NotLoaded as missing:
                needed.add(missing.key)
        columns = [self._constants.of_cells(cells[k :: len(binds)]) for k in range(len(binds))]
        return Matches(offsets_of(sizes)[kinds], sizes[kinds], None), columns

    def bindings(self, frame: Frame) -> tuple[Frame, Array]:
        """The rows to call a goal for, world by world, and each row's place among them.

        In a model that draws random numbers, every row has its own call.
        """
        if not self.is_random:
            return frame.distinct()
        order = np.argsort(frame.columns.get(WORLD, np.zeros(len(frame))), kind="stable")
        return frame.take(order), np.argsort(order)

    def _open(self, keys: Collection[str], goals: int) -> None:
        if not self._is_open:
            self._call("open_calls(M, Facts, Keys)", Facts=self._data.fact_count, Keys=list(self._data.facts))
            self._is_open = True
        for key in sorted(set(keys) - self._read):
            self._read.add(key)
            if not self._data.facts[key].has_worlds:
                self._call("unguard(M, Keys)", Keys=[key])
                self._add([key], COMMON, goals)

    def _add(self, keys: list[str], world: int, goals: int) -> None:
        (self._loader.defer if goals <= MOST_GOALS_TO_FETCH_FOR else self._loader.add)(keys, world)

    def _in_each_world(
        self, call: dict[str, Any], bindings: Frame, by_world: list[str]
    ) -> tuple[Array, list[Any]]:
        if not by_world:
            return self._run(call, bindings)
        self._call("unguard(M, Keys)", Keys=by_world)
        try:
            self._add(by_world, COMMON, len(bindings))
            *others, (last, last_rows) = groups_of(bindings.columns[WORLD])
            found = []
            for world, rows in others:
                self._loader.add(by_world, world)
                found.append(self._run(call, bindings.take(rows)))
                self._loader.drop(by_world, world)
            self._add(by_world, last, len(last_rows))
            found.append(self._run(call, bindings.take(last_rows)))
        finally:
            self._call("guard(M, Keys)", Keys=by_world)
        return np.concatenate([sizes for sizes, _ in found]), [cell for _, cells in found for cell in cells]

    def _run(self, call: dict[str, Any], bindings: Frame) -> tuple[Array, list[Any]]:
        sizes, cells = [], []
        for start in range(0, len(bindings), _BINDINGS_A_CALL):
            piece = slice(start, start + _BINDINGS_A_CALL)
            columns = [self._constants.cells(bindings.columns[number][piece]) for number in call["Given"]]
            count = min(_BINDINGS_A_CALL, len(bindings) - start)
            goal = "each_answer(M, call(Goal, Given, Binds), Count, Columns, Sizes, Cells, Missing)"
            found = self._call(goal, **call, Count=count, Columns=columns)
            if found["Missing"]:
                raise _NotLoaded(found["Missing"][0])
            sizes += found["Sizes"]
            cells += found["Cells"]
        return np.array(sizes, np.int64), cells

    def ranks(self, codes: Array) -> Array:
        """Numbers that are in the standard order of these terms."""
        if are_small(codes):
            return codes
        own, places = np.unique(codes, return_inverse=True)
        order = self._call("standard_order(M, Cells, Order)", Cells=self._constants.cells(own))["Order"]
        return np.argsort(order)[places]

    def value_cells(self, codes: Array) -> list[Any]:
        """As a file of facts gives values: a list is a list."""
        cells = self._constants.cells(codes)
        has_terms = tuple in set(map(type, cells))
        return (
            list(self._call("value_cells(M, Cells, Values)", Cells=cells)["Values"]) if has_terms else cells
        )

    def read_goals(self, texts: Sequence[str]) -> list[tuple[str, str, Term]]:
        """For each: the key of the predicate to ask, its text as it is printed, and its term."""
        found = self._call("read_goals(M, Texts, Goals)", Texts=list(map(engine.system_text, texts)))["Goals"]
        return [(key, text, decode(goal)) for key, text, goal in found]

    def reasons(self, atom: Term, frame: Frame) -> list[Any]:
        """Why each row's atom has no proof."""
        reason = Variable(SPARE)
        goal = Compound(
            ":", (constant("pyneuro_calls"), Compound("reason", (constant(self._module), atom, reason)))
        )
        matches, [codes] = self.answers(goal, [reason], frame)
        return self._constants.cells(codes[matches.starts])

    def members(self, name: Term, frame: Frame) -> list[Member]:
        """The weight that the name stands for in each row."""
        return [Member(*each) for each in self._instances("each_member", name, frame)]

    def _instances(self, predicate: str, term: Term, frame: Frame) -> list[Any]:
        given = sorted({variable.number for variable in variables_in(term)})
        columns = [self._constants.cells(frame.columns[number]) for number in given]
        goal = f"{predicate}(M, Term, Given, Count, Columns, Found)"
        return list(
            self._call(goal, Term=encode(term), Given=given, Count=len(frame), Columns=columns)["Found"]
        )

    def texts(self, term: Term, frame: Frame) -> list[str]:
        """The term as `writeq` prints it, for each row."""
        columns = [frame.columns[number] for number in sorted({v.number for v in variables_in(term)})]
        if template := self._template(term, columns):
            return list(map(template.format, *(column.tolist() for column in columns)))
        return self._instances("each_text", term, frame)

    def _template(self, term: Term, columns: Sequence[Array]) -> str | None:
        """For many atoms such as y(1,2), whose arguments are integers and whose name is written as it is."""
        if not (
            isinstance(term, Compound) and columns and len(columns[0]) > 100 and all(map(are_small, columns))
        ):
            return None
        if [getattr(each, "number", None) for each in term.arguments] != list(range(len(columns))):
            return None
        zeros = Frame(1, {number: np.zeros(1, np.int64) for number in range(len(columns))})
        is_plain = term.name.isalnum() or term.name.isidentifier()
        template = f"{term.name}({','.join(['{}'] * len(columns))})"
        return template if is_plain and self.texts(term, zeros) == [template.replace("{}", "0")] else None

    def _call(self, goal: str, **inputs: Any) -> dict[str, Any]:
        engine.consult("grounding/calls")
        try:
            return engine.call(f"pyneuro_calls:{goal}", M=self._module, **inputs)
        except PyneuroError as error:
            raise Unsuitable(f"a goal raises an error: {error}") from None


class _NotLoaded(Exception):
    def __init__(self, key: str) -> None:
        self.key = key
