"""Probabilities of grids and smokers, beside ProbLog with SDDs: from a program's text to its answers."""

import random
from collections.abc import Iterator, Sequence
from itertools import product
from multiprocessing import TimeoutError, get_context
from statistics import median

from benchmarks.measure import Options, Row, cpu_seconds, timed
from pyneuro import Model

PATIENCE = 30  # seconds, for ProbLog
PATHS = "path(X, Y) :- link(X, Y).\npath(X, Y) :- link(X, Z), path(Z, Y).\n"
SMOKERS = """0.3 :: stress(X) :- person(X).
0.2 :: influences(X, Y) :- person(X), person(Y).
smokes(X) :- stress(X).
smokes(X) :- friend(X, Y), influences(Y, X), smokes(Y).
0.4 :: asthma(X) :- smokes(X).
"""


def grid(side: int, *, directed: bool, seed: int = 0) -> str:
    """A path from one corner to the opposite one."""
    draw, lines = random.Random(seed), []
    for row, column in product(range(side), repeat=2):
        for below, right in ((row + 1, column), (row, column + 1)):
            if below < side and right < side:
                lines.append(f"{draw.uniform(0.4, 0.9):.2f} :: edge(n{row}_{column}, n{below}_{right}).")
    lines += ["link(X, Y) :- edge(X, Y).", *["link(X, Y) :- edge(Y, X)."] * (not directed)]
    return "\n".join([*lines, f"{PATHS}query(path(n0_0, n{side - 1}_{side - 1})).\n"])


def smokers(people: int, seed: int = 0) -> str:
    """Each newcomer befriends two others. A third are observed, and the rest are asked about."""
    draw, lines = random.Random(seed), []
    for person in range(people):
        lines.append(f"person(p{person}).")
        for other in draw.sample(range(person), min(person, 2)):
            lines.append(f"friend(p{person}, p{other}). friend(p{other}, p{person}).")
        if person % 3:
            lines.append(f"query(smokes(p{person})). query(asthma(p{person})).")
        else:
            lines.append(f"evidence(smokes(p{person}), {draw.choice(['true', 'false'])}).")
    return SMOKERS + "\n".join(lines) + "\n"


def ours(text: str) -> dict[str, float]:
    model = Model.from_text(text).double()
    return {answer.query: answer.value for answer in model.predict(model.ground(queries="query(_)"))}


def _theirs(text: str) -> tuple[dict[str, float], float]:
    from problog.program import PrologString
    from problog.sdd_formula import SDD

    found, seconds = timed(lambda: SDD.create_from(PrologString(text)).evaluate(), clock=cpu_seconds)
    return {str(query): value for query, value in found.items()}, seconds


def theirs(text: str) -> tuple[dict[str, float], float] | None:
    """Its answers and seconds, without its imports. None if it takes too long."""
    with get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_theirs, [text]).get(PATIENCE)
        except TimeoutError:
            return None


def run(kind: str, sizes: Sequence[int], options: Options) -> Iterator[Row]:
    ours(smokers(3))  # Prolog and OxiDD load once
    for size in sizes[:1] if options.smoke else sizes:
        text = smokers(size) if kind == "smokers" else grid(size, directed=kind == "directed")
        runs = [timed(ours, text, clock=cpu_seconds) for _ in range(3)]
        answers, seconds = runs[0][0], median(each for _, each in runs)
        if (peer := theirs(text)) is None:
            yield Row(f"{kind}/{size}", "s", seconds, note=f"CPU; ProbLog was stopped after {PATIENCE} s")
            continue
        gap = max(abs(answers[query] - value) for query, value in peer[0].items())
        yield Row(f"{kind}/{size}", "s", seconds, peer[1], f"CPU; the answers differ by {gap:.0e}")
