"""The twenty tasks of Evans and Grefenstette (2018), generated afresh, each with larger worlds held out."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

from pyneuro.data import Data
from pyneuro.errors import DataError
from pyneuro.prolog_text import term

Tuples = set[tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Task:
    """Two data files' texts. Every atom of the target has a label."""

    target: str
    train: str
    test: str

    def data(self) -> tuple[Data, Data]:
        return Data.from_text(self.train, "<train>"), Data.from_text(self.test, "<test>")


@dataclass(frozen=True, slots=True)
class _World:
    facts: dict[str, Tuples]
    positives: Tuples
    constants: range  # those that the labels range over


def _join(first: Tuples, second: Tuples) -> Tuples:
    return {(a, d) for a, b in first for c, d in second if b == c}


def _flip(pairs: Tuples) -> Tuples:
    return {(b, a) for a, b in pairs}


def _closure(pairs: Tuples) -> Tuples:
    longer = pairs | _join(pairs, pairs)
    return pairs if longer == pairs else _closure(longer)


def _singles(items: Iterable[int]) -> Tuples:
    return {(item,) for item in items}


def _numbers(name: str, size: int, _: random.Random) -> _World:
    def plus(step: int) -> Tuples:
        return {(n, n + step) for n in range(size - step)}

    facts = {"zero": _singles([0]), "succ": plus(1)}
    if name == "buzz":  # as in the paper, which gives it these two
        facts |= {"plus2": plus(2), "plus3": plus(3)}
    relations = {"predecessor": _flip(plus(1)), "less_than": _closure(plus(1))}
    step = {"fizz": 3, "buzz": 5}.get(name, 2)
    return _World(facts, relations.get(name, _singles(range(0, size, step))), range(size))


