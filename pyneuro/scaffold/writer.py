"""The model file: its tables, its messages and summaries of history, two hidden layers, and its readout."""

import re

from pyneuro.language.functions.registry import vocabulary
from pyneuro.prolog_text import OPERATORS, clause, comment, directives, term
from pyneuro.scaffold import remarks
from pyneuro.scaffold.ages import age_rules
from pyneuro.scaffold.counted_rules import VARIABLES
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.encoder import Encoder
from pyneuro.scaffold.history_rules import HistoryRules, span_facts
from pyneuro.scaffold.messages import Messages
from pyneuro.scaffold.names import words
from pyneuro.scaffold.naming import NOW, Naming, row_variables
from pyneuro.scaffold.question_rules import QuestionReadout
from pyneuro.scaffold.readout import Readout
from pyneuro.scaffold.survey import Table

WIDENING = 4  # the hidden layers are this many times as wide as a row's vector
ACTIVATION = "silu"

# Each family's arguments, its shape for a width of W and a hidden width of H, its first values, and its use.
FAMILIES = {
    "bias": ("_Input", "[{W}], [init(zeros)]", "of a table, or of a column's not being NULL"),
    "slope": ("_Column", "[{W}], [init(normal(0.2))]", "of a number"),
    "embed": ("_Column, _Value", "[{W}], [init(normal(0.1))]", "of a category"),
    "vector": ("_Input, _Symbol", "[{W}], [init(zeros)]", "of a word, an item or one of many values"),
    "lift": ("_Input", "[{W},{W}]", "for those vectors"),
    "own": ("_Table, _Layer", "[{W},{W}]", "for the row itself"),
    "up": ("_Key, _Layer", "[{W},{W}]", "for the row that it points to"),
    "down": ("_Key, _Layer", "[{W},{DOWN}]", "for those that point to it: mean, max, count"),
    "first_bias": ("_Input", "[{H}], [init(zeros)]", "in the first layer: of an input's being there"),
    "first_slope": ("_Column", "[{H}], [init(normal(0.2))]", "of the predicted row's number"),
    "first_embed": ("_Column, _Value", "[{H}], [init(normal(0.1))]", "of its category"),
    "first_lift": ("_Input", "[{H},{W}]", "for the vectors of its words or values"),
    "first_up": ("_Key", "[{H},{W}]", "for the row that it points to"),
    "first_down": ("_Key", "[{H},{DOWN}]", "for those that point to it: mean, max, count"),
}
RESERVED = (
    *(
        "readout",
        "offset",
        "part",
        "first_layer",
        "second_layer",
        "mixing",
        "second_bias",
        "window",
        "latest",
    ),
    *("optional", "attend", "call", "not", "once", "findall", "forall", "aggregate_all", "limit", "order_by"),
    *("mean_of", "scale_of", *FAMILIES, *OPERATORS),
)


