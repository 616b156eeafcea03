"""The shortest clauses that could be halves of a recursion. Each literal gives something needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import permutations

from pyneuro.data.bias import IN, OUT
from pyneuro.discovery.clauses.language import Language, Signature
from pyneuro.discovery.clauses.literals import Atom, Body, Clause, Comparison, Types, renamed, variables_of
from pyneuro.discovery.clauses.proving import Target, is_recursive


@dataclass(frozen=True, slots=True)
class _Partial:
    clause: Clause
    pending: frozenset[int]  # the head's results that nothing has bound yet
    unread: tuple[frozenset[int], ...]  # for each literal that nothing reads yet, its results

    def extended(self, atom: Atom, new: Types) -> "_Partial":
        arguments = set(variables_of((atom,)))
        unread = [each for each in self.unread if not each & arguments]
        if new and not self.pending & arguments:
            unread.append(frozenset(new))
        clause = Clause((*self.clause.body, atom), (*self.clause.types, *new.items()))
        return _Partial(clause, self.pending - arguments, tuple(unread))


class Skeletons:
    """For one choice of the head's `outputs`."""

    def __init__(self, language: Language, target: Target, outputs: frozenset[int]) -> None:
        self._language, self._outputs, self._arity = language, outputs, len(language.head)
        self._call = Signature(
            target, tuple(OUT if k in outputs else IN for k in range(self._arity)), language.head
        )
        self._start = _Partial(Clause((), tuple(enumerate(language.head))), outputs, ())
        self.bases, self.steps = cache(self._bases), cache(self._steps)

    def _bases(self, size: int) -> list[Clause]:
        """With so many literals. A result may also be another argument, which costs nothing."""
        clauses, head = list(self._grown(self._start, size, needs_call=False)), self._language.head
        for result in self._outputs if size == len(self._outputs) == 1 else ():
            alike = [k for k, type_ in enumerate(head) if type_ == head[result] and k != result]
            clauses += [Clause((Comparison("==", (k, result), 0),), self._start.clause.types) for k in alike]
        return clauses

    def _steps(self, size: int) -> list[Clause]:
        """With so many literals, of which one is the recursive call."""
        found: dict[object, Clause] = {}
        for clause in self._grown(self._start, size, needs_call=True):
            found.setdefault(self._shape(clause.body), clause)
        return list(found.values())

    def _shape(self, body: Body) -> object:
        """The same for any order of the literals, and any names of the variables."""
        own = sorted({each for each in variables_of(body) if each >= self._arity})
        bodies = (renamed(body, dict(zip(own, order, strict=True))) for order in permutations(own))
        return frozenset(map(frozenset, bodies))

    def _grown(self, partial: _Partial, left: int, *, needs_call: bool) -> Iterator[Clause]:
        if not left:
            if not (partial.unread or partial.pending or needs_call):
                yield partial.clause
            return
        if len(partial.unread) > 2 * left:
            return
        types, others = (
            dict(partial.clause.types),
            () if needs_call and left == 1 else self._language.signatures,
        )
        for signature in (*others, *[self._call] * needs_call):
            for atom, new in signature.atoms(types, len(types), partial.pending):
                if self._is_of_use(partial, atom, new):
                    is_call = is_recursive((atom,))
                    yield from self._grown(
                        partial.extended(atom, new), left - 1, needs_call=needs_call and not is_call
                    )

    def _is_of_use(self, partial: _Partial, atom: Atom, new: Types) -> bool:
        if is_recursive((atom,)):
            arguments = atom.arguments[-self._arity :]
            return any(arguments[k] != k for k in range(self._arity) if k not in self._outputs)
        variables = set(variables_of((atom,)))
        gives = bool(new or partial.pending & variables)
        takes = bool(variables - new.keys()) or atom.predicate.key.arity == 1
        return gives and takes and not any(_says_again(atom, each, new) for each in partial.clause.body)


def _says_again(atom: Atom, earlier: object, new: Types) -> bool:
    if not isinstance(earlier, Atom) or earlier.predicate is not atom.predicate:
        return False
    return all(
        ours in new or ours == theirs for ours, theirs in zip(atom.arguments, earlier.arguments, strict=True)
    )
