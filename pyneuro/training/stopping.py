"""Early stopping that a small validation set cannot mislead."""

import math
from dataclasses import dataclass, field

import numpy as np

STANDARD_ERRORS = 2.0


@dataclass(slots=True, eq=False)
class EarlyStopping:
    """Decides which epochs' weights are the best so far.

    The lowest loss on twenty labels is mostly luck, and often comes long before the model has learnt.
    So an epoch that fits the training data better than any before it counts as progress, unless the
    validation labels are evidence against it: their loss is above its lowest by more than two standard
    errors. The margin shrinks as the validation set grows, which leaves the usual rule.
    """

    patience: int
    waited: int = 0
    lowest_train: float = math.inf
    lowest_valid: float = math.inf
    losses_at_lowest: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def exhausted(self) -> bool:
        return self.waited >= self.patience > 0

    def accepts(self, train_loss: float, valid_losses: np.ndarray) -> bool:
        """Judge the next epoch. `valid_losses` has a loss for each label."""
        valid_loss = float(valid_losses.mean())
        if valid_loss < self.lowest_valid:
            self.lowest_valid, self.losses_at_lowest = valid_loss, valid_losses
            accepted = True
        else:
            within_noise = valid_loss - self.lowest_valid <= self._margin(valid_losses)
            accepted = within_noise and train_loss < self.lowest_train
        self.lowest_train = min(self.lowest_train, train_loss)
        self.waited = 0 if accepted else self.waited + 1
        return accepted

    def _margin(self, losses: np.ndarray) -> float:
        if len(losses) < 2:
            return 0.0
        changes = losses - self.losses_at_lowest
        return STANDARD_ERRORS * float(changes.std(ddof=1)) / math.sqrt(len(changes))
