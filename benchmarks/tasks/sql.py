"""How long DuckDB and PostgreSQL take to score each task's test rows, and how far they are from torch.

    sh scripts/databases.sh run .venv/bin/python -m benchmarks.tasks.sql [--task NAME] [--only DIALECT]

The model is the one that `init` writes, after one epoch.
The tables get no keys and no indexes. DuckDB computes the whole view, and PostgreSQL calls NAME_many.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import pyneuro
from benchmarks.sql import SERVERS, detached, new_database, timed
from benchmarks.tasks import trained
from benchmarks.tasks.catalogue import TASKS
from benchmarks.tasks.tables import task_folder
from pyneuro import sql
from pyneuro.data.relation import COMMON
from pyneuro.grounding.atom_columns import AtomColumns
from pyneuro.grounding.binding import bind_data
from pyneuro.predictions.scoring import score_atoms

POSTGRES_TYPES = {
    "DOUBLE": "DOUBLE PRECISION",
    "FLOAT": "REAL",
    "TIMESTAMP_NS": "TIMESTAMP",
    "TINYINT": "SMALLINT",
}
Scores = dict[tuple[Any, ...], float]


@contextmanager
def loaded(dialect: str, folder: Path) -> Iterator[Any]:
    """A connection to a new database with the task's tables."""
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(f"{scratch}/task.duckdb") as duck:
        tables = [path.stem for path in folder.glob("*.parquet")]
        for table in tables:
            duck.read_parquet(str(folder / f"{table}.parquet")).create(table)
        if dialect == "duckdb":
            yield duck
            return
        with new_database(dialect) as engine, closing(detached(engine)) as connection:
            for table in tables:
                copy_table(duck.table(table), connection, table, Path(scratch, "rows.csv"))
            connection.execute("ANALYZE")
            connection.commit()
            yield connection


def copy_table(rows: Any, connection: Any, name: str, file: Path) -> None:
    types = (POSTGRES_TYPES.get(str(kind), kind) for kind in rows.types)
    columns = ", ".join(f'"{column}" {kind}' for column, kind in zip(rows.columns, types, strict=True))
    connection.execute(f'CREATE TABLE "{name}" ({columns})')
    rows.write_csv(str(file), header=False)
    with connection.cursor().copy(f'COPY "{name}" FROM STDIN CSV') as copy:
        copy.write(file.read_bytes())


def torch_scores(model: pyneuro.Model, data: pyneuro.Data, key: str) -> Scores:
    """Those of the test rows. They come from the database, which has its own rowids."""
    bound = bind_data(model.source, data, model.provenance.column_types)
    (part,) = (name for name, source in model.program.sources.items() if source.columns[-1].name == "split")
    *arguments, parts = bound.facts[part].columns
    columns = tuple(column[parts == "test"] for column in arguments)
    atoms = AtomColumns(key, columns, np.full(len(columns[0]), COMMON))
    scores = score_atoms(model, bound, atoms, progress=False).values
    return dict(zip(zip(*(column.tolist() for column in columns), strict=True), scores.tolist(), strict=True))


def sql_scores(dialect: str, connection: Any, name: str, rows: Scores) -> Scores:
    if dialect == "duckdb":
        found = connection.execute(f"SELECT * FROM pyneuro_{name}").fetchall()
    else:
        arrays = [list(column) for column in zip(*rows, strict=True)]
        query = f"SELECT * FROM pyneuro.{name}_many({', '.join(['%s'] * len(arrays))})"
        found = connection.execute(query, arrays).fetchall()
    return {tuple(arguments): score for *arguments, score in found}


def cpu_seconds(dialect: str, connection: Any) -> float:
    """Of the process that runs the queries. A server must be on this machine, under Linux."""
    if dialect == "duckdb":
        return time.process_time()
    user, system = Path(f"/proc/{connection.info.backend_pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(dialect: str, folder: Path, model: pyneuro.Model) -> str:
    (key,) = model.program.outputs
    name = key.rpartition("/")[0]
    with loaded(dialect, folder) as connection:
        data = pyneuro.Data.load(connection)
        expected = torch_scores(model, data, key)
        script = sql.export(model, data, only=[name])
        sql.run(script, connection)
        before = cpu_seconds(dialect, connection)
        found, seconds = timed(sql_scores, dialect, connection, name, expected)
        busy = cpu_seconds(dialect, connection) - before
    gap = max(abs(found[row] - score) for row, score in expected.items())
    return (
        f"{folder.name} on {dialect}: {len(expected):,} test rows, {len(found):,} scored in {seconds:.1f} s"
        f" ({busy:.1f} CPU s), largest difference {gap:.0e}, script {len(script) / 1e6:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--task", action="append", choices=list(TASKS))
    parser.add_argument("--only", action="append", choices=["duckdb", "postgres"])
    given = parser.parse_args()
    dialects = ["duckdb", "postgres"] if os.environ.get(SERVERS["postgres"]) else ["duckdb"]
    for task in given.task or TASKS:
        folder = task_folder(task)
        model = trained(TASKS[task], folder, seed=0, epochs=1)
        for dialect in given.only or dialects:
            print(measure(dialect, folder, model), flush=True)


if __name__ == "__main__":
    main()
