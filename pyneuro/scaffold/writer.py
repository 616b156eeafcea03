"""The model file: its tables, its layers of messages, and its readout."""

import re
from datetime import UTC, datetime, timedelta

from pyneuro.language.functions.registry import vocabulary
from pyneuro.prolog_text import OPERATORS, clause, comment, constant, directives, enclosed, listed, term
from pyneuro.scaffold.clocks import DAY, time_columns
from pyneuro.scaffold.features import centre_and_scale
from pyneuro.scaffold.layout import AGE, NOW, THEN, Binding, Layout, join, timed_goals, variables
from pyneuro.scaffold.names import Names, words
from pyneuro.scaffold.remarks import about_classes, about_tables
from pyneuro.scaffold.target import PARTS
from pyneuro.scaffold.walk import Node, Step, Walk

# Each family's arguments, its shape for a width of W, its first values, and what it is for.
FAMILIES = {
    "bias": ("_Input", "[{W}], [init(zeros)]", "of a table, or of a column's not being NULL"),
    "slope": ("_Column", "[{W}], [init(normal(0.2))]", "of a number"),
    "embed": ("_Column, _Value", "[{W}], [init(normal(0.1))]", "of a category"),
    "own": ("_Table, _Layer", "[{W},{W}]", "for the row itself"),
    "up": ("_Key, _Layer", "[{W},{W}]", "for the row that it points to"),
    "down": ("_Key, _Layer", "[{W},{DOWN}]", "for those that point to it: mean, max, count"),
    "past": ("_Key, _Layer", "[{W},{PAST}]", "for earlier rows: mean, recent mean, age, count"),
}
RESERVED = (
    *("readout", "offset", "part", "prediction_time", "optional", "attend", "call", "not", "once"),
    *("findall", "forall", "mean_of", "scale_of", *FAMILIES, *OPERATORS),
)
RECENCY = 8  # a row that is an eighth of the window older counts 1/e as much
PLAIN_LABELS = (["0", "1"], ["-1", "1"], ["false", "true"], ["no", "yes"])


