"""The keys that the user gives, as in `--key employees.reportsTo=employees`."""

from collections.abc import Collection, Sequence
from itertools import islice, permutations

from pyneuro.errors import DataError
from pyneuro.scaffold.names import words
from pyneuro.scaffold.survey import Column, Key, Table

MOST_OPTIONS = 60


def add_given_key(
    child: Table,
    columns: Sequence[Column],
    parent: Table,
    references: Sequence[Column],
    barred: Collection[Column],
) -> None:
    """Without `references`, they are found by their names and values."""
    own = tuple(column.name for column in columns)
    title = f"{child.name}.{','.join(own)}"
    if references and len(references) != len(columns):
        raise DataError(f"{title} and the columns of {parent.name} that it points to must be equally many")
    options = [tuple(each.name for each in references)] if references else _options(columns, parent, barred)
    keys = [Key(child, own, parent, names, "given") for names in options if parent.is_unique(names)]
    found = {key: int((key.pointers >= 0).sum()) for key in keys}
    if not any(found.values()) and references:
        raise DataError(
            f"{title} cannot point to {parent.name}.{','.join(options[0])}, which must be different in every "
            "row and hold some of its values"
        )
    if not any(found.values()):
        raise DataError(
            f"{title} cannot point to {parent.name}, which has no key that holds some of its values. "
            f"To name the key, end the option in ={parent.name}.{','.join(['COLUMN'] * len(own))}"
        )
    key = max(found, key=found.__getitem__)
    child.keys = [*(each for each in child.keys if each.columns != own), key]
    if not parent.identity:
        parent.identity, parent.identity_inferred = key.references, True


def _options(columns: Sequence[Column], parent: Table, barred: Collection[Column]) -> list[tuple[str, ...]]:
    """The parent's key or its columns of the same names, or else any that could be a key."""
    free = [name for name, each in parent.columns.items() if each not in barred and each not in columns]
    by_words = {tuple(words(name)): name for name in free}
    alike = tuple(by_words[name] for column in columns if (name := tuple(words(column.name))) in by_words)
    is_key = len(parent.identity) == len(columns) and set(parent.identity) <= set(free)
    if is_key and len(columns) == 1 and columns[0].fraction_in(parent.columns[parent.identity[0]]):
        return [parent.identity]
    names = [
        name for name in free if parent.columns[name].could_be_key or parent.columns[name].kind == "date"
    ]
    others = permutations(parent.identity if is_key and columns[1:] else names, len(columns))
    if len(alike) == len(columns) and parent.is_unique(alike):
        return [alike]
    return list(islice(others, MOST_OPTIONS))
