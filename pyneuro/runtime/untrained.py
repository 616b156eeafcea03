"""Which of a model's weights still have their first values."""

import torch

from pyneuro.ir.program import Member, Program
from pyneuro.runtime.initial import first_value, is_written
from pyneuro.runtime.weights import Weights


def members(weights: Weights) -> list[Member]:
    """Every weight that has a ground name. Families have none before they are trained or loaded."""
    found = []
    for number, weight in enumerate(weights.declarations):
        if not weight.family:
            found.append(Member(weight.name, number))
        elif weights.fixed:
            found += [Member(name, number) for name in weights.members(weight.name)]
    return found


def has_first_value(weights: Weights, member: Member) -> bool:
    first = first_value(weights.declarations[member.declaration], member.name, weights.seed)
    now = weights[member.name].detach()
    return torch.equal(now.float(), torch.tensor(first).to(now).float())


def have_first_values(weights: Weights) -> bool:
    trainable = (each for each in members(weights) if weights.declarations[each.declaration].trainable)
    return all(has_first_value(weights, member) for member in trainable)


def starts_at_random(program: Program) -> bool:
    """Whether a trainable weight has a first value that the model file does not give as numbers."""
    return any(weight.trainable and not is_written(weight) for weight in program.weights)


def are_random(program: Program, weights: Weights) -> bool:
    return starts_at_random(program) and have_first_values(weights)
