"""Only the training part decides a model's statistics, and which members of its families count."""

import torch

from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.runtime.untrained import has_first_value, members
from pyneuro.runtime.usage import Usage
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.ranking_queries import RankedQueries


def fix_by(model: Model, train: Labelled) -> None:
    """Weights that were loaded, trained or set by hand stay as they are."""
    weights, provisional = model.weights, model.provenance.provisional
    if weights.fixed and provisional is None:
        return
    usage = train.usage() if isinstance(train, RankedQueries) else Usage.join(collect(train, Graph.usage))
    if provisional is None:
        weights.fix_usage(usage)
        return
    known = members(weights)
    moments = {
        statistics: own
        for statistics, own in usage.moments.items()
        if all(torch.equal(weights[m.name], provisional[m.name].to(weights[m.name])) for m in statistics)
    }
    if moments:
        weights.fix_usage(Usage(frozenset(known), moments))
    # A member that training does not meet reads as zeros. It stays, for the graphs that the caller holds.
    with torch.no_grad():
        for member in known:
            declared = weights.declarations[member.declaration]
            if declared.family and member not in usage.members and has_first_value(weights, member):
                weights[member.name].zero_()
