"""A first model from a database's schema: what `pyneuro init` writes."""

import logging
from collections.abc import Iterable, Mapping

from pyneuro.data import Data
from pyneuro.errors import DataError
from pyneuro.options import at_least, require
from pyneuro.scaffold import remarks
from pyneuro.scaffold.ages import find_ages, without_clocks
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.evidence import choose_tokens
from pyneuro.scaffold.features import find_features
from pyneuro.scaffold.finding import Tables
from pyneuro.scaffold.histories import find_histories
from pyneuro.scaffold.leaks import LeakFinder
from pyneuro.scaffold.problem import Hints, Problem, problem_of_column, problem_of_question
from pyneuro.scaffold.question_labels import dated_by_question
from pyneuro.scaffold.summaries import find_summaries
from pyneuro.scaffold.survey import Table
from pyneuro.scaffold.undated import Dated, find_dated
from pyneuro.scaffold.walk import Walk, seen_rows
from pyneuro.scaffold.writer import Writer

__all__ = ["first_model"]

_log = logging.getLogger(__name__)


def first_model(
    data: Data,
    target: str | Iterable[str] | None = None,
    *,
    for_: str | None = None,
    predict: str | None = None,
    within: str | float | None = None,
    time: str | Iterable[str] = (),
    splits: str | None = None,
    task: str | None = None,
    positive: object = None,
    keys: Mapping[str, str] | None = None,
    ignore: str | Iterable[str] = (),
    known: str | Iterable[str] = (),
    timeless: str | Iterable[str] = (),
    known_after: str | float | None = None,
    layers: int = 3,
    width: int = 16,
) -> str:
    """The text of a model that predicts the column `target` of the data's tables.

    It may list several binary columns of one table.
    Instead of `target`, ask a question: `for_="customers", predict="count(orders) = 0", within="30d"`.

    Columns are named `table.column`. `time` names the columns that date rows, `splits` the one that says
    train, valid or test, `keys` the table that a column points to, and `ignore` columns or whole tables.
    `positive` is the class 1 of a binary target. With `known_after`, such as "8h", the model reads earlier
    labels once they are that old. A key of two columns is written `table.a,b`.

    Raises `DataError` at a column that gives the target away, unless it or its table is in `known`, and at
    dates in a table without a time, unless they are in `timeless`. What it leaves out is logged.
    """
    require(at_least(0), DataError, layers=layers)
    require(at_least(1), DataError, width=width)
    hints = Hints(_several(time), keys or {}, _several(ignore), _several(known), _several(timeless))
    of_question = {"--for": for_, "--predict": predict, "--within": within}
    targets = _several(target or ())
    of_column = {"--target": targets or None, "--splits": splits, "--task": task, "--positive": positive}
    _check_choice(of_question, of_column | {"--known-after": known_after})
    if targets:
        problem = problem_of_column(data, hints, targets, splits, task, positive, known_after)
    else:
        problem = problem_of_question(data, hints, str(for_), str(predict), str(within))
    return Writer(_design(problem, layers), width).text()


def _check_choice(of_question: Mapping[str, object], of_column: Mapping[str, object]) -> None:
    asked, given = (
        [name for name, value in each.items() if value is not None] for each in (of_question, of_column)
    )
    example = "--for customers --predict 'count(orders) = 0' --within 30d"
    if asked and given:
        raise DataError(f"{given[0]} does not go with {asked[0]}: a question makes its own labels and splits")
    if asked and (missing := [name for name in of_question if name not in asked]):
        raise DataError(f"the question lacks {' and '.join(missing)}. A whole one is {example}")
    if not asked and "--target" not in given:
        raise DataError(
            f"say what to predict: a column, as in --target table.column, or a question, as in {example}"
        )


def checked_walk(problem: Problem, layers: int) -> Walk:
    """The columns that may be inputs. It raises as `first_model` does, if one gives the target away."""
    return _checked_design(problem, layers, summarise=False)[0].walk


def _design(problem: Problem, layers: int) -> Design:
    design, dated = _checked_design(problem, layers, summarise=True)
    said = (
        remarks.about_question(design) + remarks.about_classes(problem.target) + remarks.about_columns(design)
    )
    for remark in (
        said + remarks.about_tables(design) + remarks.about_dates(dated) + remarks.about_labels(design)
    ):
        _log.warning("%s", remark)
    return design


def _checked_design(problem: Problem, layers: int, *, summarise: bool) -> tuple[Design, list[Dated]]:
    tables, barred, clocks, timing = problem.tables, problem.barred, problem.clocks, problem.timing
    target, table = problem.target, problem.target.table
    seen = seen_rows(tables, target, clocks, layers)
    times = {each: clock.column for each, clock in clocks.items()}
    offered = {
        each: find_features(each, seen[each], barred, times.get(each), _uses(each, tables))
        for each in tables.values()
    }
    ages = find_ages(target, clocks, offered, layers, problem.known) if timing.dates else []
    features = without_clocks(offered, ages, clocks, seen)
    choose_tokens(target, clocks, features, layers, with_labels=timing.known_after is not None)
    walk = Walk(target, clocks, features, layers)
    histories = find_histories(table, clocks, features, layers, with_labels=timing.known_after is not None)
    dated = find_dated(walk, histories, ages, problem.timeless, barred)
    doubtful = [each for each in dated if not each.harmless]
    passed = problem.known | {each.table for each in doubtful if not each.looked_up}  # a time may clear them
    summarise = summarise and not doubtful
    summaries = find_summaries(histories, target, clocks, features, timing) if summarise else []
    read = [each.history for each in summaries] if summarise else histories
    if problem.asking:  # its rows before a cut-off are not those of the label, however well they foretell it
        read = [each for each in read if each.table not in dated_by_question(problem.asking.question, clocks)]
    leaks = {} if target.several else LeakFinder(walk, passed).leaks(walk.root, read, ages)
    for own in (Walk(each, clocks, features, layers) for each in target.several):
        found = LeakFinder(own, passed).leaks(own.root, read, ages)
        leaks |= {name: f"{cause} (for {own.target.title})" for name, cause in found.items()}
    if doubtful or leaks:
        raise DataError(remarks.reasons_to_stop(target, doubtful, leaks))
    if not (walk.root.steps or features[table] or features[table].tokens or read or ages or problem.asking):
        raise DataError(
            f"there is nothing to predict {target.title} from: {table.name} has no other usable column, "
            "and no key leads to a row that may be used. Give a missing key as --key table.column=table"
        )
    return Design(walk, timing, histories, summaries, ages, problem.asking, problem.dating), dated


def _several(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _uses(table: Table, tables: Tables) -> int:
    return sum(child.rows for child in tables.values() for key in child.keys if key.parent is table)
