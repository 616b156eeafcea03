"""A graph as tensors for one model's weights, on its device and in its float type."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import groups_of
from pyneuro.errors import DataError, GroundingError, TrainingError
from pyneuro.ir.forest import ABSENT, Queries, Tensors
from pyneuro.ir.plan import Plan
from pyneuro.ir.program import SCALARS, Program
from pyneuro.runtime.assemble import assemble
from pyneuro.runtime.executable import Run
from pyneuro.runtime.probabilities import Recomputation
from pyneuro.runtime.settling import settled
from pyneuro.runtime.tasks import losses_of, scores_of, weights_of
from pyneuro.runtime.transforms import is_transforming, outside_transforms
from pyneuro.runtime.weights import Weights


class Prepared:
    """A `Graph` caches this. It must not refer back to the graph, or a dropped batch would stay in memory."""

    @outside_transforms()
    def __init__(
        self,
        program: Program,
        plan: Plan,
        asked: Queries,
        tensors: Mapping[str, Tensors],
        weights: Weights,
        *,
        settle: bool = False,
    ) -> None:
        """With `settle`, the caller promises that the inputs' statistics will not change."""
        self.program, self.plan, self.tensors, self.weights = program, plan, tensors, weights
        self.place = weights.place
        self.signature = self.signature_of(weights)
        self.recomputations = {
            key: Recomputation(plan, key, self.place)
            for key in asked.labels
            if key in plan.results and program.outputs[key].task == "probability"
        }
        self.kept = sorted({node for each in self.recomputations.values() for node in each.given})
        self.routine = assemble(
            settled(plan, weights) if settle and not self.kept else plan, weights, self.kept
        )
        self.rows = {asked.keys[number]: rows for number, rows in groups_of(asked.predicates)}
        self.proved = {key: asked.atoms[rows] != ABSENT for key, rows in self.rows.items()}
        self.complete = all(proved.all() for proved in self.proved.values())
        wide = self.place.wide
        self.labels = {
            key: (wide.index if labels.dtype.kind == "i" else wide.floats)(labels[self.proved[key]])
            for key, labels in asked.labels.items()
        }

    @staticmethod
    def signature_of(weights: Weights) -> tuple[object, ...]:
        return weights.version, weights.place

    @cached_property
    def missing(self) -> list[str]:
        return [member.name for member in self.plan.used_members() if self.weights.is_missing(member)]

    def inputs(self, replaced: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The values of the inputs that came as tensors. `replaced` has new ones, by key or by name."""
        given = {key: own.parts for key, own in self.tensors.items()}
        for name, tensor in replaced.items():
            keys = [key for key in self.tensors if name in (key, key.rpartition("/")[0])]
            if len(keys) != 1:
                known = ", ".join(self.tensors) or "none"
                raise DataError(f"cannot replace {name}: name an input whose values were a tensor ({known})")
            rows, shape = sum(map(len, given[keys[0]])), self.program.inputs[keys[0]].shape or ()
            if tensor.shape not in [(rows, *each) for each in (SCALARS if shape in SCALARS else [shape])]:
                raise DataError(
                    f"the values of {keys[0]} need the shape {[rows, *shape]}, not {list(tensor.shape)}"
                )
            given[keys[0]] = (tensor,)
        inputs = {}
        for key, parts in given.items():
            declared = self.program.inputs[key]
            shape, place = declared.shape or (), self.place.double if declared.statistics else self.place
            own = [torch.as_tensor(p).to(place.device, place.dtype).reshape(-1, *shape) for p in parts]
            inputs[key] = own[0] if len(own) == 1 else torch.cat(own)
        return inputs

    def _values(self, run: Run) -> tuple[dict[str, Tensor], dict[int, Tensor]]:
        """Those of the results, and those of the kept nodes."""
        tensors = self.routine(run)
        results, kept = tensors[: len(self.plan.results)], tensors[len(self.plan.results) :]
        return dict(zip(self.plan.results, results, strict=True)), dict(zip(self.kept, kept, strict=True))

    def scores(self, run: Run) -> dict[str, Tensor]:
        return self._scores(self._values(run)[0])

    def scores_and_losses(self, run: Run) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """From one run: the scores, and for each output the losses of its labels that have a proof."""
        values, kept = self._values(run)
        return self._scores(values), self._losses(run, values, kept)

    def _losses(
        self, run: Run, values: Mapping[str, Tensor], kept: Mapping[int, Tensor]
    ) -> dict[str, Tensor]:
        losses = {}
        for key, labels in self.labels.items():
            if len(labels):
                recompute = partial(self.recomputations[key], kept) if key in self.recomputations else None
                losses[key] = losses_of(self.program.outputs[key], values[key], labels, recompute)
                if (weights := run.class_weights.get(key)) is not None:
                    losses[key] = losses[key] * weights_of(self.program.outputs[key], labels, weights)
        return losses

    def _scores(self, values: Mapping[str, Tensor]) -> dict[str, Tensor]:
        scores = {}
        for key, proved in self.proved.items():
            output = self.program.outputs.get(key)
            score = values.get(key)
            if score is not None and output is not None:
                score = scores_of(output, score)
            if score is None or not proved.all():
                shape = (output or self.program.predicates[key]).shape
                unproved = np.nan if output is None or output.unproved is None else output.unproved
                full = self.place.floats(np.broadcast_to(unproved, (len(proved), *shape)))
                rows = self.place.index(proved.nonzero()[0])
                score = full if score is None else full.index_copy(0, rows, score)
            scores[key] = score
        return scores

    def in_order(self, scores: dict[str, Tensor]) -> Tensor:
        if len(scores) <= 1:
            return next(iter(scores.values()), self.place.floats(np.zeros(0)))
        if len({score.shape[1:] for score in scores.values()}) > 1:
            raise GroundingError(
                f"the queries of {' and '.join(scores)} differ in shape, so no one tensor holds them:"
                " use model.scores(graph), which gives a tensor for each predicate"
            )
        order = np.argsort(np.concatenate([self.rows[key] for key in scores]))
        return torch.cat(list(scores.values())).index_select(0, self.place.index(order))

    def loss(self, run: Run) -> Tensor:
        if not self.labels:
            raise TrainingError("there are no labelled queries to compute a loss on")
        # A ranking's negatives are drawn anew, and may meet a member that no earlier draw did.
        if run.training and not self.program.ranked and self.missing:
            more = f" and {len(self.missing) - 1:,} more" if len(self.missing) > 1 else ""
            raise TrainingError(
                f"cannot train on proofs that use the weight {self.missing[0]}{more}, which the model does"
                " not have: its members were fixed by other data"
            )
        run.penalties = [] if run.training else None
        losses = list(self._losses(run, *self._values(run)).values()) or [self.place.floats(np.zeros(1))]
        total = (losses[0] if len(losses) == 1 else torch.cat(losses)).mean()
        for penalty in run.penalties or ():  # it adds to the gradient, and not to the loss's value
            total = total + (penalty - penalty.detach())
        # A batch whose proofs happen to use no weight must not break the loop that calls backward().
        if torch.is_grad_enabled() and not total.requires_grad and not is_transforming():
            total.requires_grad_()
        return total
