"""Add or remove a few facts, in time that follows their number.

Only the rows that give the same atoms are looked at again. The result is that of binding all the rows anew.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.facts import (
    Facts,
    bind_predicate,
    distinct_facts,
    joined_cells,
    negatives_in,
    unmasked,
    values_of,
)
from pyneuro.data.binding.layers import Layer, find_repeats
from pyneuro.data.columns import TensorRelation
from pyneuro.data.relation import Relation
from pyneuro.ir.program import Program

FEWEST_ROWS_TO_EDIT = 2000  # fewer are bound anew as quickly
_LARGEST_EDIT = 1 / 16  # of the rows that stay
_NONE = np.zeros(0, np.int64)

# The rows of some facts that could be the same fact as one of these columns and worlds. They are in order.
Namesakes = Callable[[Facts, Sequence[Array], Array], Array]


def following(
    program: Program, earlier: Facts, given: tuple[Relation, ...], namesakes: Namesakes
) -> Facts | None:
    """The facts of these relations, if they are nearly those of `earlier`."""
    if given == earlier.given:
        return earlier
    base = earlier.base or earlier
    known = set(base.given)
    if not (places := [k for k, part in enumerate(given) if part in known]):
        return None
    front, same, back = given[: places[0]], given[places[0] : places[-1] + 1], given[places[-1] + 1 :]
    size = sum(map(len, same))
    if same == base.given == given:
        return base
    if size < FEWEST_ROWS_TO_EDIT or sum(map(len, (*front, *back))) > size * _LARGEST_EDIT:
        return None
    # The rows of a tensor must be numbered as they were given.
    if not known.issuperset(same) or (front and any(isinstance(part, TensorRelation) for part in given)):
        return None
    # After `data + one`, `data + other` binds `data` by itself, and keeps that for the next.
    shared = base if same == base.given else bind_predicate(program, same)
    return shared and edited(program, shared, namesakes, front=front, back=back)


def edited(
    program: Program,
    base: Facts,
    namesakes: Namesakes,
    *,
    front: Sequence[Relation] = (),
    back: Sequence[Relation] = (),
    removed: Array = _NONE,
) -> Facts:
    """`base`, which is no edit itself, between more relations and without some of its rows."""
    given = (*front, *base.given, *back)
    front, back = unmasked(program, front), unmasked(program, back)
    if not (changed := [*front, *back, *base.parts_at(removed)]):
        return base
    added = values_of(program, [*front, *back])
    negatives = base.negatives | negatives_in(program, base.parts[0].key, added)
    arrays = [] if added is None else [np.maximum(added, 0) if negatives else added]
    facts = Facts(given, (*base.parts, *front, *back), (), (*base.value_arrays, *arrays), 0, negatives)
    front_rows, back_rows = np.split(np.arange(base.row_count, facts.row_count), [sum(map(len, front))])

    def anew() -> Facts:
        kept = np.delete(np.arange(base.row_count), removed)
        whole = bind_predicate(program, facts.parts, taken=np.concatenate([front_rows, kept, back_rows]))
        assert whole is not None
        # A later edit must not take its rows for those of a plain binding.
        return replace(whole, given=given, base=base)

    if len(negatives) > 1:
        return anew()
    touched = namesakes(base, *joined_cells(changed))
    staying = np.setdiff1d(touched, removed, assume_unique=True)
    rows = np.concatenate([front_rows, staying, back_rows])
    before = _first_rows(base, touched)
    if not len(rows):
        return _with_layers(facts, base, base.layers, hidden=before.keys(), removed=len(removed))
    columns, worlds, kept = distinct_facts(
        *joined_cells([*front, *base.parts_at(staying), *back]),
        facts.values_at(rows) if facts.value_arrays else None,
        lambda position: facts.locate(int(rows[position])),
    )
    rows = rows[kept]
    is_old, is_front = rows < base.row_count, kept < len(front_rows)
    after = dict(zip(rows[is_old].tolist(), worlds[is_old].tolist(), strict=True))
    if not after.items() <= before.items():  # a fact has moved between a world and all of them
        return anew()
    first, last = (
        [Layer.of([column[own] for column in columns], worlds[own], rows[own])] if own.any() else []
        for own in (is_front, ~is_front & ~is_old)
    )
    layers = (*first, *base.layers, *last)
    return _with_layers(facts, base, layers, hidden=before.keys() - after.keys(), removed=len(removed))


def _first_rows(base: Facts, rows: Array) -> dict[int, int]:
    """Those of the rows that stand for a fact, each with the fact's world."""
    if not len(rows):
        return {}
    columns, worlds = joined_cells(base.parts_at(rows))
    _, worlds, kept = find_repeats(columns, worlds).without(columns, worlds)
    return dict(zip(rows[kept].tolist(), worlds.tolist(), strict=True))


def _with_layers(
    facts: Facts, base: Facts, layers: tuple[Layer, ...], *, hidden: Collection[int], removed: int
) -> Facts:
    facts = replace(facts, layers=layers, hidden=np.array(sorted(hidden), np.int64), base=base)
    return replace(facts, repeats=facts.row_count - removed - len(facts))
