"""Which goals of a rule a leaf of its values owes its share to."""

from pyneuro.explain.shares import Leaf
from pyneuro.explain.trace import RuleTrace
from pyneuro.ir.program import Read, Rule

SUPPLIES, SELECTS = 1.0, 0.5


def linked_goals(rule: Rule, traced: RuleTrace, leaf: Leaf) -> dict[int, float]:
    """For some goals, by position, how much of the leaf's share counts as their influence.

    A goal that supplies the leaf, or a factor of it, counts all of it. One that only leads to it, or lets it
    through, counts half: otherwise an edge would always rank with the cause at its far end, or above it.
    """
    binders = {goal for slot in range(len(rule.slots)) for goal in _behind(traced, slot)}
    conditions = [position for position, goal in enumerate(traced.goals) if goal.slot < 0]
    own = [leaf.expression.slot] if isinstance(leaf.expression, Read) else []
    is_constant = all(rule.slots[slot].kind == "weight" and rule.slots[slot].per_head for slot in own)

    links = {goal: SUPPLIES if is_constant else SELECTS for goal in conditions if goal not in binders}
    slots = [*own, *leaf.held]
    links |= {goal: SELECTS for slot in slots for goal in _behind(traced, slot)}
    links |= {goal: SUPPLIES for slot in slots for goal in suppliers(rule, traced, slot)}
    if is_constant and leaf.aggregator == "sum":  # it counts the groundings
        links |= dict.fromkeys(conditions, SUPPLIES)
    return dict(sorted(links.items()))


def suppliers(rule: Rule, traced: RuleTrace, slot: int) -> list[int]:
    """The fact that has the value, or the nearest that give a weight its name or a variable its number."""
    if rule.slots[slot].kind in ("weight", "number"):
        return _behind(traced, slot, past_data=False)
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
