import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console import loading
from pyneuro.console.printing import note, print_json, print_table
from pyneuro.discovery import METHODS
from pyneuro.errors import ModelError
from pyneuro.files import read_text
from pyneuro.outputs import RULES

RULES_SHOWN = 10


def _options(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for each in given:
        name, equals, text = each.partition("=")
        name = name.replace("-", "_")
        if not (name and equals):
            raise click.BadParameter(f"{each!r} is not NAME=VALUE.")
        if name in ("method", "data", "seed", "known", "progress"):
            raise click.BadParameter(f"{name} is not a method's own option: see --help.")
        try:
            options[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            options[name] = text
    return options


@click.command()
@click.argument("method", metavar="METHOD", type=click.Choice(METHODS))
@click.argument("paths", metavar="DATA...", nargs=-1, required=True)
@click.option("--out", required=True, type=NEW_FILE, help="The model file to write.")
@click.option("--known", type=arguments.EXISTING_FILE, help="A Prolog file of rules to start from.")
@click.option(
    "--set", "options", metavar="NAME=VALUE", multiple=True, callback=_options, help="An option of METHOD."
)
@force_option
@arguments.seed_option
@arguments.progress_option
@arguments.json_option
def discover(
    method: str, paths: Sequence[str], out: Path, known: Path | None, force: bool, as_json: bool, **given: Any
) -> None:
    """Find rules that explain the labels in DATA, and write them as a model.

    METHOD is chart, r5 or ctp to name the relation between two nodes, ntp to complete a knowledge graph,
    or dilp to learn a Prolog program from examples.
    """
    from pyneuro import discovery

    outputs = Outputs([*paths, known], force=force)
    outputs.reserve(out, RULES)
    start = None if known is None else read_text(known, ModelError)
    data = loading.load_data(paths)
    assert data is not None
    options = given.pop("options") | given  # the method's own, with the seed and the progress bars
    found = discovery.discover(method, data, known=start, **options)
    outputs.write(out, RULES, found.text.encode())
    if as_json:
        rules = [{"text": r.text, "confidence": r.confidence, "support": r.support} for r in found.rules]
        print_json({"method": method, "rules": rules})
    else:
        rows = [(f"{rule.confidence:.3f}", rule.support, rule.text) for rule in found.rules[:RULES_SHOWN]]
        print_table("The best rules", [("confidence", "support", "rule"), *rows])
    note(f"Wrote {len(found.rules):,} rule{'s' * (len(found.rules) != 1)} to {out}.")
