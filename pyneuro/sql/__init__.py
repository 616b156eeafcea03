"""A trained model as SQL views, which score a database's rows with no Python on the server."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyneuro.data import Data
from pyneuro.data.binding.bound import remarks
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.table_facts import count_null_rows
from pyneuro.data.names import hint
from pyneuro.errors import ExportError
from pyneuro.ir.program import Program
from pyneuro.language.bodies import Bodies
from pyneuro.language.exported_rows import check_exported_rows
from pyneuro.sql.dialects import find_dialect
from pyneuro.sql.inputs import Inputs
from pyneuro.sql.logic import Logic
from pyneuro.sql.mysql import Mysql
from pyneuro.sql.postgres import Postgres
from pyneuro.sql.running import only_database, run
from pyneuro.sql.script import Duckdb, Sqlite
from pyneuro.sql.stages import Stages
from pyneuro.sql.views import Views
from pyneuro.sql.weights import ExportedWeights

if TYPE_CHECKING:
    from pyneuro.model.model import Model

__all__ = ["ExportError", "export", "run"]

_SCRIPTS = {"postgres": Postgres, "mysql": Mysql, "sqlite": Sqlite, "duckdb": Duckdb}


def export(
    model: "Model",
    data: Data,
    dialect: str | None = None,
    *,
    only: Sequence[str] = (),
    prefix: str = "pyneuro",
    queries: bool = False,
) -> str:
    """A script that makes a view PREFIX_NAME for each neural predicate, or for those named in `only`.

    `data` says which tables and columns there are. `dialect` is postgres, mysql, sqlite or duckdb; by
    default it is that of the data's database. With `queries`, an output's view scores only the rows of the
    table PREFIX_NAME_queries.
    """
    if dialect is None:
        if (database := only_database(data)) is None:
            raise ExportError("the data is not one database, so say which dialect to write")
        dialect = database.session.dialect
    if not (prefix.isascii() and prefix.isidentifier() and len(prefix) <= 32):
        raise ExportError(
            f"the prefix {prefix!r} must be a name of at most 32 letters, digits and underscores"
        )
    model.warn_if_untrained()
    stages, program = Stages(find_dialect(dialect)), model.program
    weights, keys = (
        ExportedWeights(program, model.weights, stages),
        _chosen(program, [only] if isinstance(only, str) else only),
    )
    with Catalog(data.tables) as catalog:
        inputs = Inputs(program, data, model.source.facts, catalog, stages, model.provenance.column_types)
        check_exported_rows(model.module, inputs.mapping)
        for remark in remarks(count_null_rows(inputs.mapping)):
            model.source.remark(remark, "export")
        maker = Views(Logic(program, Bodies(model.module), inputs, stages), weights, prefix)
        try:
            views = maker.make(keys, required=bool(only), queries=queries)
            script = _SCRIPTS[stages.dialect.name](stages.dialect, views, inputs.sources, prefix)
        except RecursionError:
            raise ExportError(
                f"{model.source.file}: cannot export to SQL: its rules nest too deeply"
            ) from None
    if not views:
        raise ExportError(f"{model.source.file}: it has no neural predicate that a view can show")
    names = Counter(name.lower() for view in views for name in (view.name, view.questions) if name)
    if twice := [name for name, count in names.items() if count > 1]:
        raise ExportError(f"two predicates would both be named {twice[0]} in SQL: rename one")
    notes = [f"Written by pyneuro for {stages.dialect.name}."]
    notes += [f"{view.name} scores the rows of {view.questions}." for view in views if view.questions]
    notes += [f"{key} has no view: {why}." for key, why in maker.left_out.items()]
    return script.text(notes)


def _chosen(program: Program, only: Sequence[str]) -> list[str]:
    names = {key: key.rpartition("/")[0] for key, each in program.predicates.items() if not each.hidden}
    for wanted in only:
        if wanted not in names and wanted not in names.values():
            raise ExportError(
                f"the model has no neural predicate {wanted}{hint(wanted, list(names.values()))}"
            )
    return [key for key, name in names.items() if not only or key in only or name in only]
