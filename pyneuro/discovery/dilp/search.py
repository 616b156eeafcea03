"""Gradient descent on one template's weights, from many starts at once, and the best program it meets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch.optim.rmsprop import rmsprop

from pyneuro.discovery.dilp.chaining import NEVER, Chaining, Program
from pyneuro.discovery.dilp.problem import Problem

_LITERAL_COST = 1.5  # in wrong labels: less, and a literal that fits one or two of them by chance would pay
_READ_EVERY = 5  # epochs
# The optimiser's class would import torch's compiler, which takes longer than most tasks do.
_rmsprop = partial(rmsprop, eps=1e-10, weight_decay=0, momentum=0, centered=False)


@dataclass(frozen=True, slots=True, order=True)
class Found:
    """The smaller is the better. Only the training labels have a say."""

    inexact: bool
    cost: float
    errors: int
    program: Program

    @property
    def rank(self) -> tuple[bool, float]:
        return self.inexact, self.cost


class Descent:
    def __init__(self, problem: Problem, chaining: Chaining) -> None:
        self.chaining = chaining
        self.choices = chaining.space.choices
        self.labels = torch.tensor(list(problem.labels.values()))[:, None]
        self.seen: dict[Program, Found] = {}

    def run(
        self, epochs: int, lr: float, allowed: float, random: torch.Generator, tick: Callable[[Found], bool]
    ) -> Found:
        """Stops at a program with no error, or once one with at most `allowed` has long been the best.

        `tick` hears of each epoch, and says whether there is time for another.
        """
        chaining = self.chaining
        logits = torch.randn(chaining.starts[-1], chaining.width, generator=random)
        for start, choice in zip(chaining.starts, self.choices, strict=False):
            if choice.known:
                logits[start] = NEVER
        chaining.set_logits(logits)
        truths = self.labels.float().expand(-1, chaining.width)
        squares, step = torch.zeros_like(chaining.weights), torch.tensor(0.0)
        best, since = self._best([tuple(int(choice.known) for choice in self.choices)]), 0
        for epoch in range(1, epochs + 1):
            if not best.inexact or not (inferred := chaining.infer()).requires_grad:
                break
            # Kept off 0 and 1, so that one wrong label cannot outweigh the rest.
            loss = F.binary_cross_entropy(inferred * (1 - 2e-4) + 1e-4, truths, reduction="sum")
            (gradient,) = torch.autograd.grad(loss, chaining.weights)
            alpha = min(0.9, 1 - 1 / epoch)  # so for ten epochs, `squares` is the plain mean
            _rmsprop([chaining.weights.data], [gradient], [squares], [], [], [step], lr=lr, alpha=alpha)
            if epoch % _READ_EVERY == 0 or epoch == epochs:
                if (found := self._best(chaining.likeliest())) < best:
                    best, since = found, epoch
                if best.errors <= allowed and epoch >= since + 3 * _READ_EVERY:
                    break
            if not tick(best):
                best = min(best, self._best(chaining.likeliest()))
                break
        return self._pruned(best)

    def _best(self, programs: Iterable[Program]) -> Found:
        programs = list(dict.fromkeys(programs))
        if new := [program for program in programs if program not in self.seen]:
            wrong = (self.chaining.prove(new) != self.labels).sum(0).tolist()
            for program, errors in zip(new, wrong, strict=True):
                size = sum(
                    len(c.candidates[at]) for c, at in zip(self.choices, program, strict=True) if not c.known
                )
                self.seen[program] = Found(errors > 0, errors + _LITERAL_COST * size, errors, program)
        return min(self.seen[program] for program in programs)

    def _pruned(self, found: Found) -> Found:
        """Without the clauses and literals that the labels do not pay for."""
        shorter = [
            (*found.program[:slot], at, *found.program[slot + 1 :])
            for slot, choice in enumerate(self.choices)
            for at, body in enumerate(choice.candidates)
            if not choice.known and len(body) < len(choice.candidates[found.program[slot]])
        ]
        best = self._best([found.program, *shorter])
        return found if best == found else self._pruned(best)
