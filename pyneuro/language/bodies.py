"""Ask Prolog for the steps of a model's rules and clauses."""

from pyneuro.bridge import engine
from pyneuro.ir.steps import Body, Mode, decode_body
from pyneuro.ir.terms import Term, decode


class Bodies:
    """Each answer is kept, as the clauses of a loaded model do not change."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._bodies: dict[tuple[str, str, Mode], tuple[Body, ...]] = {}
        self._facts: dict[str, list[tuple[Term, ...]]] = {}

    def rules(self, key: str, mode: Mode) -> tuple[Body, ...]:
        """One for each of a neural predicate's rules, in the order of `Predicate.rules`."""
        return self._ask("rules", key, mode)

    def clauses(self, key: str, mode: Mode) -> tuple[Body, ...]:
        """Those that compute an input or a label; or an ordinary predicate's, but for its ground facts."""
        return self._ask("clauses", key, mode)

    def facts(self, key: str) -> list[tuple[Term, ...]]:
        """The distinct ground facts of an ordinary predicate."""
        if key not in self._facts:
            engine.consult("grounding/steps")
            found = engine.call("pyneuro_steps:written_facts(M, Key, Facts)", M=self._module, Key=key)
            self._facts[key] = [tuple(map(decode, row)) for row in found["Facts"]]
        return self._facts[key]

    def _ask(self, kind: str, key: str, mode: Mode) -> tuple[Body, ...]:
        if (kind, key, mode) not in self._bodies:
            engine.consult("grounding/steps")
            modes = ["bound" if given else "free" for given in mode]
            goal = "pyneuro_steps:bodies(M, Kind, Key, Mode, Bodies)"
            found = engine.call(goal, M=self._module, Kind=kind, Key=key, Mode=modes)["Bodies"]
            self._bodies[kind, key, mode] = tuple(map(decode_body, found))
        return self._bodies[kind, key, mode]
