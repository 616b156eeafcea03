"""What is checked and remarked on once a model's rules meet its data."""

from pyneuro.data.binding.bound import BoundData, remarks
from pyneuro.language.equal_rows import check_equal_rows
from pyneuro.language.source import Source


def check_binding(source: Source, bound: BoundData) -> None:
    if bound.table_columns:
        from pyneuro.language.joins import check_joins

        check_joins(source.module, bound)
    repeats = check_equal_rows(source.module, source.program, bound.facts)
    # A stream reads the same shards in each epoch.
    about = (*bound.table_columns.values(), *(len(facts.rows) for facts in bound.facts.values()))
    for text in (*repeats, *remarks(bound.null_rows)):
        source.remark(text, about)
