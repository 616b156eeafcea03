"""Keys that the data does not declare, guessed from names and checked against the values."""

from collections.abc import Mapping, Sequence

from pyneuro.scaffold.names import ID_WORDS, is_id, singular, words
from pyneuro.scaffold.survey import Column, Key, Table

FOUND = 0.9  # the fraction of a column's values that must be keys of the other table: a few may dangle
FEWEST_TEXTS = 5  # fewer texts could match by chance
HIERARCHY = ("parent", "manager", "boss", "supervisor", "mentor", "referrer", "reportto", "replyto")


def infer_primary_keys(tables: Mapping[str, Table], barred: set[Column]) -> None:
    for table in tables.values():
        if not table.identity and (column := _primary_key(table, tables, barred)):
            table.identity, table.identity_inferred = (column.name,), True


def infer_foreign_keys(tables: Mapping[str, Table], barred: set[Column]) -> None:
    """Tables that declare a foreign key are taken to declare them all."""
    parents = [table for table in tables.values() if len(table.identity) == 1]
    for table in tables.values():
        if any(key.origin == "declared" for key in table.keys):
            continue
        given = {name for key in table.keys for name in key.columns}
        for column in table.columns.values():
            if column in barred or column.name in given or not column.could_be_key:
                continue
            if parent := _parent(table, column, parents):
                table.keys.append(Key(table, (column.name,), parent, parent.identity, "inferred"))


def complete_identity(table: Table, time: str | None) -> None:
    """A target's row without a key of its own is named by what it points to, and when."""
    if table.identity:
        return
    pointers = [name for key in table.keys if key.required for name in key.columns]
    timed = [time] if time is not None and table.columns[time].required else []
    names = tuple(dict.fromkeys([*pointers, *timed]))
    if pointers and table.is_unique(names):
        table.identity, table.identity_inferred = names, True


def _stem(name: str) -> list[str]:
    """`atom1_id`, `atomID` and `atoms` have one stem."""
    return [singular(word) for word in words(name) if word not in ID_WORDS and not word.isdigit()]


def _letters_named(column: str, table: str) -> int:
    """How many letters of the table's name the column's name ends with: all, or 0."""
    stem, wanted = _stem(column), "".join(_stem(table))
    endings = {"".join(stem[start:]) for start in range(len(stem))}
    return len(wanted) if wanted in endings or f"{wanted}id" in endings else 0


def _is_named(column: str, table: str) -> bool:
    wanted = "".join(_stem(table))
    return "".join(words(column)) in (wanted, f"{wanted}id")


def _primary_key(table: Table, tables: Mapping[str, Table], barred: set[Column]) -> Column | None:
    unique = [
        column
        for column in table.columns.values()
        if column not in barred and column.kind in ("integer", "text") and table.is_unique((column.name,))
    ]
    own = "".join(_stem(table.name))
    for column in unique:
        stem = "".join(_stem(column.name))
        if (is_id(column.name) and stem in ("", own)) or stem == f"{own}id":
            return column
    first = next(iter(table.columns.values()))
    others = [other for other in tables.values() if other is not table]
    if first not in unique or any(_letters_named(first.name, other.name) for other in others):
        return None
    theirs = [name for other in others for name in other.columns]
    mentioned = first.name in theirs or any(_letters_named(name, table.name) for name in theirs)
    return first if is_id(first.name) or first.kind == "text" or mentioned else None


def _parent(table: Table, column: Column, parents: Sequence[Table]) -> Table | None:
    is_primary = table.identity == (column.name,)
    ranked = []
    for parent in parents:
        primary = parent.columns[parent.identity[0]]
        if primary is column:
            continue
        rank = _letters_named(column.name, parent.name)
        if column.kind != "text" and not is_id(column.name) and not _is_named(column.name, parent.name):
            rank = 0  # `late_orders` is a count
        if is_primary and rank <= _letters_named(column.name, table.name):
            continue  # `test_result_id` is the key of `test_results`, and does not point to `results`
        rank = rank or _is_hinted(column, primary)
        if rank and column.fraction_in(primary) >= FOUND:
            # Of two tables with one key, the one that the key is named after owns it.
            ranked.append((rank, _letters_named(primary.name, parent.name), parent))
    ranked.sort(key=lambda each: each[:2], reverse=True)
    if not ranked or (len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]):
        return None
    return ranked[0][2]


def _is_hinted(column: Column, primary: Column) -> bool:
    """Without the table's name. Small integers are in every key, so only texts are evidence by themselves."""
    same_name = words(column.name) == words(primary.name) and bool(_stem(primary.name))
    hierarchy = column.table == primary.table and "".join(_stem(column.name)).startswith(HIERARCHY)
    many_texts = column.kind == primary.kind == "text" and len(column.values) >= FEWEST_TEXTS
    return same_name or hierarchy or many_texts
