"""Which literals a clause may have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from pyneuro.arrays import Array
from pyneuro.data.bias import CONSTANT, IN
from pyneuro.discovery.clauses.literals import WORLD, Argument, Atom, Symbol, Types
from pyneuro.discovery.clauses.predicates import Predicate


@dataclass(frozen=True, slots=True)
class Signature:
    predicate: Predicate
    roles: tuple[str, ...]
    types: tuple[str | Symbol, ...]  # a Symbol for a FIXED argument

    def atoms(
        self, types: Types, fresh: int, pending: frozenset[int] = frozenset()
    ) -> Iterator[tuple[Atom, dict[int, str]]]:
        """Each way to call it, with the types of its new variables. `pending` ones are no inputs yet."""
        choices: list[list[Argument | None]] = []  # None for a new variable
        for role, type_ in self.places:
            old = [name for name, each in types.items() if each == type_ and role != CONSTANT]
            if isinstance(type_, Symbol):
                choices.append([type_])
            else:
                choices.append([name for name in old if name not in pending] if role == IN else [*old, None])
        world = (WORLD,) * self.predicate.in_worlds
        inputs = tuple(k + len(world) for k, role in enumerate(self.roles) if role == IN)
        for chosen in product(*choices):
            old = [each for each in chosen if isinstance(each, int)]
            if len(set(old)) == len(old):
                new: dict[int, str] = {}
                arguments = []
                for each, (role, type_) in zip(chosen, self.places, strict=True):
                    arguments.append(fresh + len(new) if each is None else each)
                    if each is None:
                        new[fresh + len(new)] = constant_type(str(type_)) if role == CONSTANT else str(type_)
                yield Atom(self.predicate, (*world, *arguments), inputs), new

    @property
    def places(self) -> list[tuple[str, str | Symbol]]:
        """Each argument's role and type."""
        return list(zip(self.roles, self.types, strict=True))


def constant_type(type_: str) -> str:
    """That of a variable which may only be compared with constants."""
    return f"{CONSTANT}{type_}"


@dataclass(frozen=True, slots=True, eq=False)
class Language:
    head: tuple[str, ...]  # types
    outputs: frozenset[int]  # of the head
    signatures: Sequence[Signature]
    columns: Mapping[str, Sequence[Array]]  # where each type's values are met
    ids: frozenset[str]  # types whose numbers only name things
    single: frozenset[str]  # a clause has one variable of each
    is_given: bool  # by a bias, so that anything else is extra
    has_recursion: bool
