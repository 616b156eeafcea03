"""One table in the model file: its inputs, its time and its encoder."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from pyneuro import prolog_text
from pyneuro.data.tables.table import ROWID
from pyneuro.prolog_text import atom, clause, comment, constant, directives, enclosed, term
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.names import Names, shown
from pyneuro.scaffold.remarks import about_key, unused_columns
from pyneuro.scaffold.survey import Key, Table
from pyneuro.scaffold.walk import Walk

Binding = dict[str, str]  # a variable for some of a table's columns
NOW, THEN, AGE = "Now", "Then", "Age"


def variables() -> Names:
    """For one clause."""
    return Names([NOW, THEN, AGE])


class Layout:
    """A row with a NULL gives no fact, and any cell of a new row may be NULL.

    So a column has a default, or is an input of its own, unless it is essential to the row's use.
    """

    def __init__(self, table: Table, name: str, walk: Walk, names: Names) -> None:
        self.table, self.name, self.clock, self._names = table, name, walk.clocks.get(table), names
        self.features = features = walk.features[table] if table in walk.encoded else Features()
        self.identity = table.identity or (ROWID,)
        joined, essential = walk.joined(table), walk.essential(table)
        self._called: dict[str, str] = {}
        others = [name for name in table.columns if name not in self.identity]
        together = {*essential, *(column.name for column in features.categories)}
        self._row = [*self.identity, *(name for name in others if name in together)]
        self._apart = [name for name in others if name in joined and name not in together]
        self._read: set[str] = set()  # those of `_apart` that a goal has asked for
        self._dense = [column.name for column in features.numbers if column in features.defaults]
        self._sparse = [column.name for column in features.numbers if column not in features.defaults]
        # Whole numbers among these are read as floats, since a later row may have a fraction.
        self.amounts = {column.name for column in features.numbers} - joined

    def called(self, part: str) -> str:
        """The name of a predicate or weight that belongs to this table."""
        if part not in self._called:
            self._called[part] = self._names.predicate(self.name, part)
        return self._called[part]

    def of_column(self, name: str) -> str:
        return self.called(f".{name}")

    def bind(self, names: Names, given: Mapping[str, str] | None = None) -> Binding:
        """`given`, with new variables for the rest of the row's identity."""
        binding = dict(given or {})
        for column in self.identity:
            if column not in binding:
                binding[column] = names.variable(column if len(self.identity) > 1 else self.table.name)
        return binding

    def row(self, binding: Binding) -> list[str]:
        return [binding[column] for column in self.identity]

    def goals(self, binding: Binding, *, exists: bool = False) -> list[str]:
        """The goals that tie the bound columns to the row's identity. With `exists`, at least one."""
        apart = [column for column in self._apart if column in binding]
        self._read.update(apart)
        goals = [term(self.of_column(column), *self.row(binding), binding[column]) for column in apart]
        if (exists and not goals) or any(column in binding for column in self._row[len(self.identity) :]):
            goals.insert(0, term(self.called("row"), *(binding.get(column, "_") for column in self._row)))
        return goals

    def _typed(self, name: str, with_default: bool) -> str:
        """As `source` takes it. A key is read as the type of the column that it points to."""
        if name not in self.table.columns:
            return name  # ROWID
        column = self.table.columns[name]
        kind: str = "float" if name in self.amounts and column.kind == "integer" else column.kind
        for key in self.table.keys:
            if name in key.columns:
                kind = key.parent.columns[key.references[key.columns.index(name)]].kind
        text = f"{atom(name)}:{kind}"
        return f"{text} = {constant(self.features.defaults[column])}" if with_default else text

    def declare(
        self,
        name: str,
        columns: Sequence[str],
        values: Sequence[str] = (),
        *,
        defaulted: Collection[str] | None = None,
    ) -> list[str]:
        """An input with its source. Without `defaulted` it is sparse: only some rows need give a fact."""
        key, several = f"{name}/{len(columns)}", len(values) > 1
        taken, valued = ([self._typed(n, n in (defaulted or ())) for n in each] for each in (columns, values))
        goals, options = [term("input", key)], []
        if values:
            goals = [term("input", key, f"[{len(values)}]" if several else "[]"), term("standardize", key)]
            options = enclosed("value([", valued, "])") if several else [term("value", *valued)]
        if defaulted is None:
            options.append("sparse")
        source = [key, atom(self.table.name), *enclosed("[", taken, "]")]
        source += enclosed("[", options, "]") if options else []
        if len(term(":- source", *source)) < prolog_text.WIDTH:
            return directives(*goals, term("source", *source))
        return directives(*goals) + prolog_text.long_directive(enclosed("source(", source, ")"))

    def description(self) -> list[str]:
        table = self.table
        when = ""
        if self.clock is not None and self.clock.column is not None:
            when = f", each at the time in {shown(self.clock.column.name)}"
        elif self.clock is not None:
            parents = " and ".join(shown(key.parent.name) for key in self.clock.sources)
            time = "latest time" if len(self.clock.sources) > 1 else "time"
            when = f", each at the {time} of its row in {parents}"
        lines = comment(f"{shown(table.name)}: {table.rows:,} rows{when}.")
        inferred = [f"key {', '.join(map(shown, table.identity))}"] if table.identity_inferred else []
        inferred += [about_key(key) for key in table.keys if key.origin == "inferred"]
        if inferred:
            lines += comment(f"Inferred: {'; '.join(inferred)}.", "  ")
        if unused := unused_columns(self.features):
            lines += comment(f"Not inputs: {unused}.", "  ")
        return lines

    def inputs(self) -> list[str]:
        """Only once all the rules are written, since it leaves out what they do not read."""
        categories = [column.name for column in self.features.categories]
        lines = self.declare(self.called("row"), self._row, defaulted=categories)
        for name in self._apart:
            if name in self._read:
                lines += self.declare(self.of_column(name), [*self.identity, name])
        if self._dense:
            lines += self.declare(self._numbers(), self.identity, self._dense, defaulted=self._dense)
        for name in self._sparse:
            lines += self.declare(self.of_column(name), self.identity, [name])
        return lines

    def _numbers(self) -> str:
        return self.called("numbers") if len(self._dense) > 1 else self.of_column(self._dense[0])

    def encoder(self, width: int) -> list[str]:
        """A rule for the columns that have a default, and one for each other number."""
        names = variables()
        binding = self.bind(names)
        row = self.row(binding)
        head, values, lines = term(self.called("0"), *row), [term("bias", self.name)], []
        if len(self._dense) > 1:
            lines = directives(term("weight", self.called("slopes"), f"[{width},{len(self._dense)}]"))
            values.append(f"{self.called('slopes')} * {term(self._numbers(), *row)}")
        elif self._dense:
            values.append(f"slope({self._numbers()}) * {term(self._numbers(), *row)}")
        for column in self.features.categories:
            binding[column.name] = names.variable(column.name)
            values.append(term("embed", self.of_column(column.name), binding[column.name]))
        lines += clause(head, "<=", values + self.goals(binding, exists=True))
        for name in map(self.of_column, self._sparse):
            lines += clause(head, "<=", [f"bias({name})", f"slope({name}) * {term(name, *row)}"])
        return lines


