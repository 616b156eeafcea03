"""Early stopping: which epoch's weights to keep, and when to give up."""

import math
from dataclasses import dataclass

FEW_LABELS = 10  # with this many, the validation loss may double


@dataclass(slots=True, eq=False)
class EarlyStopping:
    """Keeps the epoch with the lowest validation loss, or a later one that the labels cannot tell from it.

    The lowest loss on fifteen labels is partly luck, and may come before the model has learnt. So an epoch
    that fits the training data better than any before it counts too, if its validation loss is within a
    margin of the lowest: 44% for 15 labels, and 1% for 100. benchmarks/stopping.py compares it with others.
    """

    patience: int
    waited: int = 0
    lowest_train: float = math.inf
    lowest_valid: float = math.inf

    @property
    def exhausted(self) -> bool:
        return self.waited >= self.patience > 0

    def accepts(self, train_loss: float, valid_loss: float, valid_labels: int) -> bool:
        """Judge the next epoch."""
        is_close = valid_loss <= self.lowest_valid * (1 + (FEW_LABELS / valid_labels) ** 2)
        accepted = valid_loss < self.lowest_valid or (is_close and train_loss < self.lowest_train)
        self.lowest_train = min(self.lowest_train, train_loss)
        self.lowest_valid = min(self.lowest_valid, valid_loss)
        self.waited = 0 if accepted else self.waited + 1
        return accepted
