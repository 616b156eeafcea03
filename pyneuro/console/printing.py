"""Results go to standard output, for people or as JSON. Remarks go to standard error."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from pyneuro.explain.text import of_table

if TYPE_CHECKING:
    from pyneuro.training import Result

MEMBERS_LISTED = 5
LABELS_LISTED = 40


def note(text: str) -> None:
    click.echo(text, err=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def logged_as_notes() -> Iterator[None]:
    """The library makes its remarks through `logging`."""
    logger, handler = logging.getLogger("pyneuro"), _Notes()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)


def note_missing_members(names: Sequence[str]) -> None:
    if names:
        listed = ", ".join(names[:MEMBERS_LISTED]) + (", ..." if len(names) > MEMBERS_LISTED else "")
        note(f"Weight family members not met in training, and read as zeros: {len(names)} ({listed}).")


def print_json(value: Any) -> None:
    click.echo(json.dumps(_strict(value), allow_nan=False))


def print_table(heading: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo(of_table(heading, rows))


def print_result(result: Result, as_json: bool) -> None:
    note_missing_members(result.missing_members)
    if as_json:
        note(f"{result.heading}:")
        labels = {name: _as_json(own) for name, own in result.labels.items()}
        print_json(_as_json(result, part=result.part) | ({"labels": labels} if labels else {}))
    else:
        titles = [["", "model", "baseline"]] if result.baseline else []
        print_table(result.heading, titles + result.metric_rows())
        _print_labels(result)
    for remark in result.remarks():
        click.echo(remark, err=as_json)
    if not result.baseline:
        note("There is no baseline, as the training labels are not known.")


def _print_labels(result: Result) -> None:
    if result.labels:
        print_table(result.labels_heading, result.label_rows()[: 1 + LABELS_LISTED])
    if len(result.labels) > LABELS_LISTED:
        click.echo(f"  ... and {len(result.labels) - LABELS_LISTED:,} more, which --json gives too")


def _as_json(result: Result, **more: str) -> dict[str, Any]:
    baseline = _nulled(result.baseline) or None
    return {**_nulled(result.metrics), **more, "count": result.count, "baseline": baseline}


def _nulled(metrics: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in metrics.items()}


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, and null means "no proof": they are spelt as `float()` reads them."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value
