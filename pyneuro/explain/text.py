"""Values, proofs and failures as text for people."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pyneuro.explain.places import whole_once
from pyneuro.ir.program import MISSING

if TYPE_CHECKING:
    from pyneuro.explain.results import (
        Effect,
        Explanation,
        FailedRule,
        Failure,
        Part,
        Probability,
        ProbabilityExplanation,
        RowExplanation,
        Rows,
        Step,
    )

FACTS_LISTED = 10
COMPONENTS_LISTED = 3


def of_value(value: float | list[Any] | None, most: int | None = None) -> str:
    """Four digits of each number; with `most`, two digits of the first few of a longer list."""
    if not isinstance(value, list):
        return MISSING if value is None else f"{value:.4g}"
    if most is None or (len(value) <= most and not any(isinstance(each, list) for each in value)):
        return f"[{', '.join(map(of_value, value))}]"
    shown = [
        of_value(each, most) if isinstance(each, list | None) else f"{each:.2g}" for each in value[:most]
    ]
    return f"[{', '.join(shown + ['...'] * (len(value) > most))}]"


def of_step_value(value: float | list[Any]) -> str:
    """A vector of one number, such as a readout gives, is that number."""
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list):
        return of_value(value[0])
    return of_value(value, COMPONENTS_LISTED)


def of_table(heading: str, rows: Sequence[Sequence[object]]) -> str:
    texts = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join(
        [f"{heading}:", *(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in texts)]
    )


def of_share(share: float) -> str:
    return f"{share + 0.0:+.3g}"


def in_world(query: str, example: str | None) -> str:
    return query if example is None else f"{example}: {query}"


def of_missing_quotes(goal: str, answers: Sequence[str]) -> str:
    """A hint, if a variable of the goal is spelt like a name in its answers, as P001 is like 'P001'."""
    unquoted = re.sub(r"'(?:\\.|[^'\\])*'", "", goal)
    for variable in re.findall(r"\b[A-Z]\w+", unquoted):
        if any(f"'{variable}'" in answer for answer in answers):
            return f"{variable} is a variable, and matches anything. For the name, write '{variable}'."
    return ""


def of_explanation(explanation: Explanation, facts: int = FACTS_LISTED) -> str:
    listed = explanation.facts[:facts]
    place = whole_once([*(step.where for _, step in explanation.proof.walk()), *(f.where for f in listed)])
    lines = [
        f"{in_world(explanation.query, explanation.example)} = {of_value(explanation.score, 10)}",
        f"Shares of its {explanation.measure}:",
        *_aligned(list(_of_steps(explanation.proof, place))),
    ]
    if listed:
        cut = f" ({len(listed)} of {len(explanation.facts):,})" * (len(listed) < len(explanation.facts))
        lines.append(f"Facts by influence{cut}:")
        lines += _aligned([(each.influence, f"{each.fact}  {place(each.where)}") for each in listed])
    return "\n".join(lines)


def of_probabilities(explanation: ProbabilityExplanation, facts: int = FACTS_LISTED) -> str:
    every = explanation.probabilities
    place = whole_once(fact.where for each in every[:FACTS_LISTED] for fact in each.facts[:facts])
    lines = [f"{in_world(explanation.query, explanation.example)} = {of_value(explanation.score, 10)}"]
    for each in every[:FACTS_LISTED]:
        lines.append(of_probability_heading(each, len(every), facts))
        listed = each.facts[:facts]
        lines += _aligned([(f.effect, f"{f.fact}  {of_effect(f)}  {place(f.where)}") for f in listed])
    return "\n".join(lines + [f"... and {len(every) - FACTS_LISTED:,} more"] * (len(every) > FACTS_LISTED))


def of_probability_heading(probability: Probability, count: int, listed: int = sys.maxsize) -> str:
    """It is one of `count` probabilities."""
    subject = "it" if count == 1 else f"the probability {of_value(probability.value)} at {probability.where}"
    if not probability.facts:
        return f"No fact changes {subject}."
    cut = f" ({listed} of {len(probability.facts):,})" * (listed < len(probability.facts))
    return f"Facts by how much they change {subject}{cut}:"


def of_effect(effect: Effect) -> str:
    return f"{of_value(effect.if_true)} if true, {of_value(effect.if_false)} if not"


def of_rows(explanation: RowExplanation) -> str:
    lines = []
    for rows in explanation.rows:
        heading, parts = of_heading(rows), listed_parts(rows)
        if rows.count is None and len(parts) == 1:
            heading, parts = f"{heading}: {parts[0].text}", ()
        lines += [(rows.share, heading), *((part.share, f"| {part.text}") for part in parts)]
    return "\n".join(
        [
            f"{in_world(explanation.query, explanation.example)} = {of_value(explanation.score, 10)}",
            f"Shares of its {explanation.measure}, which is {of_value(explanation.result)}:",
            *_aligned([*lines, *remainders(explanation)]),
        ]
    )


def of_heading(rows: Rows) -> str:
    if rows.count is None:
        return rows.text
    count = {0: "no rows", 1: "1 row"}.get(rows.count, f"{rows.count:,} rows")
    dates = list(dict.fromkeys(map(str, rows.dates)))
    days = list(dict.fromkeys(each.partition(" ")[0] for each in dates))
    when = " to ".join(days if len(days) == len(dates) > 1 else dates)
    which = f" ({'latest: ' * (bool(dates) and rows.count > 1)}{_row_list(rows.latest, rows.count)})"
    return f"{rows.text}: {count}" + f", {when}" * bool(when) + which * bool(rows.latest)


def _row_list(names: Sequence[str], count: int) -> str:
    """As in `row id = 3, 2, ...`. A key of several columns is written out for each row."""
    more = ["..."] * (count > len(names))
    if any(name.count(" = ") > 1 for name in names):
        return "; ".join([*names, *more])
    return ", ".join(
        [*names[:1], *(name.split(" = " if " = " in name else " ")[-1] for name in names[1:]), *more]
    )


def listed_parts(rows: Rows) -> Sequence[Part]:
    """None where the heading says all."""
    says_all = rows.count == 0 or (rows.count and len(rows.parts) == 1 and not rows.parts[0].name)
    return () if says_all else rows.parts


def remainders(explanation: RowExplanation) -> list[tuple[float, str]]:
    others = sorted(explanation.others.items(), key=lambda each: -abs(each[1]))
    return [
        *((share, f"more from {table}") for table, share in others),
        (explanation.rest, "the model's biases"),
    ]


def _aligned(rows: Sequence[tuple[float, str]]) -> list[str]:
    """With as many decimals as give the largest share three digits."""
    largest = max((abs(share) for share, _ in rows), default=0)
    decimals = 2 - math.floor(math.log10(largest)) if 0 < largest < math.inf else 0
    shares = [
        f"{share:+z.{max(decimals, 0)}f}" if abs(decimals) < 7 else of_share(share) for share, _ in rows
    ]
    width = max(map(len, shares), default=0)
    return [f"  {share:>{width}}  {text}".rstrip() for share, (_, text) in zip(shares, rows, strict=True)]


def _of_steps(
    step: Step, place: Callable[[str], str], indent: str = "", above: str = ""
) -> Iterator[tuple[float, str]]:
    value = "" if step.value is None else of_step_value(step.value)
    named = step.text if value in ("", step.text) else f"{step.text} = {value}"
    where = "" if step.kind == "term" and step.where == above else place(step.where)
    given = f"if {', '.join(step.given)}" if step.given else ""
    yield step.share, indent + "  ".join(filter(None, [named, given, where]))
    for each in step.steps:
        yield from _of_steps(each, place, indent + "| ", step.where)


def of_failure(failure: Failure) -> str:
    heading = f"{in_world(failure.query, failure.example)} has no proof"
    if not failure.rules:
        return f"{heading}: {failure.lacks or 'there is no such fact'}"
    lines = (f"{'  ' * depth}{rule.where}: {rule.cause}" for depth, rule in failed_rules(failure.rules, 1))
    return "\n".join([f"{heading}:", *lines])


def failed_rules(rules: Sequence[FailedRule], depth: int = 0) -> Iterator[tuple[int, FailedRule]]:
    """As `Step.walk`."""
    for rule in rules:
        yield depth, rule
        yield from failed_rules(rule.rules, depth + 1)
