"""The check of equal rows for a model that goes to SQL, where nothing else reads the tables."""

from pyneuro.data.binding.input_tables import InputTables
from pyneuro.data.binding.table_facts import facts_of
from pyneuro.language.equal_rows import check_equal_rows, counted_uses


def check_exported_rows(module: str, inputs: InputTables) -> None:
    """It reads only the tables whose rows are counted and may be equal."""
    uses = counted_uses(
        module, inputs.program, [key for key in inputs.sources if not _takes_key(inputs, key)]
    )
    facts = facts_of(inputs, {use.key for use in uses})
    joined = {key for use in uses if use.key in facts and facts[use.key].repeats for key, _ in use.others}
    check_equal_rows(module, inputs.program, facts | facts_of(inputs, joined - facts.keys()))


def _takes_key(inputs: InputTables, key: str) -> bool:
    """Whether the arguments hold the rowid or the primary key, and so tell all rows apart."""
    names, table = {column.name for column in inputs.sources[key].columns}, inputs.tables[key]
    return bool(names - table.declared.keys()) or bool(table.primary_key and names >= set(table.primary_key))
