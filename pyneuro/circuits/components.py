"""A formula's nodes in the order in which they can be worked out."""

from collections.abc import Iterator

from pyneuro.circuits.formulas import Formula


class NegativeCycle(Exception):
    def __init__(self, negated: list[int]) -> None:
        super().__init__("a cycle through negation")
        self.negated = negated  # the nodes in the cycle whose negations it needs


def components(formula: Formula) -> list[list[int]]:
    """The groups of nodes that depend on each other, each after those that it needs: Tarjan's algorithm."""
    derivations, done = formula.derivations, len(formula.derivations) + 1
    lowest = [0] * len(derivations)  # the lowest place on the stack, from 1, that a node is known to reach
    stack: list[int] = []
    found: list[list[int]] = []
    for node, *_ in formula.outcomes:
        lowest[node] = done

    def opened(node: int) -> tuple[int, int, Iterator[int]]:
        stack.append(node)
        lowest[node] = len(stack)
        return node, len(stack), iter([abs(each) for own in derivations[node] for each in own])

    for root in (node for question in formula.questions for node in question):
        path = [] if lowest[root] else [opened(root)]
        while path:
            node, place, below = path[-1]
            for child in below:
                if not lowest[child]:
                    path.append(opened(child))
                    break
                lowest[node] = min(lowest[node], lowest[child])
            else:
                path.pop()
                if lowest[node] == place:
                    found.append(_checked(formula, stack[place - 1 :]))
                    del stack[place - 1 :]
                    for member in found[-1]:
                        lowest[member] = done
                elif path:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
    return found


def _checked(formula: Formula, group: list[int]) -> list[int]:
    negated = {-each for node in group for own in formula.derivations[node] for each in own if each < 0}
    if inside := sorted(negated.intersection(group)):
        raise NegativeCycle(inside)
    return group
