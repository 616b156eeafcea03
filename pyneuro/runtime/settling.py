"""A plan for a graph that runs many times, while the statistics of its inputs stay as they are."""

from pyneuro.arrays import Array
from pyneuro.compiler.affine import fold_statistics, join_sums
from pyneuro.ir.plan import Constant, Plan, Standardized, fixpoints_around
from pyneuro.runtime.assemble import fold
from pyneuro.runtime.weights import Weights


def settled(plan: Plan, weights: Weights) -> Plan:
    """It gives the same results up to rounding, and does once what no trained weight bears on."""

    def standardize(operation: Standardized) -> Array:
        assert isinstance(operation.facts, Constant)
        values = weights.place.double.floats(operation.facts.values)
        return weights.standardize(values, operation.statistics).cpu().double().numpy()

    if fixpoints_around(plan.nodes):
        return plan
    return join_sums(fold_statistics(plan, standardize, fold))
