"""Load, ground and drop many times, and print what the process holds: python -m benchmarks.cycles [N]"""

import argparse
import gc
import re
from itertools import pairwise
from pathlib import Path

import pyneuro
from pyneuro.bridge import engine

_COUNTS = """
    garbage_collect_clauses, garbage_collect_atoms, garbage_collect_clauses, garbage_collect_atoms,
    statistics(atoms, Atoms), statistics(functors, Functors), statistics(predicates, Predicates),
    statistics(modules, Modules), statistics(clauses, Clauses),
    aggregate_all(sum(_N), ( member(_M, [system, user, pyneuro_store]), '$c_current_predicate'(_, _M:_Head),
                             predicate_property(_M:_Head, dynamic),
                             predicate_property(_M:_Head, number_of_clauses(_N)) ), Records),
    aggregate_all(count, current_trie(_), Tries),
    aggregate_all(count, thread_property(_, status(_)), Threads),
    aggregate_all(count, stream_property(_, mode(_)), Streams)"""
_RULES = """
:- use_module(library(pyneuro)).
:- use_module(library(lists)).
:- input(edge/2).
:- input(x/1, [2]).
:- weight(own(_), [2]).
:- gcn(near, x, edge, 2, 2).
:- table back/2.
back(X, Y) :- edge(Y, X).
h(X) <= own(X) * near(Y), back(X, Y), \\+ memberchk(X, [name_{number}]).
"""
# A model that works, then one that fails at each stage.
_ENDINGS = [
    ("", ()),
    ("h(X) <= x(X) x(X).", pyneuro.ModelError),
    ("h(X) <= absent(X).", pyneuro.ModelError),
    ("h(Y) <= edge(X, _), Y is X + 1.", pyneuro.GroundingError),
    (":- input(k/1).  k(X) :- X = f(X).  h(a) <= k(_).", pyneuro.GroundingError),
    (":- limit(term_size, 20).  deep(X) <= deep(s(X)).  h(a) <= deep(a).", pyneuro.GroundingError),
]


def cycle(number: int, facts: int = 200) -> None:
    """Each has its own text and its own atoms. A model that works is followed by one that is refused."""
    nodes = [f"node_{number}_{k}" for k in range(facts // 2)]
    text = "".join(f"edge({a}, {b}). [1, 2] :: x({a}).\n" for a, b in pairwise(nodes))
    data = pyneuro.Data.from_text(text)
    for ending, refusal in (_ENDINGS[0], _ENDINGS[1 + number % (len(_ENDINGS) - 1)]):
        try:
            model = pyneuro.Model.from_text(_RULES.format(number=number) + ending)
            answers = model.predict(model.ground(data, "h(_)"))
        except refusal:
            continue
        if refusal or len(answers) != len(nodes) - 1:
            raise AssertionError(f"cycle {number} gave {len(answers)} answers with {ending!r}")


def megabytes() -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def holdings() -> dict[str, float]:
    """The memory is taken before Prolog is asked to collect: no user does that."""
    gc.collect()
    pyneuro.Model.from_text("h <= 1.")  # a load unloads the models that were dropped
    taken = {"MB": round(megabytes(), 1)}
    counts = engine.call(_COUNTS)
    return taken | {name.lower(): counts[name] for name in re.findall(r"\b[A-Z]\w+", _COUNTS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cycles", type=int, nargs="?", default=1000)
    cycles, warm_up = parser.parse_args().cycles, 100
    holdings()  # which loads libraries the first time
    for number in range(-warm_up, cycles + 1):
        cycle(number + warm_up)
        if number in (0, cycles // 2, cycles):
            print(f"{number:>6} cycles:", ", ".join(f"{count} {name}" for name, count in holdings().items()))


if __name__ == "__main__":
    main()
