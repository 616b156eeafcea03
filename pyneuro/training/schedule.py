"""What the trainer chooses for a run from the size of its data, where the user has not.

An epoch of many batches teaches as much as many epochs of one. So the limits are set in steps.
"""

import math
from dataclasses import dataclass

from pyneuro.training.batches import FULL_BATCH_LIMIT, Batches
from pyneuro.training.embeddings import large_embeddings
from pyneuro.training.ranking_batches import RankingBatches
from pyneuro.training.settings import Settings

AnyBatches = Batches | RankingBatches

MOST_EPOCHS, _FEWEST_EPOCHS, _STEPS = 200, 10, 10_000
MOST_PATIENCE, _LEAST_PATIENCE, _PATIENCE_STEPS = 30, 2, 400
_AVERAGED_STEPS = 50
_EMBEDDING_PRECISION = 100  # of a normal prior on each number, whose share of the mean loss is 1 / labels


@dataclass(frozen=True, slots=True)
class Schedule:
    """A checkpoint keeps this. The defaults are those of a few labels, and of a stream."""

    batch_size: int | None = None  # None for a stream
    epochs: int = MOST_EPOCHS  # unless the settings have a number
    patience: int = MOST_PATIENCE
    average: int = 0  # the steps that the moving average of the weights spans; 0 for none
    embeddings: tuple[str, ...] = ()  # the families that have the L2 penalty below
    embedding_penalty: float = 0.0
    fused: bool = False  # Adam's fused kernel and settled plans, which are faster and round differently


def choose_schedule(settings: Settings, batches: AnyBatches | None) -> Schedule:
    """`batches` is None for a stream, whose length is not known."""
    if batches is None or batches.label_count <= FULL_BATCH_LIMIT:
        return plain_schedule(settings, None if batches is None else batches.size)
    steps = len(batches)
    patience = min(MOST_PATIENCE, max(_LEAST_PATIENCE, math.ceil(_PATIENCE_STEPS / steps)))
    return Schedule(
        batch_size=batches.size,
        epochs=min(MOST_EPOCHS, max(_FEWEST_EPOCHS, math.ceil(_STEPS / steps))),
        patience=_given(settings.patience, patience),
        average=_given(settings.average, _AVERAGED_STEPS if steps > 1 else 0),
        embeddings=large_embeddings(batches.graph) if settings.weight_decay is None else (),
        embedding_penalty=_EMBEDDING_PRECISION / batches.label_count,
        fused=True,
    )


def plain_schedule(settings: Settings, batch_size: int | None) -> Schedule:
    """One in which nothing follows from the number of labels."""
    patience, average = _given(settings.patience, MOST_PATIENCE), _given(settings.average, 0)
    return Schedule(batch_size, patience=patience, average=average)


def _given(option: int | None, default: int) -> int:
    return default if option is None else int(option)


def describe(schedule: Schedule, settings: Settings, batches: AnyBatches) -> str:
    size, epochs = min(batches.size, batches.label_count), settings.epochs or schedule.epochs
    parts = [
        f"batches of {size:,}",
        f"at most {epochs} epoch{'s' * (epochs > 1)}",
        f"patience {schedule.patience}",
    ]
    if schedule.average:
        parts.append(f"weights averaged over {schedule.average} steps")
    if schedule.embeddings:
        parts.append(f"an L2 penalty of {schedule.embedding_penalty:.2g} on {', '.join(schedule.embeddings)}")
    return f"Training on {batches.label_count:,} labels: {', '.join(parts)}."