class Writer:
    def __init__(self, design: Design, width: int) -> None:
        walk = self._walk = design.walk
        self._design, self._width, self._hidden, root = design, width, WIDENING * width, walk.target.table
        # A table would give its rows to an input or an output of the same name.
        taken = [table.name.lower() for table in walk.features] + [str(name) for name, *_ in vocabulary()]
        naming = self._naming = Naming([*RESERVED, *taken], root)
        plain = "targets" if walk.target.several else "_".join(words(walk.target.column.name))
        output = naming.predicates.predicate(
            root.name if plain in naming.predicates else "", plain or "target"
        )
        time = walk.clocks[root].column if walk.clocks else None
        self._row = row_variables(root, time.name if time else None, VARIABLES if design.asking else ())
        self._first = term("first_layer", *self._row.values())
        self._messages = Messages(walk, naming)
        self._question = design.asking and QuestionReadout(design.asking, design, naming, output, self._row)
        self._readout = self._question or Readout(design, naming, output, self._row)

    def text(self) -> str:
        design, walk = self._design, self._walk
        body = [
            self._table(table) for table in dict.fromkeys([*design.tables, *(n.table for n in walk.nodes)])
        ]
        for node in sorted(walk.nodes[1:], key=lambda node: node.layer):
            body.append(self._with_inputs(self._messages.of_node(node)) if node.steps else [])
        body.append(self._first_layer())
        for age in design.ages:
            body.append(age_rules(age, walk.target.table, walk.clocks, self._naming, self._first, self._row))
        body.append(span_facts(design.summaries, design.timing, walk.clocks))
        for summary in design.summaries:
            body.append(
                HistoryRules(summary, design, self._naming).lines(self._first, self._row, self._hidden)
            )
        body += [self._question.earlier_answers(self._first, self._hidden) if self._question else []]
        body += [self._second_layer()]
        output = self._readout.output(term("second_layer", *self._row.values()), self._hidden)
        body += [output + self._readout.labels(), self._readout.splits()]
        body += [self._encoder(table).vocabularies() for table in dict.fromkeys(n.table for n in walk.nodes)]
        code = "\n".join(line for lines in body for line in lines if not line.startswith("%"))
        sections = [self._heading(), [":- use_module(library(pyneuro))."], self._families(code), *body]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def _heading(self) -> list[str]:
        lines = comment(
            f"Predicts {remarks.what_is_predicted(self._design)}. Written by `pyneuro init`, to be edited."
        )
        lines += comment(
            "Each rule of first_layer adds one thing that is known of the predicted row. TABLE_0 encodes "
            "another row's own columns, and TABLE_K adds the rows up to K keys away."
        )
        if self._walk.clocks:
            lines += comment(
                f"{NOW} is the time of the prediction. Other rows count only if they are earlier."
            )
        for remark in remarks.about_tables(self._design):
            lines += comment(remark)
        return lines

    def _families(self, code: str) -> list[str]:
        sizes = {"W": self._width, "H": self._hidden, "DOWN": 2 * self._width + 1}
        declared = {
            f":- weight({name}({arguments}), {shape.format(**sizes)}).": purpose
            for name, (arguments, shape, purpose) in FAMILIES.items()
            if re.search(rf"\b{name}\(", code)
        }
        column = max(map(len, declared))
        return [f"{line:{column}}  % {purpose}" for line, purpose in declared.items()]

    def _with_inputs(self, rules: list[str]) -> list[str]:
        return self._naming.inputs.new_lines() + rules

    def _encoder(self, table: Table) -> Encoder:
        return Encoder(table, self._walk.features[table], self._naming, self._walk.clocks)

    def _table(self, table: Table) -> list[str]:
        is_encoded = any(node.table is table for node in self._walk.nodes[1:])
        lines = remarks.table_comments(table, self._walk)
        if is_encoded or table is self._walk.target.table:
            lines += self._encoder(table).inputs()
        if is_encoded:
            row = row_variables(table)
            head = term(self._naming.part(table, "0"), *row.values())
            lines += self._encoder(table).rules(head, row, self._width)
        return lines

    def _first_layer(self) -> list[str]:
        root = self._walk.root
        rules = self._encoder(root.table).rules(self._first, self._row, self._hidden, "first_")
        rules += [
            line for step in root.steps for line in self._messages.rule(self._first, self._row, root, step)
        ]
        return comment("The predicted row's own columns, and its messages.") + self._with_inputs(rules)

    def _second_layer(self) -> list[str]:
        width, arity = self._hidden, len(self._row)
        lines = directives(
            *(f"activation({name}_layer/{arity}, {ACTIVATION})" for name in ("first", "second"))
        )
        lines += directives(
            f"weight(mixing, [{width},{width}])", f"weight(second_bias, [{width}], [init(zeros)])"
        )
        head = term("second_layer", *self._row.values())
        return lines + clause(head, "<=", [f"mixing * {self._first}", "second_bias"])
