"""∂ILP (Evans and Grefenstette, 2018): a Prolog program from background facts and labelled examples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from tqdm import tqdm

from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.dilp.chaining import Chaining
from pyneuro.discovery.dilp.problem import read_problem
from pyneuro.discovery.dilp.search import Descent, Found
from pyneuro.discovery.dilp.space import Spaces
from pyneuro.discovery.dilp.templates import LADDER, read_templates
from pyneuro.discovery.dilp.writing import write
from pyneuro.discovery.result import Discovered
from pyneuro.errors import LimitError, TrainingError
from pyneuro.options import Allowed, at_least, between, require
from pyneuro.progress import progress_bar

_WIDTH = 32  # restarts that run at once: more would only take more memory


@dataclass(frozen=True, slots=True)
class _Attempt:
    found: Found
    chaining: Chaining
    restarts: int


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    template: str | None = None,
    target: str | None = None,
    background: str | None = None,
    noise: float = 0.0,
    restarts: int = 32,
    epochs: int = 30,
    steps: int = 0,
    lr: float = 1.0,
    limit: int = 200_000,
) -> Discovered:
    """Try the templates in turn until one fits, which is to get at most `noise` of the labels wrong."""
    text = Allowed("text", lambda value: isinstance(value, str))
    require(text.or_none(), template=template, target=target, background=background)
    require(between(0, 0.5), noise=noise)
    require(at_least(1), restarts=restarts, epochs=epochs, limit=limit)
    require(between(0, 1000), steps=steps)
    require(between(1e-6, 100), lr=lr)

    problem = read_problem(data, known, target, background)
    templates = read_templates(LADDER if template is None else template, problem.target.arity)
    steps = steps or min(16, max(4, max(map(len, problem.constants)) // 2))
    spaces, random = Spaces(problem, limit), torch.Generator().manual_seed(seed % (1 << 63))
    allowed = noise * len(problem.labels)
    skipped: list[LimitError] = []

    def attempts(bar: tqdm) -> Iterator[_Attempt]:
        def tick(found: Found) -> bool:
            bar.set_postfix_str(f"{found.errors} wrong", refresh=False)
            bar.update()
            return not budget.is_over

        width = min(restarts, _WIDTH)
        for number, each in enumerate(templates, 1):
            bar.set_description(f"template {number} of {len(templates)}", refresh=False)
            try:
                search = Descent(problem, Chaining(problem, spaces.of(each), width, steps))
            except LimitError as error:
                skipped.append(error)
                continue
            for done in range(width, restarts + width, width):
                yield _Attempt(search.run(epochs, lr, allowed, random, tick), search.chaining, done)

    best: _Attempt | None = None
    with progress_bar(progress, unit=" epochs") as bar, torch.enable_grad():
        for attempt in attempts(bar):
            if best is None or attempt.found.rank < best.found.rank:
                best = attempt
            if best.found.errors <= allowed or budget.is_over:
                break
    if best is None:
        raise skipped[0]

    chosen = best.chaining.space.template.text
    notes = [
        f"Learnt by dilp from the template '{chosen}', in {best.restarts} restarts.",
        f"It gets {best.found.errors:,} of the {len(problem.labels):,} training labels wrong.",
    ]
    doubts = [f"Not tried: {error}." for error in skipped[:1]]
    if len(skipped) > 1:
        doubts.append(f"Nor were {len(skipped) - 1} more templates.")
    if best.found.errors > allowed:
        doubts.insert(0, "No template fits, so this is the best program met.")
        if not any(best.found.program):
            raise TrainingError(
                f"no program that was tried explains the labels of {problem.target} better than none."
                " Give more restarts, another template, or known rules."
                + "".join(f" {d}" for d in doubts[1:])
            )
    found = write(problem, best.chaining, best.found.program, notes + doubts)
    return replace(found, remarks=doubts if best.found.errors > allowed else ())
