"""Which goals of a rule a leaf of its values owes its place to."""

from pyneuro.explain.shares import Leaf
from pyneuro.explain.trace import RuleTrace
from pyneuro.language.program import Read, Rule

SUPPLIES, SELECTS = 1.0, 0.5


def linked_goals(rule: Rule, traced: RuleTrace, leaf: Leaf) -> dict[int, float]:
    """For some goals, by position, how much of the leaf's share counts as their influence.

    A goal that supplies the value counts all of it. One that only leads to it, or lets it through, counts
    half: otherwise an edge would always rank with the cause at its far end, or above it.
    """
    used = {goal for slot in range(len(rule.slots)) for goal in _behind(traced, slot)}
    used |= {position for position, goal in enumerate(traced.goals) if goal.slot >= 0}
    filters = [position for position in range(len(traced.goals)) if position not in used]
    links = {
        position: SELECTS for slot in leaf.held for position in (*_behind(traced, slot), *_own(traced, slot))
    }
    suppliers: list[int] = []
    if isinstance(leaf.expression, Read):
        slot = leaf.expression.slot
        links |= dict.fromkeys(_behind(traced, slot), SELECTS)
        is_term = rule.slots[slot].kind in ("weight", "number")
        suppliers = _behind(traced, slot, past_data=False) if is_term else _own(traced, slot)
    elif leaf.aggregator == "sum":  # it counts the groundings
        suppliers = [position for position, goal in enumerate(traced.goals) if goal.slot < 0]
    is_constant = not isinstance(leaf.expression, Read) or (
        rule.slots[leaf.expression.slot].kind == "weight" and rule.slots[leaf.expression.slot].per_head
    )
    links |= dict.fromkeys(filters, SUPPLIES if is_constant else SELECTS)
    return dict(sorted((links | dict.fromkeys(suppliers, SUPPLIES)).items()))


def _own(traced: RuleTrace, slot: int) -> list[int]:
    return [position for position, goal in enumerate(traced.goals) if goal.slot == slot]


def _behind(traced: RuleTrace, slot: int, *, past_data: bool = True) -> list[int]:
    """The goals that bind a slot's variables, those that bind their inputs, and so on."""
    wanted, found = set(traced.slot_variables[slot]), []
    for position in reversed(range(len(traced.goals))):
        goal = traced.goals[position]
        known = frozenset().union(*(earlier.variables for earlier in traced.goals[:position]))
        if wanted & (goal.variables - known):
            found.append(position)
            if past_data or not goal.reads_data:
                wanted |= goal.variables & known
    return found
