"""Neural theorem proving (Rocktäschel and Riedel, 2017): rules that complete a knowledge graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyneuro.data import Data
from pyneuro.discovery.links import Links
from pyneuro.discovery.ntp.files import known_clauses, write_rules
from pyneuro.discovery.ntp.prover import NeuralProver
from pyneuro.discovery.ntp.templates import Clause, Survey
from pyneuro.discovery.ntp.training import Settings, train
from pyneuro.discovery.result import Discovered
from pyneuro.errors import TrainingError
from pyneuro.options import between, require

__all__ = ["Settings", "Trained", "discover", "fit"]

_DEFAULT = Settings()


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    prover: NeuralProver
    survey: Survey
    started: set[Clause]
    known: Sequence[Clause]

    def discovered(self, min_confidence: float = 0.05) -> Discovered:
        """The known rules, and the decoded templates that derive a fact and reach that confidence."""
        tallies = self.survey.tallies
        clauses = sorted({*self.known, *((self.prover.decoded() | self.started) & tallies.keys())})
        kept = {}
        for clause, learnt in zip(clauses, self.prover.confidences(clauses), strict=True):
            # Training gives a rule no credit for facts that have a better proof, and may drive its template
            # away. New goals may have no other proof, so a rule is worth at least its precision.
            support, derived = tallies.get(clause, (0, 1))
            confidence = max(learnt, support / derived)
            if confidence >= min_confidence or clause in self.known:
                kept[clause] = confidence
        if not kept:
            raise TrainingError(
                f"no rule reached a confidence of {min_confidence}: lower min_confidence, "
                "or raise steps or copies"
            )
        return write_rules(self.prover.links.relations, kept, tallies)


def fit(
    data: Data,
    settings: Settings = _DEFAULT,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
) -> Trained:
    """As `discover`, but it keeps the prover, whose embeddings the rules leave behind."""
    links = Links.of(data)
    given = known_clauses(known, links.relations)
    return Trained(*train(links, settings, given, seed=seed, progress=progress), given)


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    min_confidence: float = 0.05,
    **settings: Any,
) -> Discovered:
    """Find rules that derive the binary facts of `data` from each other. It needs no labels."""
    require(between(0, 1), min_confidence=min_confidence)
    trained = fit(data, Settings(**settings), seed=seed, known=known, progress=progress)
    return trained.discovered(min_confidence)
