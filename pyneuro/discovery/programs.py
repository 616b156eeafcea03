"""The head of a file with a learnt Prolog program, which is a model and loads in plain Prolog as well."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pyneuro.bridge import engine
from pyneuro.data.prolog import written
from pyneuro.prolog_text import term

IN_PYNEURO = "current_module(pyneuro_loader)"


class Key(NamedTuple):
    name: str
    arity: int

    @staticmethod
    def of(text: str) -> "Key":
        name, _, arity = text.rpartition("/")
        return Key(name, int(arity))

    def __str__(self) -> str:
        return f"{self.name}/{self.arity}"

    @property
    def quoted(self) -> str:
        return str(written([self.name])[0])

    @property
    def pattern(self) -> str:
        return term(self.quoted, *["_"] * self.arity)

    @property
    def call(self) -> str:
        """With the variables A, B and so on."""
        return call_text(self.quoted, range(self.arity))

    @property
    def indicator(self) -> str:
        """In brackets where the name may be an operator."""
        goal = "aggregate_all(count, current_op(_, _, pyneuro:Name), Count)"
        plain = re.fullmatch(r"\w+", self.quoted) and not engine.call(goal, Name=self.name)["Count"]
        return f"{self.quoted}/{self.arity}" if plain else f"({self.quoted})/{self.arity}"

    @property
    def is_built_in(self) -> bool:
        goal = "aggregate_all(count, current_predicate(system:Name/Arity), Count)"
        return bool(engine.call(goal, Name=self.name, Arity=self.arity)["Count"])


def variable_text(number: int) -> str:
    """As Prolog prints a numbered variable."""
    return chr(ord("A") + number % 26) + str(number // 26 or "")


def call_text(name: str, variables: Iterable[int], *before: object) -> str:
    return term(name, *before, *map(variable_text, variables))


def unused_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken)


def indicators(keys: Iterable[Key]) -> str:
    return ", ".join(key.indicator for key in keys)


def program_header(
    target: Key,
    learnt: Key,
    inputs: Sequence[Key],
    declarations: Sequence[str],
    *,
    taken: set[str],
    labels: Sequence[bool],
    proved: Sequence[bool],
) -> list[str]:
    """The output `target` scores the rate of the labels where `learnt` holds, and that elsewhere."""

    def rate(side: bool) -> float:
        """Laplace's estimate, which is never 0 or 1."""
        own = [label for label, holds in zip(labels, proved, strict=True) if holds == side]
        return (sum(own) + 1) / (len(own) + 2)

    weight = unused_name("log_odds", taken)
    return [
        f":- if({IN_PYNEURO}).",
        ":- use_module(library(pyneuro)).",
        *declarations,
        f":- output({target.indicator}, binary, [unproved({max(rate(False), 1e-4):.4f})]).",
        f":- weight({weight}, [], [init({math.log(rate(True) / (1 - rate(True))):.3f})]).",
        f"{target.call} <= {weight}, {learnt.call}.",
        ":- else.  % plain Prolog",
        *(
            f":- redefine_system_predicate({key.pattern})."
            for key in (*inputs, target)
            if key.arity and key.is_built_in
        ),
        *([f":- dynamic {indicators(inputs)}."] if inputs else []),
        f"{target.call} :- {learnt.call}.",
        ":- endif.",
    ]
