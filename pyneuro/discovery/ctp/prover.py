"""The prover of `prover.pl`, grounded on training problems."""

import math
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product

import torch

from pyneuro.data import Data
from pyneuro.discovery.tally import Chain, Problem, Triple
from pyneuro.errors import TrainingError
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model

SELECT_MODULES = ("linear", "attentive")
FIRST_SHARPNESS, LAST_SHARPNESS = 1.0, 100.0


class ConditionalProver:
    def __init__(self, relations: int, select: str, rules: int, depth: int, size: int, seed: int) -> None:
        self.relations = relations
        # Embeddings start about equally far apart, and all rules near the middle of them.
        declarations = (
            f":- weight(embeddings, [{relations},{size}], [init(normal({size**-0.5:.6f}))]).\n"
            f":- weight(select(_), [{size},{size if select == 'linear' else relations}], "
            f"[init(normal({0.3 * size**-0.5 if select == 'linear' else 1.0:.6f}))]).\n"
            f":- weight(each, [{relations}], [init(ones), fixed]).\n"
            f"rule(Rule) :- between(1, {rules}, Rule).\n"
            f"depth({depth}).\n"
        )
        parts = (files(__package__).joinpath(f"{name}.pl").read_text("utf-8") for name in (select, "prover"))
        self.model = Model.from_text("\n".join([declarations, *parts]), seed)

    def ground(self, stories: Sequence[Sequence[Chain]]) -> Graph:
        facts = "".join(f"path({k}, {list(chain)}).\n" for k, story in enumerate(stories) for chain in story)
        data = Data.from_text(facts) + Data.from_columns("sharpness", [0], values=torch.ones(1))
        return self.model.ground(data, [f"answer({k})" for k in range(len(stories))])

    def log_scores(self, graph: Graph, sharpness: float = 1e4) -> torch.Tensor:
        """[stories, relations]: the logarithm of each relation's best proof."""
        scores: torch.Tensor = self.model(graph, inputs={"sharpness": torch.tensor([sharpness])})
        return scores

    def fit(self, problems: Sequence[Problem], epochs: int, lr: float) -> Iterator[float]:
        """Each label should be proved, and no other relation. Yields the loss of each step."""
        graph = self.ground([problem.chains for problem in problems])
        self.model.weights.fix(graph)
        counts = torch.tensor([[each.labels.get(k, 0) for k in range(self.relations)] for each in problems])
        totals = counts.sum(1, keepdim=True)
        # By the root of their counts, so that the rules of rare chains are learnt too.
        targets, weights = counts / totals, totals.sqrt() / totals.sqrt().sum()
        optimizer = torch.optim.Adam(self.model.parameters(), lr=lr)
        for epoch in range(epochs):
            # Under a hard maximum from the start, one rule wins several bodies and the others never learn.
            sharpness = FIRST_SHARPNESS * (LAST_SHARPNESS / FIRST_SHARPNESS) ** (epoch / epochs)
            proved = self.log_scores(graph, sharpness).clamp(max=-1e-4)
            loss = -(weights * (targets * proved + (1 - targets) * (-proved.expm1()).log())).sum()
            if not math.isfinite(loss.item()):
                raise TrainingError(f"ctp's loss is {loss.item()} in epoch {epoch + 1}: lower the option lr")
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    def decode(self) -> dict[Triple, float]:
        """Every rule over real relations, with how well the nearest made rule unifies with it."""
        each = range(self.relations)
        with torch.no_grad():
            scores = self.log_scores(self.ground([[pair] for pair in product(each, each)])).exp()
        return dict(zip(product(each, each, each), scores.flatten().tolist(), strict=True))
