"""The programs that a template allows on a problem: its slots, their candidates, and the atoms to infer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from pyneuro.data import Data
from pyneuro.discovery.dilp.clauses import Body, Literal, bodies, variables_of
from pyneuro.discovery.dilp.problem import Problem, Row, answers, table
from pyneuro.discovery.dilp.templates import Slot, Template
from pyneuro.discovery.programs import Key, call_text
from pyneuro.errors import LimitError
from pyneuro.language.source import Source

Extensions = dict[Body, frozenset[Row]]


@dataclass(frozen=True, slots=True)
class Choice:
    """A slot's candidates. The first is the empty body, which stands for no clause at all."""

    head: int
    candidates: tuple[Body, ...]
    extensions: Extensions  # what each candidate proves, if it needs only the background
    known: bool = False


@dataclass(frozen=True, slots=True)
class Space:
    template: Template
    predicates: list[Key]  # the target, the invented ones, and the known ones that depend on the target
    choices: list[Choice]
    atoms: list[list[Row]]  # for each predicate
    recursive: bool


def fact_tables(problem: Problem) -> tuple[str, Data]:
    """Declarations and data for the background, as fact0, fact1, ..., each with the world first."""
    widths = [key.arity + 1 for key in problem.background]
    widths += [len(body[0].variables) + 1 for _, body in problem.known]
    text = "".join(f":- input(fact{at}/{width}).\n" for at, width in enumerate(widths))
    return text, Data.join(*(table(f"fact{at}", problem.facts[at], n) for at, n in enumerate(widths)))


def fact_goals(body: Body) -> list[str]:
    return [call_text(f"fact{each.predicate}", each.variables, "World") for each in body if not each.learnt]


class Spaces:
    """Makes each template's space, and keeps what templates share."""

    def __init__(self, problem: Problem, limit: int) -> None:
        self.problem = problem
        self.limit = limit
        self.arities = [key.arity for key in problem.background]
        self._cached_extensions = cache(self._extensions)

    def of(self, template: Template) -> Space:
        problem, definitions = self.problem, template.definitions
        predicates = [Key(each.name, each.arity) for each in definitions] + problem.dependent
        slots = [(head, slot) for head, each in enumerate(definitions) for slot in each.slots]
        choices = [self._reading(head, slot, predicates) for head, slot in slots]
        choices += self._known(len(definitions) - 1)
        reads = {
            (choice.head, literal.predicate)
            for choice in choices
            for body in choice.candidates
            for literal in body
            if literal.learnt
        }
        # Unless a clause reads the target, only its labelled atoms matter.
        labelled_only = all(read > 0 for _, read in reads)
        dense = {head for head, _ in reads}
        self._check(template, choices, predicates, labelled_only)
        for at, (head, slot) in enumerate(slots):
            if slot.reach == "facts":
                arity = predicates[head].arity
                found = self._cached_extensions(arity, slot.extra, labelled_only and head == 0)
                choices[at] = Choice(head, ((), *found), found)
        atoms = []
        for head, key in enumerate(predicates):
            rows = dict.fromkeys(problem.labels if head == 0 else ())
            if head in dense and not (labelled_only and head == 0):
                for world, own in enumerate(problem.constants):
                    rows |= dict.fromkeys(product([world], *[own] * key.arity))
            elif not (labelled_only and head == 0):
                proved = (each for c in choices if c.head == head for each in c.extensions.values())
                rows |= dict.fromkeys(sorted(frozenset().union(*proved)))
            atoms.append(list(rows))
        return Space(template, predicates, choices, atoms, any(read <= head for head, read in reads))

    def _reading(self, head: int, slot: Slot, predicates: list[Key]) -> Choice:
        first = {"facts": len(predicates), "below": head + 1, "self": head, "any": 0}[slot.reach]
        learnt = {at: key.arity for at, key in enumerate(predicates) if at >= first}
        literal = Literal(True, head, tuple(range(predicates[head].arity)))
        return Choice(head, ((), *(bodies(literal, slot.extra, self.arities, learnt) if learnt else ())), {})

    def _known(self, invented: int) -> Iterable[Choice]:
        def moved(position: int) -> int:
            return position + invented if position > 0 else 0  # the invented ones follow the target

        for head, (condition, *reads) in self.problem.known:
            body = (condition, *(replace(each, predicate=moved(each.predicate)) for each in reads))
            proved = {} if reads else {body: frozenset(self.problem.facts[condition.predicate])}
            yield Choice(moved(head), ((), body), proved, known=True)

    def _check(self, template: Template, choices: list[Choice], keys: list[Key], labelled_only: bool) -> None:
        """Estimate the ground clauses of a step, before any is made."""
        problem, total = self.problem, 0.0
        sizes = [len(own) for own in problem.constants]
        tuples = {n: max(1, sum(size**n for size in sizes)) for n in range(max(k.arity for k in keys) + 8)}
        for choice in choices:
            arity = keys[choice.head].arity
            asked = len(problem.labels) / tuples[arity] if labelled_only and choice.head == 0 else 1
            for body in choice.candidates[1:]:
                count = float(tuples[len(variables_of(body))])
                if not body[0].learnt:
                    count *= len(problem.facts[body[0].predicate]) / tuples[len(set(body[0].variables))]
                total += asked * count
        if total > self.limit:
            raise LimitError(
                f"the template '{template.text}' needs about {total:,.0f} ground clauses, and the limit is"
                f" {self.limit:,}: use smaller worlds or fewer predicates, or raise the option limit"
            )

    def _extensions(self, arity: int, extra: int, labelled_only: bool) -> Extensions:
        """Of the candidates that prove the same atoms, only the simplest; and none that proves nothing."""
        every = bodies(Literal(True, 0, tuple(range(arity))), extra, self.arities, {})
        if not every:
            return {}
        text, data = fact_tables(self.problem)
        proves = call_text("proves", range(arity), "Clause", "World")
        found = call_text("found", range(arity), "Clause", "World")
        label = call_text("label", range(arity), "World")
        lines = [text, f":- limit(groundings, {self.limit}).", f":- input(label/{arity + 1})."]
        lines.append(":- style_check(-singleton).")
        lines.append(f"{found} <= {proves}{f', {label}' if labelled_only else ''}.")
        for at, body in enumerate(every):
            head = call_text("proves", range(arity), at, "World")
            lines.append(f"{head} :- {', '.join(fact_goals(body))}.")
        data += table("label", list(self.problem.labels) if labelled_only else [], arity + 1)
        try:
            rows = answers(Source("<candidates>", "\n".join(lines)), data, [found])
        except LimitError:
            raise LimitError(
                f"the candidates of facts({extra}) have more than {self.limit:,} ground clauses, which is the"
                " limit: use smaller worlds or fewer predicates, or raise the option limit"
            ) from None
        proved: dict[int, set[Row]] = {}
        for row in rows:
            proved.setdefault(row[0], set()).add(row[1:])
        simplest = {frozenset(proved[at]): at for at in sorted(proved, reverse=True)}
        return {every[at]: own for own, at in sorted(simplest.items(), key=lambda pair: pair[1])}
