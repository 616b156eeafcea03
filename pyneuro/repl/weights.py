"""Weights that outlive an edit: of the model's text, or of the data that it trains on."""

import copy
from dataclasses import dataclass, field

import torch

from pyneuro.ir.program import Member, Weight, shape_text
from pyneuro.language.definitions import changed, definitions
from pyneuro.model.model import Model
from pyneuro.runtime.initial import is_written
from pyneuro.runtime.untrained import members
from pyneuro.runtime.usage import HasUsage, Moments, Usage


@dataclass(slots=True)
class Carried:
    kept: list[str] = field(default_factory=list)
    afresh: list[str] = field(default_factory=list)  # each with the reason
    dropped: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # the definitions that the kept weights were trained for


def carry_over(old: Model, new: Model) -> Carried:
    """Give the new model each weight of the old one that is declared as it was."""
    before = {weight.name: weight for weight in old.program.weights}
    carried = Carried(dropped=[name for name in before if name not in new.weights])
    same = {}
    for number, weight in enumerate(new.program.weights):
        if change := _change(before.get(weight.name), weight):
            carried.afresh.append(f"{weight.name} ({change})")
        else:
            same[weight.name] = number
            carried.kept.append(weight.name)
    kept = [
        Member(member.name, same[declared.name])
        for member in members(old.weights)
        if (declared := old.program.weights[member.declaration]).name in same
        and not (declared.family and member.name in new.weights)  # it now has a declaration of its own
    ]
    statistics = {member for each in new.program.inputs.values() for member in each.statistics}
    if old.weights.fixed and any(new.program.weights[m.declaration].family or m in statistics for m in kept):
        new.weights.fix_usage(Usage(frozenset(kept), {}))
    with torch.no_grad():
        for member in kept:
            new.weights[member.name].copy_(old.weights[member.name])
    for name, network in new.networks.named_children():
        network.load_state_dict(old.networks[name].state_dict())
        carried.kept.append(f"the network {name}")
    new.provenance = copy.deepcopy(old.provenance)
    if new.trained_labels():
        carried.changed = changed(new.program, definitions(old.program, sorted(old.provenance.outputs)))
    return carried


def _change(old: Weight | None, new: Weight) -> str:
    if old is None:
        return "new"
    if old.shape != new.shape:
        return f"was {shape_text(old.shape)}, is {shape_text(new.shape)}"
    if old.init != new.init:
        return "another init"
    return "now fixed" if old.trainable and not new.trainable and is_written(new) else ""


def make_room(model: Model, training: HasUsage) -> None:
    """Add the members and statistics that the training part needs. What the model has keeps its value."""
    usage = training.usage()
    unmeasured: dict[tuple[Member, ...], Moments] = {
        (mean, scale): moments
        for (mean, scale), moments in usage.moments.items()
        if not model.weights[mean.name].any() and (model.weights[scale.name] == 1).all()
    }
    model.weights.fix_usage(Usage(usage.members.union(members(model.weights)), unmeasured))
