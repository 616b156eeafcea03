"""`aggregate_all` on sets of goals gives Prolog's results, and windows share their rows."""

import math
import random
import struct

import numpy as np
import pytest
from test_first_rows import DECLARATIONS, TIMES, random_data, random_goal
from test_sets import same_both_ways

from pyneuro import Data, Model
from pyneuro.grounding.constants import FLOAT, Constants
from pyneuro.grounding.sets import facts
from pyneuro.grounding.sets.folding import fold_ranges

TEMPLATES = [
    ("count", "A"),
    ("sum(T)", "A"),
    ("sum(I * 0.5 + C)", "A"),
    ("sum(Now - T)", "A"),
    ("max(T)", "A"),
    ("min(T)", "A"),
    ("r(count, sum(T))", "r(B, A)"),
    ("r(sum(I), max(T), count)", "r(B, A, _)"),
    ("r(count, sum(T))", "r(2, A)"),
]


@pytest.mark.parametrize("seed", range(120))
def test_random_tallies(seed):
    draw = random.Random(seed)
    kind = draw.choice(list(TIMES))
    goal, (template, result) = random_goal(draw, kind, windows=draw.randrange(2)), draw.choice(TEMPLATES)
    if kind != "terms" and draw.random() < 0.7:
        goal += draw.choice([", T < Now", ", T >= Now - 3, Now > T", ", T > Now"])
    if draw.random() < 0.3:
        goal = f"limit({draw.choice('013C')}, order_by([{draw.choice(['asc', 'desc'])}(T)], ({goal})))"
    tally = f"aggregate_all({template}, ({goal}), {result})"
    typed = "(integer(A) -> Z is A mod 1000 + 500 ; Z = A)"  # 0 and 0.0 must not be mixed up
    rules = draw.choice(
        [
            f"h(C, Now) <= ask(C, Now), {tally}, {typed}, Z.",
            f"of(C, Now, Z) :- {tally}, {typed}.\nh(C, Now) <= ask(C, Now), of(C, Now, Z), Z.",
            f":- input(c/2, []).\nZ :: c(C, Now) :- {tally}, {typed}.\nh(C, Now) <= ask(C, Now), c(C, Now).",
        ]
    )
    print(rules)
    same_both_ways(DECLARATIONS + rules, random_data(draw, kind), "h(C, Now)")


WINDOWS = """
:- input(sale/3).  :- input(ask/1).  :- input(past/1, [3]).
[Count, Sum, Since] :: past(Now) :-
    aggregate_all(r(count, sum(V)), (sale(_, T, V), T < Now, T >= Now - 5000), r(Count, Sum)),
    aggregate_all(min(T), limit(300, order_by([desc(T)], (sale(_, T, _), T < Now))), Since).
h(Now) <= past(Now), ask(Now).
"""


def test_overlapping_windows_visit_each_row_once_and_one_huge_value_spoils_no_other(monkeypatch):
    times, nows = np.arange(20_000), np.arange(10_000, 20_000, 5)
    values = np.random.default_rng(0).random(len(times))
    values[0] = 1e25
    data = Data.from_columns("sale", times, times, values) + Data.from_columns("ask", nows)
    visited, pieces = [], facts.Matches.pieces
    monkeypatch.setattr(facts.Matches, "pieces", lambda self: visited.append(self.total) or pieces(self))
    model = Model.from_text(WINDOWS).double()
    graph = model.ground(data, "h(Now)")
    expected = [[5000, math.fsum(values[now - 5000 : now]), now - 300] for now in nows]
    assert model(graph).numpy() == pytest.approx(np.array(expected), rel=1e-12)
    assert sum(visited) < 5 * len(times)


@pytest.mark.parametrize("operation", [np.add, np.minimum, np.maximum])
@pytest.mark.parametrize("size", [1, 64, 700, 9000])
def test_ranges_fold_as_their_slices_do(operation, size):
    draw = np.random.default_rng(size)
    values = draw.integers(-1000, 1000, size)
    starts = draw.integers(size, size=500)
    stops = draw.integers(starts + 1, size + 1)
    expected = [operation.reduce(values[start:stop]) for start, stop in zip(starts, stops, strict=True)]
    assert fold_ranges(operation, values, starts, stops).tolist() == expected


def test_every_float_has_one_code_and_comes_back_whole():
    edges = [2.0**power for power in (-1074, -256, -255, -254, 0, 256, 257, 1023)]
    near = [math.nextafter(each, way) for each in edges for way in (0, math.inf)]
    drawn = np.random.default_rng(0).integers(0x7FF << 52, size=1000).view(np.float64).tolist()
    floats = list(
        {
            struct.pack("d", sign * x): sign * x for x in [0.0, *edges, *near, *drawn] for sign in (1, -1)
        }.values()
    )
    constants = Constants()
    codes = constants.of_cells([*floats, 1, "a"])
    assert len(set(codes.tolist())) == len(codes) and (constants.kinds(codes[:-2]) == FLOAT).all()
    assert list(map(repr, constants.cells(codes))) == list(map(repr, [*floats, 1, "a"]))
    assert constants.numbers(codes[:-2]).tobytes() == np.array(floats).tobytes()
