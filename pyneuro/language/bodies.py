"""Ask Prolog for the steps of a model's rules and clauses."""

from pyneuro.bridge import engine
from pyneuro.ir.steps import Body, Mode, Order, decode_body
from pyneuro.ir.terms import Term, decode


class Bodies:
    """Each answer is kept, as the clauses of a loaded model do not change."""

    def __init__(self, module: str) -> None:
        self.module = module
        self._bodies: dict[tuple[str, str, Mode, Order], tuple[Body, ...]] = {}
        self._facts: dict[str, list[tuple[Term, ...]]] = {}

    def rules(self, key: str, mode: Mode, order: Order = "planned") -> tuple[Body, ...]:
        """One for each of a neural predicate's rules, in the order of `Predicate.rules`."""
        return self._ask("rules", key, mode, order)

    def clauses(self, key: str, mode: Mode, order: Order = "planned") -> tuple[Body, ...]:
        """Those that compute an input or a label; or an ordinary predicate's, but for its ground facts."""
        return self._ask("clauses", key, mode, order)

    def goal(self, key: str, mode: Mode, order: Order = "planned") -> Body:
        """A call of any predicate that the model calls, as if it were a clause."""
        return self._ask("goal", key, mode, order)[0]

    def facts(self, key: str) -> list[tuple[Term, ...]]:
        """The distinct ground facts of an ordinary predicate."""
        if key not in self._facts:
            rows = self._call("written_facts(M, Name/Arity, Found)", key)
            self._facts[key] = [tuple(map(decode, row)) for row in rows]
        return self._facts[key]

    def _ask(self, kind: str, key: str, mode: Mode, order: Order) -> tuple[Body, ...]:
        if (kind, key, mode, order) not in self._bodies:
            modes = ["bound" if given else "free" for given in mode]
            goal = "bodies(M, Kind, Name/Arity, Mode, Order, Found)"
            found = self._call(goal, key, Kind=kind, Mode=modes, Order=order)
            self._bodies[kind, key, mode, order] = tuple(map(decode_body, found))
        return self._bodies[kind, key, mode, order]

    def _call(self, goal: str, key: str, **inputs: object) -> list[list[object]]:
        engine.consult("grounding/steps")
        name, _, arity = key.rpartition("/")
        return engine.call(f"pyneuro_steps:{goal}", M=self.module, Name=name, Arity=int(arity), **inputs)[
            "Found"
        ]
