from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console.printing import note, print_table
from pyneuro.ir.program import CIRCUIT
from pyneuro.outputs import DIAGRAM

if TYPE_CHECKING:
    from pyneuro.data import Data
    from pyneuro.model.graph import Graph
    from pyneuro.model.model import Model

_SAMPLED_QUERIES = 500  # of a ranking


@arguments.model_command
@click.option(
    "-q", "--query", "goals", metavar="GOAL", multiple=True, help="Ground this in place of the labels."
)
@click.option("--plan", is_flag=True, help="Also print the tensor operations.")
@click.option("--expand", is_flag=True, help="Print only the model, with its templates written out.")
@click.option("--dot", type=NEW_FILE, help="Write a picture of the rules, for Graphviz.")
@force_option
@arguments.progress_option
def check(
    inputs: arguments.Inputs,
    goals: tuple[str, ...],
    plan: bool,
    expand: bool,
    dot: Path | None,
    force: bool,
    progress: bool,
) -> None:
    """Print MODEL's shapes and weights; with DATA, the facts read and the groundings of each rule."""
    outputs = Outputs(inputs.files(), force=force)
    outputs.reserve(dot, DIAGRAM)
    model = inputs.model()
    if dot is not None:
        outputs.write(dot, DIAGRAM, model.to_dot().encode())
        note(f"Wrote {dot}. To draw it: dot -Tsvg -O {shlex.quote(str(dot))}")
    if expand:
        click.echo(model.source.expanded(), nl=False)
        return
    from pyneuro.display.summary import declarations

    for heading, rows in declarations(model.program).items():
        print_table(heading, rows)
    if not (inputs.data_paths or goals or plan):
        return
    if model.program.ranked and not goals:
        graph = _check_ranking(model, inputs.data())
    else:
        graph = model.ground(inputs.data(), queries=list(goals) or None, progress=progress, fix_members=False)
        _print_grounding(graph, "goals" if goals else "labelled atoms")
    if plan:
        click.echo(f"Plan:\n{graph.plan}")
    if not goals:
        graph.require_proofs()


def _check_ranking(model: Model, data: Data | None) -> Graph:
    """One draw for a sample of the queries, since all the candidates may be millions."""
    import numpy as np

    from pyneuro.training.ranking_offers import Offers
    from pyneuro.training.trainer import ranked_queries

    labels, random = ranked_queries(model, data).all, np.random.default_rng(0)
    totals, negatives = np.diff(labels.relevant.offsets), labels.prover.ranking.negatives
    offers = Offers.joined(list(labels.offers(random.permutation(len(totals))[:_SAMPLED_QUERIES])))
    lists = offers.drawn(negatives, negatives, random)
    graph = labels.prove(lists)
    _print_grounding(graph, "sampled candidates")
    if not graph.proved.all():
        click.echo(labels.why_unproved(lists, graph.proved))
    click.echo(
        f"There are {len(totals):,} queries, with {totals.sum():,} relevant atoms. In a sample of"
        f" {len(offers):,}, a query has {offers.candidates.sizes.mean():,.1f} candidates, and they hold"
        f" {len(offers.hits) / totals[offers.queries].sum():.1%} of the relevant atoms."
    )
    return graph


def _print_grounding(graph: Graph, asked: str) -> None:
    report = graph.report
    print_table("Facts read", list(report.facts.items()))
    print_table("Facts passed over, as the model does not declare them", list(report.passed_over.items()))
    print_table("Repeated facts and equal rows, counted once", list(report.repeated.items()))
    print_table("Rows left out, as a column that the input takes is NULL", list(report.null_rows.items()))
    print_table("Tables that no input takes", [(name,) for name in report.unread_tables])
    program = graph.program
    shown = [number for number, rule in enumerate(program.rules) if not program.predicates[rule.head].hidden]
    lines = [line for number in shown for line in _rule_lines(graph, number)]
    print_table("Groundings", [("rule", "head", "groundings", "atoms", "rows", "seconds", "by"), *lines])
    if report.why_by_goals:
        click.echo(f"Proved a goal at a time, as {report.why_by_goals}.")
    if program.has_probabilities:
        edges = report.groundings[program.predicates[CIRCUIT].rules[1]]
        click.echo(f"Edges of circuits with learnt probabilities: {edges:,}.")
    click.echo(f"Proved {int(graph.proved.sum())} of {len(graph)} {asked}.")


def _rule_lines(graph: Graph, number: int, depth: int = 0) -> Iterator[tuple[object, ...]]:
    """A rule's line, then one for each `for` in it, which is grounded apart and may be what explodes."""
    program, report = graph.program, graph.report
    rule, count, seconds = program.rules[number], report.groundings[number], f"{report.seconds[number]:.2f}"
    if depth == 0:
        yield rule.where, rule.head, count, *graph.plan.tally[number].tolist(), seconds, report.ways[number]
    else:
        # It has no rows of its own: they are computed with those of its rule.
        atoms = len(set(graph.forest.rules[number].heads.tolist()))
        yield (
            "",
            f"{'  ' * depth}{rule.head.split()[0]}(... for ...)",
            count,
            atoms,
            "-",
            seconds,
            report.ways[number],
        )
    for key in dict.fromkeys(slot.key for slot in rule.slots):
        if key in program.predicates and program.predicates[key].hidden and not program.role_of(key):
            for inner in program.predicates[key].rules:
                yield from _rule_lines(graph, inner, depth + 1)