class Writer:
    def __init__(self, walk: Walk, width: int) -> None:
        target = self._target = walk.target
        self._walk, self._width = walk, width
        # A table would give its rows to an input or an output of the same name.
        taken = [table.name.lower() for table in walk.features] + [str(name) for name, *_ in vocabulary()]
        names = Names([*RESERVED, *taken])
        plain = "_".join(words(target.column.name))
        self._output = names.predicate(target.table.name if plain in names else "", plain or "target")
        prefixes = Names(OPERATORS)
        self._layouts = {t: Layout(t, prefixes.predicate(t.name), walk, names) for t in walk.tables}
        self._root = self._layouts[target.table]
        if target.task == "regression":
            self._root.amounts.add(target.column.name)

    def text(self) -> str:
        body = []
        if any(map(self._takes_time, self._walk.nodes)):
            body.append(self._prediction_times())
        for layer in range(1, self._walk.root.layer + 1):
            nodes = [node for node in self._walk.nodes if node.layer == layer and node.steps]
            body += [self._node(node) for node in nodes]
        body += [self._readout(), self._splits()]
        body = [*map(self._table, self._layouts.values()), *body]
        code = "\n".join(line for lines in body for line in lines if not line.startswith("%"))
        sections = [self._heading(), [":- use_module(library(pyneuro))."], self._families(code), *body]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def _heading(self) -> list[str]:
        lines = comment(f"Predicts {self._target.column.title}. Written by `pyneuro init`, to be edited.")
        lines += comment("TABLE_0 encodes a row's own columns, and TABLE_K adds the rows up to K keys away.")
        if self._walk.clocks:
            lines += comment(
                f"{NOW} is the time of the prediction. Other rows count only if they are earlier."
            )
        for remark in about_tables(self._walk):
            lines += comment(remark)
        return lines

    def _families(self, code: str) -> list[str]:
        sizes = {"W": self._width, "DOWN": 2 * self._width + 1, "PAST": 2 * self._width + 2}
        declared = {
            f":- weight({name}({arguments}), {shape.format(**sizes)}).": purpose
            for name, (arguments, shape, purpose) in FAMILIES.items()
            if re.search(rf"\b{name}\(", code)
        }
        column = max(map(len, declared))
        return [f"{line:{column}}  % {purpose}" for line, purpose in declared.items()]

    def _table(self, layout: Layout) -> list[str]:
        lines = [*layout.description(), *layout.inputs()]
        return lines + (layout.encoder(self._width) if layout.table in self._walk.encoded else [])

    def _prediction_times(self) -> list[str]:
        lines = comment("The times at which a prediction can be made.")
        columns = time_columns(self._target.table, self._walk.clocks)
        for table, column in columns:
            layout = self._layouts[table]
            name = layout.called("times") if len(columns) > 1 else "prediction_time"
            lines += layout.declare(name, [column.name])
            if len(columns) > 1:
                lines += clause(term("prediction_time", NOW), ":-", [term(name, NOW)])
        return lines

    def _takes_time(self, node: Node) -> bool:
        """The root's time is that of its own row, so only the other nodes take it as an argument."""
        return node.timed and node is not self._walk.root

    def _atom(self, node: Node, binding: Binding) -> str:
        layout = self._layouts[node.table]
        now = [NOW] if self._takes_time(node) else []
        return term(layout.called(str(node.layer if node.steps else 0)), *layout.row(binding), *now)

    def _start(self, node: Node) -> tuple[Names, Binding]:
        """The variables of a rule's head."""
        names, layout = variables(), self._layouts[node.table]
        time = layout.clock.column if layout.clock and node is self._walk.root else None
        return names, layout.bind(names, {time.name: NOW} if time and time.name in layout.identity else {})

    def _node(self, node: Node) -> list[str]:
        layout = self._layouts[node.table]
        _, binding = self._start(node)
        own = f"own({layout.name}, {node.layer}) * {term(layout.called('0'), *layout.row(binding))}"
        now = [term("prediction_time", NOW)] if self._takes_time(node) else []
        lines = clause(self._atom(node, binding), "<=", [own], now)
        return lines + [line for step in node.steps for line in self._message(node, step)]

    def _message(self, node: Node, step: Step) -> list[str]:
        receiver, sender = self._layouts[node.table], self._layouts[step.sender.table]
        names, binding = self._start(node)
        head = self._atom(node, binding)
        far = join(step.key, names, binding, sender, step.up)
        value, needs_now = self._atom(step.sender, far), step.test == "before" or step.sender.timed
        if node is self._walk.root and needs_now:
            goals, _ = timed_goals(self._layouts, node.table, names, binding, NOW)
        elif step.test == "no later":
            own_time = names.variable("own time")
            goals, own_time = timed_goals(self._layouts, node.table, names, binding, own_time)
        else:
            goals = receiver.goals(binding, exists=step.up)
        if step.test is None:
            goals += sender.goals(far, exists=not step.up)
        else:
            found, then = timed_goals(self._layouts, sender.table, names, far, THEN)
            goals += [*found, f"{then} < {NOW}" if step.test == "before" else f"{then} =< {own_time}"]
        if self._takes_time(node):
            goals.insert(0, term("prediction_time", NOW))
        key_name = self._layouts[step.key.child].of_column("_".join(step.key.columns))
        weight = f"({key_name}, {node.layer})"
        if step.up:
            return clause(head, "<=", [f"up{weight} * {value}", *goals])
        if step.window is None:
            summary = [f"mean({value})", f"max({value})", "log(sum(1))"]
            return clause(head, "<=", enclosed(f"down{weight} * concat(", summary, ")"), goals)
        recent = f"sum(attend(-{RECENCY} * {AGE}) * {value})"
        summary = [f"mean({value})", recent, f"min({AGE})", "log(sum(1))"]
        age = [f"{AGE} is ({NOW} - {then}) / {self._span(step.window)}", f"{AGE} =< 1"]
        return clause(head, "<=", enclosed(f"past{weight} * concat(", summary, ")"), goals + age)

    def _span(self, window: float) -> str:
        if self._walk.dates and window % DAY == 0:
            return f"({int(window) // DAY} * {DAY}.0)"
        return constant(float(window))

    def _readout(self) -> list[str]:
        target, layout = self._target, self._root
        names, binding = self._start(self._walk.root)
        head = term(self._output, *layout.row(binding))
        classes = [constant(cell) for cell in target.classes]
        task = term("classes", listed(classes)) if target.task == "classes" else target.task
        size = len(classes) if target.task == "classes" else 1
        lines = comment(" ".join(["The readout, and its labels.", *about_classes(target)]))
        lines += directives(term("output", f"{self._output}/{len(layout.identity)}", task))
        readout = f"weight(readout, [{size},{self._width}])"
        lines += directives(readout, f"weight(offset, [{size}], [init(zeros)])")
        value = f"readout * {self._atom(self._walk.root, binding)} + offset"
        if target.task == "regression":
            centre, scale = centre_and_scale(target.column.numbers()[target.training])
            if not target.knows_training:  # some of these labels will be held out, so keep only their size
                scale = float(f"{scale:.1g}")
                centre = float(f"{round(centre / scale) * scale:.12g}")
            lines += comment("The two numbers are about the labels' mean and standard deviation.")
            value = f"{constant(centre)} + {constant(scale)} * ({value})"
        lines += clause(head, "<=", [value])
        name = layout.called("label")
        lines += layout.declare(name, [*layout.identity, target.column.name])
        if target.task == "binary" and classes not in PLAIN_LABELS:
            for label, cell in enumerate(classes):
                lines += clause(f"{label} :: {head}", ":-", [term(name, *layout.row(binding), cell)])
            return lines
        variable = names.variable("label")
        return lines + clause(f"{variable} :: {head}", ":-", [term(name, *layout.row(binding), variable)])

    def _splits(self) -> list[str]:
        target, layout = self._target, self._root
        names, binding = self._start(self._walk.root)
        row, part = layout.row(binding), names.variable("part")
        lines, labelled = directives("splits(part/2)"), term(self._output, *row)
        if target.splits is not None:
            name, cells = layout.called("part"), target.splits.values
            lines += layout.declare(name, [*layout.identity, target.splits.name])
            if target.splits.kind == "integer" or all(PARTS[cell.lower()] == cell for cell in cells):
                return lines + clause(term("part", labelled, part), ":-", [term(name, *row, part)])
            for cell in cells:
                head = term("part", labelled, PARTS[cell.lower()])
                lines += clause(head, ":-", [term(name, *row, constant(cell))])
            return lines
        if target.cuts is None:
            return []
        first, second = (constant(int(cut) if cut.is_integer() else cut) for cut in target.cuts)
        begins = [self._moment(cut) for cut in target.cuts]
        lines = comment(f"Validation starts at {begins[0]}, and the test at {begins[1]}.") + lines
        goals, _ = timed_goals(self._layouts, target.table, names, binding, NOW)
        for name, tests in (
            ("train", [f"{NOW} < {first}"]),
            ("valid", [f"{NOW} >= {first}", f"{NOW} < {second}"]),
            ("test", [f"{NOW} >= {second}"]),
        ):
            lines += clause(term("part", labelled, name), ":-", goals, tests)
        return lines

    def _moment(self, time: float) -> str:
        if not self._walk.dates:
            return f"{time:g}"
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time)
        return f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
