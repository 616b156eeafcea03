"""`chart`: a learnt table of "first then second gives head", applied to every bracketing of every path."""

import itertools

import torch
from torch import Tensor

from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.chart.fitting import count_uses, fit_table, misfit
from pyneuro.discovery.chart.parser import Chart, cases_of
from pyneuro.discovery.compositions import Composition, invented_names, write_compositions
from pyneuro.discovery.result import Discovered
from pyneuro.discovery.stories import Limits
from pyneuro.discovery.tally import Numbering, read_for_training
from pyneuro.errors import DataError
from pyneuro.options import require, whole
from pyneuro.progress import progress_bar

MOST_RELATIONS = 100  # the table is dense
_POOR_FIT = 0.1


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    restarts: int = 4,
    steps: int = 25,
    invented: int = 4,
    cells: int = 20_000_000,
    paths: int = 16,
    longest: int = 24,
    slack: int = 8,
) -> Discovered:
    """docs/discovery-reference.md explains the options."""
    require(whole(1), restarts=restarts, steps=steps, cells=cells)
    require(whole(0), invented=invented)
    stories = read_for_training(data, Limits(paths, longest, slack), train_slack=0)
    numbering = Numbering(stories, known)
    names = numbering.names
    size = len(names) + invented
    if size > MOST_RELATIONS:
        raise DataError(
            f"chart takes at most {MOST_RELATIONS} relations, and there are {len(names)} "
            f"with {invented} to invent: use r5 or ctp"
        )
    cases = cases_of(stories, cells // size**2, seed)
    if not cases.chains:
        raise DataError("every labelled pair is joined by a single edge, so there is nothing to compose")
    generator = torch.Generator().manual_seed(seed)
    rounds = (restarts + 2) * steps
    with progress_bar(progress, total=rounds, desc="chart", unit=" steps", leave=False) as bar:

        def goes_on(steps: int) -> bool:
            bar.update(steps)
            return not budget.is_over

        chart = Chart(cases, names)
        table = fit_table(chart, numbering.known, restarts, steps, generator, goes_on, pooled=True)
        error = misfit(chart, table)
        # Without chains of two, nothing ties a real relation to its meaning, and one would stand in
        # for the missing relation.
        unanchored = len(cases.chains[0][0]) > 2
        if invented and (error > _POOR_FIT or unanchored) and not budget.is_over:
            bar.total = 2 * rounds
            wider = Chart(cases, [*names, *itertools.islice(invented_names(names), invented)])
            # Restarts give the invented relations different meanings, so their rules cannot be pooled.
            other = fit_table(wider, numbering.known, restarts, steps, generator, goes_on, pooled=False)
            if misfit(wider, other) <= (error if unanchored else error / 2):
                chart, table = wider, other
    return write_compositions("chart", _compositions(chart, table, numbering), stories, keep=names)


def _compositions(chart: Chart, table: Tensor, numbering: Numbering) -> list[Composition]:
    uses, names = count_uses(chart, table), chart.names
    rules = []
    for h, a, b in table.nonzero().tolist():
        support, cases = round(uses[h, a, b].item()), round(uses[:, a, b].sum().item())
        if support or (a, b, h) in numbering.known:
            rules.append(Composition(names[a], names[b], names[h], table[h, a, b].item(), support, cases))
    return rules
