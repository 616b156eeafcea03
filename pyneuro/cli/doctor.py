import click

from pyneuro.cli import arguments
from pyneuro.console.printing import print_json

UNWELL = 1
_WIDTH = 12


@click.command()
@arguments.json_option
def doctor(as_json: bool) -> None:
    """Show which Python, Prolog, Janus and torch are in use, and train a tiny model with them.

    The exit status is 1 if something is missing or broken, and the report says what to install.
    """
    from pyneuro.cli.health import examine

    findings = {}
    for name, finding in examine():
        findings[name] = finding
        if not as_json:
            lines = [f"{key}: {value}" for key, value in finding.facts.items()]
            lines += finding.problem.splitlines() if finding.problem else []
            click.echo(f"{name:<{_WIDTH}}{'PROBLEM' if finding.problem else 'ok'}")
            click.echo("".join(f"{'':<{_WIDTH}}{line}\n" for line in lines), nl=False)
    well = not any(finding.problem for finding in findings.values())
    if as_json:
        parts = {name: {**each.facts, "problem": each.problem} for name, each in findings.items()}
        print_json({"ok": well, **parts})
    click.get_current_context().exit(0 if well else UNWELL)