def join(key: Key, names: Names, binding: Binding, other: Layout, up: bool) -> Binding:
    """Bind the key's columns in `binding`, and return the row of `other` at its far end."""
    near, far = (key.columns, key.references) if up else (key.references, key.columns)
    for column in near:
        if column not in binding:
            binding[column] = names.variable(column)
    return other.bind(names, {theirs: binding[ours] for ours, theirs in zip(near, far, strict=True)})


def timed_goals(
    layouts: Mapping[Table, Layout], table: Table, names: Names, binding: Binding, time: str
) -> tuple[list[str], str]:
    """Goals that find a row and its time, and the variable that holds it: `time`, unless there is one.

    They stand in the rule itself, where they run faster than in a predicate of their own.
    """
    layout, binding = layouts[table], dict(binding)
    assert layout.clock is not None
    if layout.clock.column is not None:
        time = binding.setdefault(layout.clock.column.name, time)
        return layout.goals(binding, exists=True), time
    goals, times = [], []
    several = len(layout.clock.sources) > 1
    for key in layout.clock.sources:
        pointed = join(key, names, binding, layouts[key.parent], up=True)
        own = names.variable(f"{layouts[key.parent].name} time") if several else time
        found, own = timed_goals(layouts, key.parent, names, pointed, own)
        goals += found
        times.append(own)
    goals = layout.goals(binding, exists=True) + goals
    if not several:
        return goals, times[0]
    latest = reduce(lambda left, right: term("max", left, right), times)
    return [*goals, f"{time} is {latest}"], time