def _lists(name: str, size: int, chance: random.Random) -> _World:
    """Cells are numbered, and 0 is the empty list. Items and lengths are numbers too."""
    cells = chance.sample(range(1, size), size - 1)
    cut = chance.randrange(size // 2, size)
    cons: Tuples = {*pairwise([*cells[:cut], 0]), *pairwise([*cells[cut:], 0])}
    tails = _closure(cons)
    if name == "member":
        value: Tuples = {(cell, chance.randrange(size)) for cell in cells}
        return _World({"cons": cons, "value": value}, _flip(value | _join(tails, value)), range(size))
    lengths: Tuples = {(cell, sum(a == cell for a, _ in tails)) for cell in range(size)}
    succ: Tuples = {(n, n + 1) for n in range(size - 1)}
    return _World({"zero": _singles([0]), "succ": succ, "cons": cons}, lengths, range(size))


def _family(name: str, size: int, chance: random.Random) -> _World:
    father: Tuples = set()
    mother: Tuples = set()
    men, couples, count = {0}, [(0, 1)], 2
    for man, woman in couples:  # which grows
        children = range(count, min(size, count + chance.randint(1 + (count == 2), 3)))
        count += len(children)
        men |= {child for child in children if chance.random() < 0.5}
        father |= {(man, child) for child in children}
        mother |= {(woman, child) for child in children}
        for child in children:
            if count < size - 1 and (child == children[0] or chance.random() < 0.6):
                if child not in men:
                    men.add(count)
                couples.append((child, count) if child in men else (count, child))
                count += 1
    siblings: Tuples = {(a, b) for a, b in _join(_flip(father), father) if a != b}
    brother: Tuples = {(a, b) for a, b in siblings if a in men}
    if name == "son" and not ({a for a, _ in father} & {b for _, b in father}) - {a for a, _ in brother}:
        return _family(name, size, chance)  # some son must be known as one only by being a father
    parent = father | mother
    sister, husband = siblings - brother, _join(father, _flip(mother))
    aunt = _join(sister, parent)
    # As in the paper, nothing says who is male: it shows only in being a father or a brother.
    males = {a for a, _ in father | brother}
    sons: Tuples = {(child, man) for man, child in father if child in males}
    facts, positives = {
        "son": ({"father": father, "brother": brother, "sister": sister}, sons),
        "grandparent": ({"father": father, "mother": mother}, _join(parent, parent)),
        "husband": ({"father": father, "mother": mother, "brother": brother}, husband),
        "uncle": ({"father": father, "mother": mother, "brother": brother}, _join(brother, parent)),
        "father": ({"husband": husband, "mother": mother, "brother": brother, "aunt": aunt}, father),
    }[name]
    return _World(facts, positives, range(size))


def _relatives(_: str, size: int, chance: random.Random) -> _World:
    """Two families, each a tree whose links point either way."""
    cut = chance.randint(2, size - 2)
    links = [(n, chance.randrange(0 if n < cut else cut, n)) for n in range(1, size) if n != cut]
    parent: Tuples = {link if chance.random() < 0.5 else link[::-1] for link in links}
    return _World({"parent": parent}, _closure(parent | _flip(parent)), range(size))


def _graph(name: str, size: int, chance: random.Random) -> _World:
    nodes = range(size)
    others: Tuples = {(a, b) for a, b in product(nodes, nodes) if a != b}
    edge = set(chance.sample(sorted(others), size + 1))
    if name == "connectedness":  # random edges seldom make a path that needs recursion
        path = chance.sample(nodes, chance.randint(size // 2, size - 1))
        path += path[:1] if chance.random() < 0.3 else []
        edge = {*pairwise(path), *chance.sample(sorted(others), size // 3)}
    if name == "cyclic":  # a cycle, and a path into it whose nodes look much the same
        path = chance.sample(nodes, size)
        path.append(path[chance.randint(2, size - 3)])
        edge = {*pairwise(path), *chance.sample(sorted(others), 1)}
    colour: Tuples = {(node, size + chance.randrange(2)) for node in nodes}
    next_to_red = _singles(node for node, shade in _join(edge, colour) if shade == size)
    more, positives = {
        "undirected_edge": ({}, edge | _flip(edge)),
        "adjacent_to_red": ({"colour": colour, "red": _singles([size])}, next_to_red),
        "two_children": ({"neq": others}, _singles(n for n in nodes if sum(a == n for a, _ in edge) > 1)),
        "graph_colouring": ({"colour": colour}, edge & _join(colour, _flip(colour))),
        "connectedness": ({}, _closure(edge)),
        "cyclic": ({}, _singles(a for a, b in _closure(edge) if a == b)),
    }[name]
    return _World({"edge": edge, **more}, positives, nodes)


class _Recipe(NamedTuple):
    target: str
    arity: int
    make: Callable[[str, int, random.Random], _World]
    sizes: list[int]  # of the training worlds


_TASKS = {
    "predecessor": _Recipe("predecessor", 2, _numbers, [10]),
    "even_odd": _Recipe("even", 1, _numbers, [11]),
    "even_succ2": _Recipe("even", 1, _numbers, [11]),
    "less_than": _Recipe("less_than", 2, _numbers, [10]),
    "fizz": _Recipe("fizz", 1, _numbers, [11]),
    "buzz": _Recipe("buzz", 1, _numbers, [17]),
    "member": _Recipe("member", 2, _lists, [7] * 3),
    "length": _Recipe("length", 2, _lists, [6] * 3),
    "son": _Recipe("son", 2, _family, [12] * 4),
    "grandparent": _Recipe("grandparent", 2, _family, [12] * 3),
    "husband": _Recipe("husband", 2, _family, [12] * 3),
    "uncle": _Recipe("uncle", 2, _family, [12] * 6),
    "relatedness": _Recipe("related", 2, _relatives, [7] * 3),
    "father": _Recipe("father", 2, _family, [12] * 3),
    "undirected_edge": _Recipe("linked", 2, _graph, [6] * 3),
    "adjacent_to_red": _Recipe("next_to_red", 1, _graph, [6] * 6),
    "two_children": _Recipe("two_children", 1, _graph, [6] * 6),
    "graph_colouring": _Recipe("clash", 2, _graph, [6] * 4),
    "connectedness": _Recipe("connected", 2, _graph, [7] * 4),
    "cyclic": _Recipe("cyclic", 1, _graph, [8] * 8),
}


def names() -> list[str]:
    return list(_TASKS)


def task(name: str, seed: int = 0, noise: float = 0.0) -> Task:
    """`noise` is the fraction of the training labels that are flipped. The held-out labels are all right."""
    if name not in _TASKS:
        raise DataError(f"there is no task {name!r}; there are: {', '.join(_TASKS)}")
    if not 0 <= noise <= 1:
        raise DataError(f"noise is a share from 0 to 1, not {noise}")
    target, arity, make, sizes = _TASKS[name]
    chance = random.Random(f"{name} {seed}")
    train = [make(name, size, chance) for size in sizes]
    test = [make(name, 3 * sizes[0] if make is _numbers else 2 * size, chance) for size in sizes]
    texts = _text(train, "train", _TASKS[name], noise, chance), _text(test, "test", _TASKS[name], 0, chance)
    return Task(f"{target}/{arity}", *texts)


def _text(worlds: list[_World], part: str, recipe: _Recipe, noise: float, chance: random.Random) -> str:
    target, arity = recipe.target, recipe.arity
    atoms = [(at, row) for at, world in enumerate(worlds) for row in product(world.constants, repeat=arity)]
    flipped = set(chance.sample(atoms, round(noise * len(atoms))))
    lines = []
    for at, world in enumerate(worlds):
        lines.append(f":- example({part}{at + 1}).")
        lines += [f"{term(name, *row)}." for name, rows in world.facts.items() for row in sorted(rows)]
        for row in product(world.constants, repeat=arity):
            label = (row in world.positives) != ((at, row) in flipped)
            lines.append(f"{int(label)} :: {term(target, *row)}.")
    return "\n".join(lines) + "\n"
