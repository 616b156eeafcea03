"""The predictions of a ranking: a row for each of a query's best items."""

import numpy as np

from pyneuro.arrays import Array, groups_of, stable_order
from pyneuro.data.relation import COMMON, join_columns
from pyneuro.model.best import rank
from pyneuro.model.model import Model
from pyneuro.predictions.columns import Column
from pyneuro.predictions.naming import Named
from pyneuro.predictions.scoring import score_type
from pyneuro.predictions.subject import Rows


def ranked_columns(
    model: Model, rows: Rows, item: int, top: int | None, *, progress: bool
) -> tuple[list[Named], Array, list[str]]:
    """Also a mask of the queries that have an item, and the missing members. Any other gets one empty row."""
    atoms, found = rows.atoms, []
    for shifted, own in groups_of(atoms.worlds - COMMON):
        asked = [column[own] for k, column in enumerate(atoms.columns) if k != item]
        example = rows.bound.world_name(shifted + COMMON)
        found.append((own, rank(model, rows.bound, asked, top, example=example, progress=progress)))
    queries = np.concatenate([own[best.queries] for own, best in found])
    has_items = np.bincount(queries, minlength=len(atoms)) > 0
    every = np.concatenate([queries, np.flatnonzero(~has_items)])
    order = stable_order(every)

    def of_items(column: Column) -> Column:
        return column.padded(len(every)).take(order)

    named = rows.naming.of_worlds(atoms.worlds[every[order]])
    items = join_columns([best.items for _, best in found if len(best)] or [np.zeros(0, np.int64)])
    for k, cells in enumerate(atoms.columns):
        if k == item:
            named += [(name, of_items(column)) for name, column in rows.naming.of_argument(k, items)]
        else:
            named += [(name, column.take(every[order])) for name, column in rows.naming.of_argument(k, cells)]
    ranks = np.concatenate([best.ranks for _, best in found])
    scores = np.concatenate([best.scores for _, best in found]).astype(score_type(model))
    named += [("rank", of_items(Column.of_cells(ranks))), ("score", of_items(Column.of_scores(scores)))]
    return named, has_items, list(dict.fromkeys(name for _, best in found for name in best.missing_members))
