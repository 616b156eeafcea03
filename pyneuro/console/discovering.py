"""What `discover` prints."""

from dataclasses import asdict

import click

from pyneuro.console.printing import note, print_json, print_table
from pyneuro.discovery import Discovered

RULES_SHOWN = 10


def print_discovered(found: Discovered, out: object, *, as_json: bool = False) -> None:
    if as_json:
        scores = {"training": found.training, "held_out": found.held_out}
        figures = {name: score and asdict(score) for name, score in scores.items()}
        print_json({"method": found.method, "rules": list(map(asdict, found.rules)), **figures})
    else:
        rows = [
            (f"{r.confidence:.3f}", f"{r.support} of {r.cases}", r.text) for r in found.rules[:RULES_SHOWN]
        ]
        print_table("The best rules", [("confidence", "right", "rule"), *rows])
    for line in found.report():
        click.echo(line, err=as_json)
    note(f"Wrote {len(found.rules):,} rule{'s' * (len(found.rules) != 1)} to {out}.")
