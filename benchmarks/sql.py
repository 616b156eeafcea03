"""How long each database takes to score Mutagenesis with examples/database/mutagenic.pl.

    sh scripts/databases.sh run .venv/bin/python -m benchmarks.sql CSV_FOLDER [--width N] [--layers N]

It makes a database of its own on each server that PYNEURO_POSTGRES and PYNEURO_MYSQL name, and drops it.
"""

import argparse
import os
import runpy
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb

import pyneuro
from pyneuro import sql

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "database" / "deploy.py"))
SERVERS = {"postgres": "PYNEURO_POSTGRES", "mysql": "PYNEURO_MYSQL"}


def model_text(width: int, layers: int) -> str:
    text = EXAMPLE["MODEL"].read_text().replace("[1,32]", f"[1,{2 * width}]")
    text = text.replace("[16]", f"[{width}]").replace("[16,16]", f"[{width},{width}]")
    text = text.replace("layer(2, 1).", " ".join(f"layer({k + 1}, {k})." for k in range(1, layers)))
    return text.replace("h(2, A)", f"h({layers}, A)")


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(*arguments), time.perf_counter() - start


def fetch(connection: Any, query: str) -> list[Any]:
    cursor = connection.cursor()
    cursor.execute(query)
    return list(cursor.fetchall())


@contextmanager
def new_database(dialect: str) -> Iterator[Any]:
    """The engine of an empty database on the server, which is dropped afterwards."""
    server, name = EXAMPLE["connect"](os.environ[SERVERS[dialect]]), f"pyneuro_{uuid.uuid4().hex}"
    with server.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield EXAMPLE["connect"](server.url.set(database=name))
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name}")


@contextmanager
def loaded(dialect: str, folder: Path) -> Iterator[Callable[[], Any]]:
    """A way to connect to a new database that holds the data."""
    if dialect in SERVERS:
        with new_database(dialect) as engine:
            EXAMPLE["load"](folder, engine)
            yield lambda: detached(engine)
        return
    with tempfile.TemporaryDirectory() as scratch:
        engine = EXAMPLE["connect"](f"sqlite:///{scratch}/data.sqlite")
        EXAMPLE["load"](folder, engine)
        if dialect == "sqlite":
            yield lambda: detached(engine)
            return
        import pandas as pd

        with duckdb.connect(f"{scratch}/data.duckdb") as connection:
            for table in ("molecule", "atom", "bond"):
                connection.from_df(pd.read_sql_table(table, engine)).create(table)
        yield lambda: duckdb.connect(f"{scratch}/data.duckdb")


def detached(engine: Any) -> Any:
    arguments, options = engine.dialect.create_connect_args(engine.url)
    return engine.dialect.connect(*arguments, **options)


def measure(dialect: str, folder: Path, text: str) -> str:
    with loaded(dialect, folder) as connect, closing(connect()) as connection:
        model, data = pyneuro.Model.from_text(text), pyneuro.Data.load(connection)
        expected = {answer.query: answer.value for answer in model.predict(model.ground(data))}
        try:
            script, exporting = timed(sql.export, model, data)
        except pyneuro.errors.ExportError as error:
            return f"{dialect}: {error}"
        _, running = timed(sql.run, script, connection)
        rows, scoring = timed(fetch, connection, "SELECT * FROM pyneuro_mutagenic")
        gap = max(abs(score - expected[f"mutagenic({name})"]) for name, score in rows)
        report = (
            f"{dialect}: {len(script) / 1000:.0f} kB, export {exporting:.2f} s, script {running:.2f} s,"
            f" all {len(rows)} molecules {scoring:.2f} s, largest difference {gap:.0e}"
        )
        if dialect == "postgres":
            with closing(connect()) as fresh:
                names = ["d150", *(name for name, _ in rows)]
                first, *later = (
                    timed(fetch, fresh, f"SELECT * FROM pyneuro.mutagenic('{n}')")[1] for n in names
                )
            report += (
                f"\n  one molecule: {1000 * first:.0f} ms on a new connection, then a median of"
                f" {1000 * statistics.median(later):.1f} ms and at most {1000 * max(later):.1f} ms"
            )
        return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--width", type=int, default=16)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--only", action="append", choices=["sqlite", "duckdb", *SERVERS])
    given = parser.parse_args()
    running = [dialect for dialect, variable in SERVERS.items() if os.environ.get(variable)]
    for dialect in given.only or ["sqlite", "duckdb", *running]:
        print(measure(dialect, given.folder, model_text(given.width, given.layers)), flush=True)


if __name__ == "__main__":
    main()
