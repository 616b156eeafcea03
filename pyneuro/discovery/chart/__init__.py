"""`chart`: a learnt table of "first then second gives head", applied to every bracketing of every path."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from pyneuro.data import Data
from pyneuro.discovery.chart.fitting import count_uses, drop_needless, grow_grammar, misfit, weigh_rules
from pyneuro.discovery.chart.parser import Cases, Chart, cases_of
from pyneuro.discovery.compositions import Composition, write_compositions
from pyneuro.discovery.result import Discovered
from pyneuro.discovery.stories import Limits, Stories, read_known
from pyneuro.discovery.tally import read_for_training
from pyneuro.errors import DataError
from pyneuro.options import require, whole
from pyneuro.progress import progress_bar

Known = Sequence[tuple[str, str, str]]  # first, second, head

MOST_RELATIONS = 100  # the table is dense
_LEAST_CASES = 0.05  # uses in distinct cases, averaged over the restarts
_DOUBT = 5.0  # uses of a pair that are taken to give nothing, so that a rare rule starts less sure
_KNOWN_USES = 50.0
_POOR_FIT = 0.1


@dataclass(frozen=True, slots=True)
class Search:
    restarts: int = 4
    steps: int = 25
    invented: int = 4
    cells: int = 20_000_000

    def __post_init__(self) -> None:
        require(whole(1), restarts=self.restarts, steps=self.steps, cells=self.cells)
        require(whole(0), invented=self.invented)


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    restarts: int = 4,
    steps: int = 25,
    invented: int = 4,
    cells: int = 20_000_000,
    paths: int = 16,
    longest: int = 24,
    slack: int = 8,
) -> Discovered:
    """docs/discovery.md explains the options."""
    search = Search(restarts, steps, invented, cells)
    given = read_known(known)
    stories = read_for_training(data, Limits(paths, longest, slack), train_slack=0)
    rules = learn(stories, search, seed, given, progress)
    return write_compositions("chart", rules, stories, keep={name for rule in given for name in rule})


@torch.enable_grad()
def learn(
    stories: Stories, search: Search, seed: int = 0, known: Known = (), progress: bool = False
) -> list[Composition]:
    names = list(dict.fromkeys([*stories.relations, *(name for rule in known for name in rule)]))
    size = len(names) + search.invented
    if size > MOST_RELATIONS:
        raise DataError(
            f"chart takes at most {MOST_RELATIONS} relations, and there are {len(names)} "
            f"with {search.invented} to invent: use r5 or ctp"
        )
    cases = cases_of(stories, search.cells // size**2, seed)
    if not cases.chains:
        raise DataError("every labelled pair is joined by a single edge, so there is nothing to compose")
    generator = torch.Generator().manual_seed(seed)
    rounds = (search.restarts + 2) * search.steps
    with progress_bar(progress, total=rounds, desc="chart", unit=" steps", leave=False) as bar:
        chart, table = _fit(cases, names, known, search, generator, bar, pooled=True)
        error = misfit(chart, table)
        # Without chains of two, nothing ties a real relation to its meaning, and one would stand in
        # for the missing relation.
        unanchored = len(cases.chains[0][0]) > 2
        if search.invented and (error > _POOR_FIT or unanchored):
            bar.total = 2 * rounds
            fresh = (name for k in itertools.count(1) if (name := f"invented_{k}") not in names)
            more = [*names, *itertools.islice(fresh, search.invented)]
            # Restarts give the invented relations different meanings, so their rules cannot be pooled.
            other = _fit(cases, more, known, search, generator, bar, pooled=False)
            if misfit(*other) <= (error if unanchored else error / 2):
                chart, table = other
    return _compositions(chart, table, known)


def _fit(
    cases: Cases,
    names: Sequence[str],
    known: Known,
    search: Search,
    generator: torch.Generator,
    bar: tqdm,
    *,
    pooled: bool,
) -> tuple[Chart, Tensor]:
    chart = Chart(cases, names)
    credited = torch.zeros((chart.size,) * 3, dtype=torch.float64)
    for first, second, head in known:
        credited[names.index(head), names.index(first), names.index(second)] = _KNOWN_USES
    runs = [
        grow_grammar(chart, credited, search.steps, generator, bar.update) for _ in range(search.restarts)
    ]
    found = torch.stack([each for each, _ in runs]).mean(0) if pooled else max(runs, key=lambda r: r[1])[0]
    found = found * (found > _LEAST_CASES) + credited

    def weighed(table: Tensor) -> Tensor:
        uses = count_uses(chart, table)
        uses = uses * (uses > 0.5) + credited
        return weigh_rules(chart, uses / (uses.sum(0) + _DOUBT), search.steps, bar.update)

    table = weighed(found / (found.sum(0) + 1))
    # Weighed afresh, since the dropped rules had a share of the others' confidence.
    return chart, weighed(drop_needless(chart, table, (table > 0) & (credited == 0)))


def _compositions(chart: Chart, table: Tensor, known: Known) -> list[Composition]:
    uses = count_uses(chart, table)
    rules = []
    for h, a, b in table.nonzero().tolist():
        first, second, head = chart.names[a], chart.names[b], chart.names[h]
        support = round(uses[h, a, b].item())
        if support or (first, second, head) in known:
            rules.append(Composition(first, second, head, table[h, a, b].item(), support))
    return rules
