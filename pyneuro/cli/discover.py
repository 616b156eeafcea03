import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console import loading
from pyneuro.console.discovering import print_discovered
from pyneuro.discovery import METHODS
from pyneuro.errors import ModelError
from pyneuro.files import read_text
from pyneuro.outputs import RULES


def _options(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for each in given:
        name, equals, text = each.partition("=")
        name = name.replace("-", "_")
        if not (name and equals):
            raise click.BadParameter(f"{each!r} is not NAME=VALUE.")
        if name in ("method", "data", "seed", "known", "progress", "budget"):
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
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Then write the best rules so far.  [default: 60 for clauses, 1200 for paths, else none]",
)
@click.option("--target", metavar="NAME", help="The predicate to learn, or for tables TABLE.COLUMN.")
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

    \b
    clauses         learns any predicate: from a Popper, Aleph, Progol or GILPS problem, facts, or tables
    paths           completes a knowledge graph, from a folder with train.txt and valid.txt
    chart           names the relation between two nodes
    r5 ctp ntp dilp are published methods to compare with
    """
    from pyneuro import discovery

    outputs = Outputs([*paths, known], force=force)
    outputs.reserve(out, RULES)
    start = None if known is None else read_text(known, ModelError)
    data = loading.load_data(paths)
    assert data is not None
    options = given.pop("options") | {name: value for name, value in given.items() if value is not None}
    found = discovery.discover(method, data, known=start, **options)
    outputs.write(out, RULES, found.text.encode())
    print_discovered(found, out, as_json=as_json)
