"""Training epochs beside PyTorch Geometric."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch

import pyneuro
from benchmarks import inputs
from benchmarks.feeds import Feed, layouts
from benchmarks.measure import RUN_EPOCHS, Options, Row, race, timed
from benchmarks.rules import epoch_of, ground, rule_model
from benchmarks.twins import Twin
from pyneuro.datasets import Graphs

BATCH = 128
COMPILED = "torch.compile"  # of the edge list: it cannot trace a CSR tensor
# Elsewhere compiling takes about as long as PyG's whole run.
QUICKLY_COMPILED = ("NCI1/gin/64", f"{inputs.RANDOM}/gcn/64", f"{inputs.RANDOM}/sage/64")


def run(name: str, kind: str, width: int, modes: list[str], options: Options) -> Iterator[Row]:
    cell, clocked = f"{name}/{kind}/{width}", partial(timed, clock=options.clock)
    graphs = inputs.named(name, 150 if options.smoke else None)
    rule_model(kind, graphs, width)  # starts Prolog, which like the imports is not counted
    model, loading = clocked(rule_model, kind, graphs, width)
    # Without a split every node has its label, and so can be compared.
    graph, grounding = clocked(lambda: ground(model, replace(graphs, split={}).facts()))
    feeds = {layout: clocked(Feed, kind, graphs, layout) for layout in layouts(graphs)}
    _check_scores(model, graph, Twin(kind, graphs, width, model), [feed for feed, _ in feeds.values()])
    if not options.smoke and (not options.quick or cell in QUICKLY_COMPILED):
        feeds[COMPILED] = feeds["edge list"]
    rows = {}
    for mode in modes:
        batches, cutting = clocked(_batches, graph, graphs, mode)
        setups, theirs = {"ours": loading + grounding + cutting}, {}
        for layout, (feed, converting) in feeds.items():
            their_batches, cutting = clocked(_batches, feed, graphs, mode)
            setups[layout] = converting + cutting
            twin = Twin(kind, graphs, width, model)
            if layout == COMPILED:
                torch.compiler.reset()
                # With one thread the C++ compiler is a child of this process, whose time is counted.
                twin.compile(dynamic=mode in ("prebuilt", "reshuffled"), options={"compile_threads": 1})
            theirs[layout] = epoch_of(twin, their_batches)
        rows[mode] = _row(f"{cell}/{mode}", race(epoch_of(model, batches), theirs, options), setups)
        yield rows[mode]
    if {"prebuilt", "reshuffled"} <= rows.keys():
        ours, prebuilt = rows["reshuffled"].ours, rows["prebuilt"].theirs
        yield Row(f"{cell}/cut-anew", "ms", ours, prebuilt, "our reshuffled epoch, PyG's prebuilt one")
    seconds, fastest = loading + grounding, min(row.theirs for row in rows.values() if row.theirs)
    note = f"from arrays: {1000 * seconds / fastest:.2f} of PyG's fastest epochs"
    yield Row(f"{cell}/first-scores", "s", seconds, note=note)


def _check_scores(model: pyneuro.Model, graph: pyneuro.Graph, twin: Twin, feeds: list[Feed]) -> None:
    sample = np.random.default_rng(0).permutation(len(graph))[:BATCH]
    with torch.no_grad():
        for rows, own in ((np.arange(len(graph)), graph), (sample, graph.select(sample))):
            scores = model(own)
            for feed in feeds:
                torch.testing.assert_close(scores, twin(feed.select(rows)).softmax(1), atol=1e-4, rtol=1e-3)


def _batches(source: pyneuro.Graph | Feed, graphs: Graphs, mode: str) -> Callable[[], Iterable[Any]]:
    count = len(graphs.y)
    if mode == "reshuffled":
        return lambda: source.batches(BATCH, shuffle=True)
    if mode == "prebuilt":  # shuffled once: neighbours in the files are alike, and would merge too well
        order = np.random.default_rng(0).permutation(count)
        built = [source.select(order[start : start + BATCH]) for start in range(0, count, BATCH)]
    elif mode == "train-nodes":
        built = [source.select(graphs.split["train"])]
    else:
        built = [source.select(np.arange(count)) if isinstance(source, Feed) else source]
    return lambda: built


def _row(cell: str, times: dict[str, list[float]], setups: dict[str, float]) -> Row:
    epoch = {name: median(own[1:]) for name, own in times.items()}
    # Whatever the first epoch takes beyond the others is set-up that was put off, such as compiling.
    setup = {name: setups[name] + max(0, times[name][0] - epoch[name]) for name in times}
    total = {name: setup[name] + RUN_EPOCHS * epoch[name] for name in times}
    peers = [name for name in times if name != "ours"]
    best, best_run = min(peers, key=epoch.__getitem__), min(peers, key=total.__getitem__)
    gain = epoch[best] - epoch["ours"]
    overtake = max(1, math.ceil((setup["ours"] - setup[best]) / gain)) if gain > 0 else None
    note = f"PyG: {best}" + (f"; {best_run} for the whole run" if best_run != best else "")
    if COMPILED in peers and best != COMPILED:
        note += f"; {COMPILED} {1000 * epoch[COMPILED]:,.0f} ms"
    figures = 1000 * epoch["ours"], 1000 * epoch[best]
    return Row(cell, "ms", *figures, note, setup["ours"], overtake, total[best_run] / total["ours"])
