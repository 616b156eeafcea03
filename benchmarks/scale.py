"""How time and memory grow with the data. Each size has its own process."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import numpy as np
import torch

import pyneuro
from benchmarks.inputs import random_graph
from benchmarks.measure import Options, Row, in_own_process, peak_megabytes, timed
from benchmarks.rules import epoch_of, ground, rule_model
from pyneuro import datasets

ATOMS = Path(__file__).parent.parent / "examples" / "mutagenesis" / "atoms.pl"
WIDTH = 16
UNITS = {"ground": "s", "epoch": "s", "memory": "MB", "added-memory": "MB", "sorts": "argsorts"}


def run(part: str, sizes: list[int], options: Options) -> Iterator[Row]:
    function = {"edges": _generated, "mutagenesis": _copies}[part]
    before: dict[str, float] = {}
    for size in sizes:
        actual = size if not options.smoke else size // (1000 if part == "edges" else 10)
        figures = in_own_process(function, actual, options)
        for name, figure in figures.items():
            note = f"{figure / before[name]:.1f} times the size before" if before.get(name) else ""
            yield Row(f"{part}/{size}/{name}", UNITS[name], figure, note=note)
        before = figures


def _generated(edges: int, options: Options) -> dict[str, float]:
    """With the time to the first scores also in stable sorts of the edges, which any index would need."""
    graphs = random_graph(edges)
    sorting = timed(lambda: np.argsort(graphs.edges[1], kind="stable"), clock=options.clock)[1]
    figures = _measure(rule_model("deep_gcn", graphs, WIDTH), graphs.facts, options)
    return {**figures, "sorts": figures["ground"] / sorting}


def _copies(count: int, options: Options) -> dict[str, float]:
    """Renamed copies of the molecules, all in one world."""
    files = [path for path in datasets.files("mutagenesis") if path.name in ("atom_bond.pl", "examples.pl")]
    text = "\n".join(path.read_text() for path in files)
    copies = (re.sub(r"\b(?=[def]\d)", f"c{copy}_", text) for copy in range(count))
    return _measure(
        pyneuro.Model(ATOMS), lambda: pyneuro.Data.join(*map(pyneuro.Data.from_text, copies)), options
    )


def _measure(model: pyneuro.Model, data: Callable[[], pyneuro.Data], options: Options) -> dict[str, float]:
    torch.set_num_threads(options.threads)
    idle = peak_megabytes()
    graph, seconds = timed(lambda: ground(model, data()), clock=options.clock)
    added = peak_megabytes() - idle  # by loading and grounding: torch's fixed share would hide the growth
    epoch = epoch_of(model, lambda: [graph])
    epoch_seconds = median(timed(epoch, clock=options.clock)[1] for _ in range(3))
    return {"ground": seconds, "epoch": epoch_seconds, "memory": peak_megabytes(), "added-memory": added}
