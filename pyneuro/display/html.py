"""HTML without scripts: a whole page, or a fragment for a notebook. The templates escape all text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import jinja2

from pyneuro.display import proofs, rule_text, summary
from pyneuro.explain import text
from pyneuro.explain.places import short_places
from pyneuro.explain.results import Failure, ProbabilityExplanation, RowExplanation, Shown
from pyneuro.outputs import MARK

if TYPE_CHECKING:
    from pyneuro.model.answers import Answers
    from pyneuro.model.model import Model
    from pyneuro.training.result import Result

ROWS_UNFOLDED = 16
TABLE_ROWS_UNFOLDED = 5
FACTS_LISTED = 50
ANSWERS_LISTED = 20

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(text=text, pieces=rule_text.pieces, spaced=rule_text.spaced)


def page(items: Sequence[Shown]) -> str:
    """One file that needs no other."""
    return _render("page", mark=MARK, sections=list(map(_section, items)))


def of_proof(item: Shown) -> str:
    return _render("fragment", section=_section(item))


def of_model(model: Model) -> str:
    rules = summary.written_rules(model.program)
    return _fragment(
        "model",
        title=summary.title(model),
        tables=summary.tables(model),
        rules=rules,
        places=short_places(rule.where for rule in rules),
        most=summary.ROWS_LISTED,
    )


def of_result(result: Result) -> str:
    return _fragment("result", result=result)


def of_answers(answers: Answers) -> str:
    rows = list(zip(answers[:ANSWERS_LISTED], answers.labels(), strict=False))
    return _fragment("answers", rows=rows, count=len(answers))


def _section(item: Shown) -> dict[str, object]:
    title = text.in_world(item.query, item.example)
    if isinstance(item, ProbabilityExplanation):
        return {
            "kind": "probabilities",
            "title": title,
            "outcome": f"= {text.of_value(item.score, 10)}",
            "probabilities": item.probabilities,
            "places": short_places(each.where for each in item.facts),
            "most": summary.ROWS_LISTED,
        }
    if isinstance(item, Failure):
        walked = list(text.failed_rules(item.rules))
        return {
            "kind": "failure",
            "title": title,
            "outcome": "has no proof",
            "rows": _nested(walked),
            "lacks": item.lacks,
            "places": short_places(rule.where for _, rule in walked),
        }
    outcome = f"= {text.of_value(item.score, 10)}"
    if isinstance(item, RowExplanation):
        shares = [rows.share for rows in item.rows] + [
            part.share for rows in item.rows for part in rows.parts
        ]
        shares += [share for share, _ in text.remainders(item)]
        return {
            "kind": "rows",
            "title": title,
            "outcome": outcome,
            "explanation": item,
            "fraction": dict(zip(shares, proofs.fractions(shares), strict=True)).get,
            "unfolded": TABLE_ROWS_UNFOLDED,
            "places": short_places(rows.where for rows in item.rows),
        }
    steps, facts = list(item.proof.walk()), item.facts[:FACTS_LISTED]
    opened = proofs.unfolded(item.proof, ROWS_UNFOLDED)
    return {
        "kind": "explanation",
        "title": title,
        "outcome": outcome,
        "explanation": item,
        "rows": _nested(steps),
        "sizes": proofs.fractions([step.share for _, step in steps]),
        "unfolded": [id(step) in opened for _, step in steps],
        "facts": list(zip(facts, proofs.fractions([fact.influence for fact in facts]), strict=True)),
        "places": short_places([*(step.where for _, step in steps), *(fact.where for fact in facts)]),
    }


def _nested(walked: Sequence[tuple[int, object]]) -> list[tuple[int, object, int]]:
    """Each row with the number of folds that end after it. A template that recursed would overflow."""
    following = [depth for depth, _ in walked[1:]] + [0]
    return [(depth, row, max(0, depth - following[k])) for k, (depth, row) in enumerate(walked)]


def _fragment(kind: str, **values: object) -> str:
    return _render("fragment", section={"kind": kind, **values})


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)
