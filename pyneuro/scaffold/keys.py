"""Keys that the data does not declare, guessed from names and checked against the values."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, permutations

from pyneuro.data.tables.dates import is_date
from pyneuro.scaffold.names import ID_WORDS, is_id, singular, words
from pyneuro.scaffold.survey import Column, Key, Table
from pyneuro.scaffold.tokens import has_words

FOUND = 0.9  # the fraction of a column's values that must be keys of the other table: a few may dangle
PARTLY_FOUND = 0.5  # enough where the names leave no doubt
FEWEST_TEXTS = 5  # fewer texts could match by chance, unless all do and they are long
LONG_TEXT = 3  # characters
LEAST_SERIAL = 10_000  # smaller integers may well be counts or years
NUMBER_WORDS = ("number", "no", "nr", "nbr", "num", "code")  # `order_number` may be a key or a count
LINE_WORDS = ("line", "seq", "sequence", "position", "index", *NUMBER_WORDS)
PERIODS = ("year", "season", "quarter", "month", "week", "day", "period")
PLURALS = {"people": "person", "children": "child"}
THINGS = (
    *("user", "customer", "client", "member", "account", "household", "patient", "student", "employee"),
    *("item", "product", "sku", "upc", "store", "shop", "seller", "merchant", "campaign"),
    *("device", "machine", "sensor", "station", "site", "session", "player", "team", "subject"),
)
HIERARCHY = ("parent", "manager", "boss", "supervisor", "mentor", "referrer", "reportto", "replyto")


def infer_primary_keys(tables: Mapping[str, Table], barred: set[Column]) -> None:
    """Keys that have their table's name come first, since they show which other columns only point."""
    for choose in (_named_key, _other_key):
        for table in (table for table in tables.values() if not table.identity):
            columns = [c for c in table.columns.values() if c not in barred and c.kind in ("integer", "text")]
            unique = [column for column in columns if table.is_unique((column.name,))]
            if column := choose(table, unique, [other for other in tables.values() if other is not table]):
                table.identity, table.identity_inferred = (column.name,), True


def infer_foreign_keys(tables: Mapping[str, Table], barred: set[Column]) -> None:
    """Tables that declare a foreign key are taken to declare them all."""
    parents = [table for table in tables.values() if len(table.identity) == 1]
    for table in tables.values():
        if declares_keys(table):
            continue
        given = {name for key in table.keys for name in key.columns}
        for column in table.columns.values():
            if column in barred or column.name in given or not column.could_be_key:
                continue
            if parent := _parent(table, column, parents):
                table.keys.append(Key(table, (column.name,), parent, parent.identity, "inferred"))


def infer_paired_keys(
    tables: Mapping[str, Table], barred: Collection[Column], times: Mapping[Table, Column], root: Table | None
) -> None:
    """Keys of two columns, which have the same names in both tables. `root` is the target's table."""
    by_size = sorted(tables.values(), key=lambda table: (table is not root, table.rows))
    for child, parent in permutations(by_size, 2):
        linked = any({key.child, key.parent} == {child, parent} for key in (*child.keys, *parent.keys))
        is_history = parent is root and child in times
        if linked or is_history or len(parent.identity) not in (0, 2) or declares_keys(child):
            continue
        ours = {tuple(words(c.name)): c for c in child.columns.values() if c not in barred and words(c.name)}
        # A row of the same time is never earlier, so the parent's time is no part of a key that can be used.
        shared = {
            column.name: own.name
            for column in parent.columns.values()
            if (own := ours.get(tuple(words(column.name))))
            and column not in barred
            and column is not times.get(parent)
            and (column.kind == own.kind == "date" or (column.could_be_key and own.could_be_key))
            and column.name in (parent.identity or parent.columns)
        }
        for pair in combinations(shared, 2):
            key = Key(child, tuple(shared[name] for name in pair), parent, pair, "inferred")
            if _is_paired(key) and (key.pointers >= 0).mean() >= FOUND:
                child.keys.append(key)
                if not parent.identity:
                    parent.identity, parent.identity_inferred = pair, True
                break


def _is_paired(key: Key) -> bool:
    """One column names something, and the other does too, or is a date or numbers its lines."""
    parent, columns = key.parent, [key.parent.columns[name] for name in key.references]
    pointing = {name for each in parent.keys for name in each.columns}
    naming = [each.name in pointing or is_id(each.name) or may_name(each) for each in columns]
    counting = [each.kind == "date" or _ends_with(each.name, (*LINE_WORDS, *PERIODS)) for each in columns]
    if not any(naming) or not all(map(max, naming, counting)) or not key.child.rows:
        return False
    return parent.is_unique(key.references) and not any(parent.is_unique((n,)) for n in key.references)


def declares_keys(table: Table) -> bool:
    return any(key.origin == "declared" for key in table.keys)


def may_name(column: Column) -> bool:
    """Whether it could name things, although it is not called an id. Amounts and counts could not."""
    if not column.could_be_key:
        return False
    if column.kind == "text":
        return not is_date(column.values[0])
    name = words(column.name)
    is_numbered = len(name) > 1 and name[-1] in NUMBER_WORDS
    is_serial = min(column.values) >= LEAST_SERIAL and len(column.values) >= FEWEST_TEXTS
    return is_numbered or is_serial or "".join(name) in THINGS or "id" in name


