"""Which of a target's two values is the class 1, whose probability is the score."""

from pyneuro.errors import DataError
from pyneuro.scaffold.names import words
from pyneuro.scaffold.survey import Column

YES = ("1", "true", "yes", "y", "t", "positive", "pos", "ja", "oui", "si")
NO = ("0", "false", "no", "n", "negative", "neg", "none", "nein", "non")
NEGATING_WORDS = ("not", "no", "non", "never", "without", "didnt")
NEGATING_PREFIXES = (*NEGATING_WORDS, "un", "in", "im", "il", "ir", "dis", "ab")
FILLERS = ("is", "has", "was", "will", "did", "does", "the", "in", "of", "to")
STEM = 4  # letters
ENDING = 3  # so many letters of the shorter word may differ, as in approval and approved


def positive_last(column: Column, asked: object) -> list[object]:
    """The column's two values. If nothing tells them apart, the one that sorts last is 1."""
    if asked is not None:
        chosen = _chosen(column, str(asked))
        return sorted(column.values, key=lambda cell: cell == chosen)
    if column.kind != "text":
        return sorted(column.values)

    def rank(cell: str) -> tuple[int, int, bool, int, str]:
        (other,) = (each for each in column.values if each != cell)
        plain = cell.strip().casefold()
        return (
            (plain in YES) - (plain in NO),
            _agreement(cell, column.name),
            _agreement(cell, other) < 0 and len(cell) < len(other),  # the other is this one, negated
            _agreement(cell, column.table),
            cell,
        )

    return sorted(column.values, key=rank)


def _chosen(column: Column, asked: str) -> object:
    spellings = list(zip(column.values, column.texts(), strict=True))
    found = [cell for cell, text in spellings if asked in (text, str(cell))]
    found = found or [cell for cell, text in spellings if text.casefold() == asked.casefold()]
    if len(found) != 1:
        values = " and ".join(column.texts())
        raise DataError(
            f"the positive class must be a value of {column.title}, which has {values}, not {asked}"
        )
    return found[0]


def _agreement(value: str, name: str) -> int:
    """1 if they say the same (`churned`, `is_churn`), -1 if the opposite (`no churn`), and else 0."""
    ours, theirs = _words(value), _words(name)
    sign = (-1) ** sum(word in NEGATING_WORDS for word in ours + theirs)
    ours, theirs = ([word for word in each if word not in NEGATING_WORDS] for each in (ours, theirs))
    signs = [_word_agreement(one, other) for one in ours for other in theirs]
    if not any(signs):
        return 0
    return -sign if -1 in signs else sign


def _words(text: str) -> list[str]:
    plain = text.replace("'", "")
    return [word for word in words(plain) or plain.casefold().split() if word not in FILLERS]


def _word_agreement(one: str, other: str) -> int:
    if _is_akin(one, other):
        return 1
    pairs = ((one, other), (other, one))
    stems = [(a.removeprefix(no), b) for a, b in pairs for no in NEGATING_PREFIXES if a.startswith(no)]
    return -1 if any(_is_akin(a, b) for a, b in stems) else 0


def _is_akin(one: str, other: str) -> bool:
    stem = max(STEM, min(len(one), len(other)) - ENDING)
    return one[:stem] == other[:stem]
