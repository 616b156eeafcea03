"""Model files: the examples, and one that uses most of the language."""

import itertools
import re
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.fuzz import mutations
from benchmarks.fuzz.target import Target
from pyneuro import Data, Graph, Model
from pyneuro.ir.program import Program

ROOT = Path(__file__).parents[2]
# A model is a program, so nothing here or in the samples touches a file or starts a process.
ODD_TERMS = [
    *[
        "_",
        "X",
        "Y",
        "[]",
        "[_]",
        "[a|b]",
        "[a|_]",
        "[[]]",
        "[1,[2]]",
        "{}",
        "{_}",
        "f()",
        "f(_)",
        "a/1",
        "_/1",
    ],
    *["a/_", "0", "1", "2", "-1", "0.5", "1r3", "1.0e300", "1.5NaN", "1.0Inf", "1" + "0" * 30, "9" * 5000],
    *['""', '"text"', "''", "'a b'", "'é'", "'\\x0\\'", "'\\xD800\\'", "`a`", "a:b", "_:_", "a.b", "_{a:1}"],
    *["(a,b)", "(_;_)", "(a:-b)", "(_<=_)", "(_::_)", "(_ for _)", "(\\+ _)", "!", "true", "fail", "halt"],
    *["repeat", "none", "@(true)", "-(a)", "'$VAR'(1)", "end_of_file", "sum(_)", "optional(_)", "call(_)"],
]
LIMITS = ":- limit(inferences, 300000). :- limit(directive, 3000000). :- limit(depth, 2000). "


def small_data(program: Program) -> Data:
    """Some facts for every input, over three numbers."""
    parts = []
    for key, declared in program.inputs.items():
        name, _, arity = key.rpartition("/")
        rows = list(itertools.islice(itertools.product(range(3), repeat=int(arity)), 9))
        values = None if declared.shape is None else np.ones((len(rows), *declared.shape), np.float32)
        if not declared.computed:
            parts.append(Data.from_columns(name, *zip(*rows, strict=True), values=values))
    return Data.join(*parts)


def run(model: Model, graph: Graph) -> None:
    assert len(model.predict(graph)) == len(graph.queries)
    if graph.labels and (loss := model.loss(graph)).requires_grad:
        loss.backward()


class Models(Target):
    file, place = "model.pl", r"\.pl:\d+"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        files = [*ROOT.glob("examples/*/*.pl"), *ROOT.glob("benchmarks/models/*.pl")]
        texts = [re.sub(r"%.*", "", file.read_text("utf-8")) for file in sorted(files)]
        self.samples = [text for text in texts if "<=" in text and "network(" not in text]
        self.samples += [Path(__file__).with_name("forms.pl").read_text("utf-8")] * len(self.samples)

    def spoiled(self, random: Random) -> bytes:
        text = random.choice(self.samples)
        match random.randrange(8):
            case 0:
                return LIMITS.encode() + mutations.by_bytes(random, text.encode())
            case 1:
                text = mutations.by_lines(random, text)
            case 2 | 3:
                text = mutations.by_tokens(random, text, ODD_TERMS)
            case _:
                text = mutations.by_terms(random, text, ODD_TERMS)
        return (LIMITS + text).encode()

    def read(self) -> None:
        model = Model(self.path)
        model.source.expanded()
        data = small_data(model.program)
        keys = [key.rpartition("/") for key in model.program.outputs or model.program.predicates]
        goals = [f"{name}({','.join('0' * int(arity))})".removesuffix("()") for name, _, arity in keys]
        run(model, model.ground(data, [goal for goal in goals if re.fullmatch(r"[a-z]\w*(\(.*)?", goal)]))
        run(model, model.ground(data))
