"""Scored rules "first then second gives head", written out as a model file."""

import itertools
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from pyneuro.discovery.result import Discovered, Rule
from pyneuro.discovery.stories import Stories
from pyneuro.errors import TrainingError
from pyneuro.prolog_text import INDENT, constant, filled

DETOUR = 0.1  # the factor on a chain's score for each edge that it has beyond the shortest
_WIDTH = 101  # of a list of names, without its indent


@dataclass(frozen=True, slots=True)
class Composition:
    """`head(X, Y) :- first(X, Z), second(Z, Y).` A name that the stories do not have is invented."""

    first: str
    second: str
    head: str
    confidence: float
    support: int
    cases: int = 0


def rounded(confidence: float) -> float:
    """A confidence as the file has it. In two steps, so that noise does not decide a half such as 5/16."""
    return float(f"{float(f'{confidence:.5g}'):.3g}")


def write_compositions(
    method: str, compositions: Iterable[Composition], stories: Stories, *, keep: Collection[str] = ()
) -> Discovered:
    """The model that scores a relation by the sum, over chains and bracketings, of products of confidences.

    Invented relations are renamed `invented_1`, `invented_2` and so on, but for the names in `keep`.
    """
    ordered = sorted(compositions, key=_rank)
    if not ordered:
        raise TrainingError(
            f"{method} found no rules: it needs labelled pairs that are two or more edges apart"
        )
    used = (name for each in ordered for name in (each.head, each.first, each.second))
    names = list(dict.fromkeys([*stories.relations, *used]))
    real = {*stories.relations, *keep}
    fresh = invented_names(real)
    term = dict(zip(names, stories.terms([n if n in real else next(fresh) for n in names]), strict=True))
    rules, lines = [], []
    meanings: dict[str, str] = {}
    for each in ordered:
        head, first, second = term[each.head], term[each.first], term[each.second]
        confidence = rounded(each.confidence)
        rules.append(
            Rule(f"{head}(X, Y) :- {first}(X, Z), {second}(Z, Y).", confidence, each.support, each.cases)
        )
        lines.append(f"rule({head}, [{first}, {second}], {constant(confidence)}, {each.support}).")
        if each.head not in stories.relations and head not in meanings:
            meanings[head] = f"% {head} is in no fact. Most often it stands for {first} then {second}.\n"
    left_out = f" {stories.pathless:,} more had no path, and were left out." if stories.pathless else ""
    text = Template(files(__package__).joinpath("compositions.pl.in").read_text("utf-8")).substitute(
        title=f"Rules that {method} found from {len(stories):,} labelled pairs.{left_out}",
        rules="\n".join(lines),
        invented="".join(meanings.values()),
        labels=_listed([term[name] for name in stories.relations]),
        relations=_listed(list(term.values())),
        size=len(names),
        label_count=len(stories.relations),
        uniform=constant(rounded(1 / len(stories.relations))),
        paths=stories.limits.paths,
        longest=stories.limits.longest,
        slack=stories.limits.slack,
        detour=DETOUR,
    )
    return Discovered(method, rules, text)


def _rank(rule: Composition) -> tuple[float, float, str, str, str]:
    """By the figures that the file shows, and then by name."""
    confidence = rounded(rule.confidence)
    return -round(confidence * rule.support, 9), -confidence, rule.head, rule.first, rule.second


def invented_names(taken: Collection[str]) -> Iterator[str]:
    return (name for k in itertools.count(1) if (name := f"invented_{k}") not in taken)


def _listed(terms: Sequence[str]) -> str:
    lines = filled((f"{term}," for term in terms), width=_WIDTH)
    return textwrap.indent("\n".join(lines).removesuffix(","), INDENT)
