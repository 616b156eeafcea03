"""The `pyneuro` command. Each subcommand imports torch and Prolog only once it runs."""

from typing import Any

import click

from pyneuro.cli import (
    check,
    discover,
    doctor,
    explain,
    ground,
    importance,
    init,
    predict,
    query,
    repl,
    sql,
    test,
    train,
)
from pyneuro.console.printing import logged_as_notes
from pyneuro.errors import PyneuroError

INTERRUPTED = 130  # the shell's status for SIGINT


class UserMistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with logged_as_notes():
                return super().invoke(ctx)
        except PyneuroError as error:
            raise UserMistake(str(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    cls=Commands,
    commands=[
        init.init,
        check.check,
        ground.ground,
        train.train,
        test.test,
        predict.predict,
        query.query,
        explain.explain,
        importance.importance,
        repl.repl,
        sql.sql,
        discover.discover,
        doctor.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="pyneuro-logic", prog_name="pyneuro")
def main() -> None:
    """Train and query neural networks that are written as Prolog rules."""
