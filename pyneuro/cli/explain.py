from collections.abc import Sequence
from pathlib import Path

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console.printing import note, note_missing_members, print_json
from pyneuro.explain import text
from pyneuro.explain.results import Explanation, Failure, ProbabilityExplanation, Shown
from pyneuro.outputs import DIAGRAM, PAGE

_STEPS_IN_TEXT, _STEPS_IN_HTML = 20, 300


@arguments.model_command
@arguments.network_option
@arguments.goals_option
@arguments.weights_options
@click.option("--example", metavar="ID", help="Ask in this world alone.")
@click.option("--component", metavar="C", help="The class, or the position in a vector, to explain.")
@click.option("--proof", is_flag=True, help="For tables: show the proof, not rows and cells.")
@click.option("--steps", type=click.IntRange(1), help="How much to show.  [default: 20; in HTML, 300]")
@click.option("--facts", type=click.IntRange(0), default=text.FACTS_LISTED, help="How many facts to print.")
@click.option("--answers", "most", type=click.IntRange(1), default=10, help="The most answers of one goal.")
@click.option("--html", type=NEW_FILE, help="Also write a page to this file.")
@click.option("--dot", type=NEW_FILE, help="Also write the proofs to this file, for Graphviz.")
@force_option
@arguments.seed_option
@arguments.json_option
def explain(
    inputs: arguments.Inputs,
    goals: tuple[str, ...],
    example: str | None,
    component: str | None,
    proof: bool,
    steps: int | None,
    facts: int,
    most: int,
    html: Path | None,
    dot: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Print the rows and cells, or the proof, behind each answer of GOAL; or why it has no proof."""
    outputs = Outputs(inputs.files(), force=force)
    outputs.reserve(html, PAGE)
    outputs.reserve(dot, DIAGRAM)
    arguments.divert_prolog_output()
    arguments.import_engine()
    from pyneuro.explain.answers import best_answers
    from pyneuro.explain.why import explanations
    from pyneuro.explain.why_not import failure
    from pyneuro.grounding.binding import bind_data

    model = inputs.model()
    inputs.load_weights(model)
    bound = bind_data(model.source, inputs.data(), model.provenance.column_types)
    found: list[Sequence[Shown]] = []  # each in the size for text, and last in that for HTML
    sizes = [steps] if steps else [_STEPS_IN_TEXT, _STEPS_IN_HTML] if html else [_STEPS_IN_TEXT]
    for goal in goals:
        answers = best_answers(model, bound, goal, example)
        if hint := text.of_missing_quotes(goal, [each.atom for each in answers]):
            note(hint)
        if len(answers) > most:
            note(
                f"{goal} has {len(answers):,} answers. These are the first {most}: raise --answers for more."
            )
        if not answers:
            found.append([failure(model.source, bound, goal, example)])
        found += [
            explanations(model, bound, answer, component, sizes, proof=proof) for answer in answers[:most]
        ]
    printed = [sized[0] for sized in found]
    _print(printed, facts, as_json)
    if html is not None:
        from pyneuro.display.html import page

        outputs.write(html, PAGE, page([sized[-1] for sized in found]).encode())
    if dot is not None:
        outputs.write(dot, DIAGRAM, "".join(each.to_dot() for each in printed).encode())


def _print(items: Sequence[Shown], facts: int, as_json: bool) -> None:
    missing = (name for each in items if not isinstance(each, Failure) for name in each.missing_members)
    note_missing_members(list(dict.fromkeys(missing)))
    for position, item in enumerate(items):
        if as_json:
            print_json({"proved": not isinstance(item, Failure), **item.to_dict()})
            continue
        if isinstance(item, ProbabilityExplanation):
            shown = text.of_probabilities(item, facts)
        else:
            shown = text.of_explanation(item, facts) if isinstance(item, Explanation) else str(item)
        click.echo(f"\n{shown}" if position else shown)