def complete_identity(table: Table, time: str | None, barred: Collection[Column] = ()) -> None:
    """A target's row without a key of its own is named by what it points to, when, and on which line."""
    if table.identity:
        return
    pointers = [name for key in table.keys if key.required for name in key.columns]
    timed = [time] if time is not None and table.columns[time].required else []
    is_log = bool(timed) and 2 * len(table.columns[timed[0]].values) > table.rows
    if is_log and not all(key.parent.is_stored for key in table.keys):
        return  # its rows differ by chance, and later ones may not
    lines = [[c.name] for c in table.columns.values() if c not in barred and _is_line(c)]
    for more in ([], *lines) if pointers else ():
        if table.is_unique(names := tuple(dict.fromkeys([*pointers, *timed, *more]))):
            table.identity, table.identity_inferred = names, True
            return


def _is_line(column: Column) -> bool:
    """As `line_no`."""
    name = words(column.name)
    return (
        column.kind == "integer" and bool({"line", "seq", "sequence"} & set(name)) and name[-1] in LINE_WORDS
    )


def _ends_with(name: str, endings: Collection[str]) -> bool:
    return "".join(words(name)[-1:]) in endings


def name_stem(name: str) -> str:
    """`atom1_id`, `atomID` and `atoms` have one stem."""
    return "".join(_stem(name))


def _stem(name: str, suffixes: Collection[str] = ID_WORDS) -> list[str]:
    return [
        PLURALS.get(word) or singular(word)
        for word in words(name)
        if word not in suffixes and not word.isdigit()
    ]


def _letters_named(column: str, table: str, suffixes: Collection[str] = ID_WORDS) -> int:
    """How many letters of the table's name the column's name ends with: all, or 0."""
    stem, wanted = _stem(column, suffixes), name_stem(table)
    endings = {"".join(stem[start:]) for start in range(len(stem))}
    return len(wanted) if wanted in endings or f"{wanted}id" in endings else 0


def _is_named(column: str, table: str) -> bool:
    return "".join(words(column)) in (name_stem(table), f"{name_stem(table)}id")


def _named_key(table: Table, unique: Sequence[Column], _others: Sequence[Table]) -> Column | None:
    """As `id` or `order_id` of `orders`, or else `order_number`."""
    own = name_stem(table.name)
    for column in unique:
        stem = name_stem(column.name)
        if (is_id(column.name) and stem in ("", own)) or stem == f"{own}id":
            return column
    numbered = {own + word for word in NUMBER_WORDS}
    return next((column for column in unique if "".join(words(column.name)) in numbered), None)


def _other_key(table: Table, unique: Sequence[Column], others: Sequence[Table]) -> Column | None:
    """A first column that looks like a key, or else any whose name and values another table has too."""
    own = [c for c in unique if not any(t.identity and _letters_named(c.name, t.name) for t in others)]
    theirs = [column for other in others for column in other.columns.values()]
    first = next(iter(table.columns.values()))
    mentioned = any(each.name == first.name or _letters_named(each.name, table.name) for each in theirs)
    if first in own and (is_id(first.name) or mentioned or _are_names(first, theirs)):
        return first
    for column in own:
        is_name = is_id(column.name) or may_name(column) or name_stem(column.name) in _stem(table.name)
        alike = (each for each in theirs if words(each.name) == words(column.name) != [])
        if is_name and any(each.fraction_in(column) >= FOUND for each in alike):
            return column
    return None


def _are_names(column: Column, others: Sequence[Column]) -> bool:
    """Texts of several words are an input, unless another column repeats them."""
    if column.kind != "text":
        return False
    texts = (each for each in others if each.kind == "text")
    return not has_words(column.values) or any(each.fraction_in(column) >= FOUND for each in texts)


def _parent(table: Table, column: Column, parents: Sequence[Table]) -> Table | None:
    is_primary = table.identity == (column.name,)
    ranked = []
    for parent in parents:
        primary = parent.columns[parent.identity[0]]
        if primary is column:
            continue
        rank: float = _letters_named(column.name, parent.name)
        if column.kind != "text" and not is_id(column.name) and not _is_named(column.name, parent.name):
            rank = 0  # `late_orders` is a count
        if _ends_with(primary.name, NUMBER_WORDS) and _ends_with(column.name, words(primary.name)[-1:]):
            rank = _letters_named(column.name, parent.name, NUMBER_WORDS)
        if is_primary and rank <= _letters_named(column.name, table.name, (*ID_WORDS, *NUMBER_WORDS)):
            continue  # `test_result_id` is the key of `test_results`, and does not point to `results`
        rank = rank or _hint(column, primary)
        if rank and column.fraction_in(primary) >= FOUND:
            # Of two tables with one key, the one that the key is named after owns it.
            ranked.append((rank, _letters_named(primary.name, parent.name), parent))
    ranked.sort(key=lambda each: each[:2], reverse=True)
    if not ranked or (len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]):
        return None
    return ranked[0][2]


def _hint(column: Column, primary: Column) -> float:
    """A rank without the table's name. Small integers are in every key, so only texts count by themselves."""
    stem = name_stem(column.name)
    if words(column.name) == words(primary.name) != []:
        return bool(stem) or len(column.values) < (column.codes >= 0).sum()  # an `id` that repeats points
    if column.table == primary.table and stem.startswith(HIERARCHY):
        return 1
    if not column.kind == primary.kind == "text":
        return 0
    are_long = len(column.values) > 1 and min(map(len, column.values)) >= LONG_TEXT
    return 0.5 if len(column.values) >= FEWEST_TEXTS or are_long else 0
