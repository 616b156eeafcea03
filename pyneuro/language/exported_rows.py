"""The check of equal rows for a model that goes to SQL, where nothing else reads the tables."""

from pyneuro.data.binding.input_tables import InputTables
from pyneuro.data.binding.table_facts import facts_of
from pyneuro.language.equal_rows import check_equal_rows, counted_uses


def check_exported_rows(module: str, inputs: InputTables) -> None:
    """It reads only the tables whose rows are counted and may be equal."""
    uses = counted_uses(module, inputs.program, [key for key in inputs.sources if not inputs.takes_key(key)])
    facts = facts_of(inputs, {use.key for use in uses})
    joined = {key for use in uses if use.key in facts and facts[use.key].repeats for key, _ in use.others}
    check_equal_rows(module, inputs.program, facts | facts_of(inputs, joined - facts.keys()))
