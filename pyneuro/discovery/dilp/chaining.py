"""Forward chaining over a space of programs: chaining.pl, grounded once and run for each step."""

from itertools import accumulate
from pathlib import Path

import torch
from torch import Tensor

from pyneuro.data import Data
from pyneuro.discovery.dilp.clauses import Body
from pyneuro.discovery.dilp.problem import Problem, Row, table
from pyneuro.discovery.dilp.space import Space, fact_goals, fact_tables
from pyneuro.discovery.programs import call_text
from pyneuro.language.source import Source
from pyneuro.model.model import Model

Program = tuple[int, ...]  # for each slot, the position of its candidate

NEVER = -1e4  # a logit whose probability is exactly 0


class Chaining:
    """`width` programs side by side, each a softmax over every slot's candidates."""

    def __init__(self, problem: Problem, space: Space, width: int, steps: int) -> None:
        self.space, self.width = space, width
        self.steps = steps if space.recursive else 1
        self.labelled = len(problem.labels)  # these atoms come first
        self.starts = [0, *accumulate(len(choice.candidates) for choice in space.choices)]
        self.asked = sum(map(len, space.atoms)) if space.recursive else self.labelled
        self.start = torch.zeros(self.asked, width)
        text, data = self._rules_and_facts(problem)
        self.model = Model(Source("<forward chaining>", f":- style_check(-singleton). {text}"))
        self.graph = self.model.ground(data, "after(Atom)")
        self.model.weights.fix(self.graph)
        self.weights = next(iter(self.model.parameters()))
        members = self.model.weights.members(next(iter(self.model.weights)))
        self.clauses = torch.tensor([int(name[len("logit(") : -1]) for name in members], dtype=torch.int64)

    def _rules_and_facts(self, problem: Problem) -> tuple[str, Data]:
        space = self.space
        declarations, data = fact_tables(problem)
        lines = [Path(__file__).with_name("chaining.pl").read_text(encoding="utf-8"), declarations]
        lines += [
            f":- input(before/1, [{self.width}]).",
            f":- weight(logit(_), [{self.width}], [init(zeros)]).",
        ]
        lines += ["reads(_, _, _, _) :- fail.", "reads(_, _, _, _, _, _) :- fail."]
        numbers: list[dict[Row, int]] = []
        for at, (key, rows) in enumerate(zip(space.predicates, space.atoms, strict=True)):
            numbers.append({row: number for number, row in enumerate(rows, sum(map(len, numbers)))})
            lines.append(f":- input(atom{at}/{key.arity + 2}).")
            data += table(f"atom{at}", [(n, *row) for row, n in numbers[at].items()], key.arity + 2)
        facts: dict[str, list[Row]] = {name: [] for name in ("candidate", "fills", "linear", "quadratic")}
        follows = []
        for slot, choice in enumerate(space.choices):
            atoms = numbers[choice.head]
            facts["fills"] += [(atom, slot) for atom in atoms.values()]
            for clause, body in enumerate(choice.candidates, self.starts[slot]):
                facts["candidate"].append((slot, clause))
                follows += [(atoms[r], slot, clause) for r in choice.extensions.get(body, ()) if r in atoms]
                if reads := sum(literal.learnt for literal in body):
                    facts["linear" if reads == 1 else "quadratic"].append((slot, clause))
                    lines.append(self._instance(choice.head, clause, body))
        parts = [table(name, rows, 2) for name, rows in facts.items()]
        parts += [table("follows", follows, 3), table("asked", [(n,) for n in range(self.asked)], 1)]
        parts.append(Data.from_columns("before", list(range(self.asked)), values=self.start))
        return "\n".join(lines), Data.join(data, *parts)

    def _instance(self, head: int, clause: int, body: Body) -> str:
        own = call_text(f"atom{head}", range(self.space.predicates[head].arity), "Atom", "World")
        goals, arguments = [own, *fact_goals(body)], ["Atom", str(clause)]
        for at, literal in enumerate(each for each in body if each.learnt):
            goals.append(call_text(f"atom{literal.predicate}", literal.variables, f"Read{at}", "World"))
            arguments += ["now" if literal.predicate > head else "before", f"Read{at}"]
        return f"reads({', '.join(arguments)}) :- {', '.join(goals)}."

    def set_logits(self, logits: Tensor) -> None:
        """A row for each candidate. One that no proof uses has no weight."""
        self.weights.data = logits[self.clauses]

    def likeliest(self) -> list[Program]:
        logits = torch.full((self.starts[-1], self.width), NEVER)
        logits[self.clauses] = self.weights.detach()
        parts = logits.split([len(choice.candidates) for choice in self.space.choices])
        return list(map(tuple, torch.stack([part.argmax(0) for part in parts], 1).tolist()))

    def _step(self, before: Tensor) -> Tensor:
        return self.model(self.graph, {"before": before}).reshape(self.asked, -1).expand_as(before)

    def infer(self) -> Tensor:
        """[labelled atoms, width] truth values."""
        truth = self.start
        for _ in range(self.steps):
            truth = self._step(truth)
        return truth[: self.labelled]

    @torch.no_grad()
    def prove(self, programs: list[Program]) -> Tensor:
        """[labelled atoms, programs]: what each program proves, in however many steps."""
        soft, results = self.weights.data, []
        for first in range(0, len(programs), self.width):
            chosen = torch.tensor(programs[first : first + self.width]) + torch.tensor(self.starts[:-1])
            logits = torch.full((self.starts[-1], self.width), NEVER)
            logits[self.starts[:-1], len(chosen) :] = 0
            logits[chosen, torch.arange(len(chosen))[:, None]] = 0
            self.set_logits(logits)
            before, truth = self.start, self._step(self.start).round()
            while self.space.recursive and not torch.equal(before, truth):
                before, truth = truth, self._step(truth).round()
            results.append(truth[: self.labelled, : len(chosen)] > 0)
        self.weights.data = soft
        return torch.cat(results, 1)
