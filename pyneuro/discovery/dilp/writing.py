"""A learnt program as a model file, which plain Prolog can load as well."""

from collections.abc import Sequence

from pyneuro.discovery.dilp.chaining import Chaining, Program
from pyneuro.discovery.dilp.clauses import Body
from pyneuro.discovery.dilp.problem import Problem
from pyneuro.discovery.programs import Key, call_text, indicators, program_header, unused_name, variable_text
from pyneuro.discovery.result import Discovered, Rule
from pyneuro.prolog_text import term


def write(problem: Problem, chaining: Chaining, program: Program, notes: Sequence[str]) -> Discovered:
    space = chaining.space
    chosen = {
        slot: (choice.head, choice.candidates[at])
        for slot, (choice, at) in enumerate(zip(space.choices, program, strict=True))
        if at and not choice.known
    }
    keys = _named(problem, space.predicates, {head for head, _ in chosen.values()})
    without = [(*program[:slot], 0, *program[slot + 1 :]) for slot in chosen]
    proved, *others = chaining.prove([program, *without]).T.tolist()
    labels = list(problem.labels.values())

    rules: list[tuple[int, Rule]] = []
    for (head, body), rest in zip(chosen.values(), others, strict=True):
        needing = [label for label, one, other in zip(labels, proved, rest, strict=True) if one and not other]
        text = _clause(keys[head], body, keys, problem.background)
        rules.append((head, Rule(text, sum(needing) / max(1, len(needing)), sum(needing), len(needing))))
    rules.sort(key=lambda pair: (-pair[1].confidence, -pair[1].support, pair[0]))

    lines = [f"% {note}" for note in notes]
    declarations = [f":- input({key.indicator})." for key in problem.inputs]
    header = program_header(
        problem.target,
        keys[0],
        problem.inputs,
        declarations,
        taken=problem.names,
        labels=labels,
        proved=proved,
    )
    lines += ["", *header, ""]
    tabled = [keys[head] for head in sorted({0, *(head for head, _ in rules)})] + problem.dependent
    lines.append(f":- table {indicators(tabled)}.")
    lines.append(f":- discontiguous {indicators(tabled)}.")
    if problem.listing:
        lines += ["", "% Known beforehand.", *problem.listing]
    lines += ["", "% A rule's support is the number of positive examples that have no proof without it."]
    lines.append("% Its confidence is their share of all the examples that have none without it.")
    lines += [f"{r.text}  % confidence {r.confidence:.3f}, support {r.support}" for _, r in rules]
    return Discovered("dilp", [rule for _, rule in rules], "\n".join(lines) + "\n")


def _named(problem: Problem, predicates: Sequence[Key], used: set[int]) -> list[Key]:
    keys, taken = [Key(problem.renamed, problem.target.arity)], set(problem.names)
    for at, key in enumerate(predicates[1 : len(predicates) - len(problem.dependent)], 1):
        keys.append(Key(unused_name(key.name, taken), key.arity))
        if at in used:
            taken.add(keys[-1].name)
    return keys + problem.dependent


def _clause(head: Key, body: Body, learnt: Sequence[Key], background: Sequence[Key]) -> str:
    """The background comes first, so that a recursive call has its arguments bound."""
    uses = [*range(head.arity), *(variable for literal in body for variable in literal.variables)]
    goals = []
    for literal in body:
        name = (learnt if literal.learnt else background)[literal.predicate].quoted
        arguments = [variable_text(v) if uses.count(v) > 1 else "_" for v in literal.variables]
        goals.append(term(name, *arguments) if arguments else f"({name})")
    return f"{call_text(head.quoted, range(head.arity))} :- {', '.join(goals)}."
