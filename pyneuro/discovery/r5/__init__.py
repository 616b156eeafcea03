"""R5 (Lu et al., 2022): a tree search reduces paths pair by pair, and a scored memory keeps the rules."""

from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.r5.memory import Memory
from pyneuro.discovery.r5.network import Network
from pyneuro.discovery.r5.training import SelfPlay
from pyneuro.discovery.result import Discovered
from pyneuro.discovery.stories import Limits
from pyneuro.discovery.tally import Numbering, Triple, accuracy, audit, read_for_training
from pyneuro.options import between, require, whole
from pyneuro.progress import progress_bar


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    epochs: int = 10,
    playouts: int = 50,
    invented: int = 50,
    network: bool = True,
    sample: int = 8,
    validation: float = 0.1,
    paths: int = 16,
    longest: int = 24,
    slack: int = 8,
    train_slack: int = 0,
) -> Discovered:
    """The memory of the epoch that does best on the validation stories.

    The ablations are `invented=0`, and `network=False`, which searches with even priors and no value.
    """
    require(whole(1), epochs=epochs, playouts=playouts, sample=sample)
    require(whole(0), invented=invented)
    require(between(0, 0.5), validation=validation)
    stories = read_for_training(data, Limits(paths, longest, slack), train_slack)
    numbering = Numbering(stories, known)
    train, valid = map(numbering.problems, stories.split(validation, seed))
    size = len(numbering.names)
    memory = Memory(size, invented, {(first, second): head for first, second, head in numbering.known})
    trainer = SelfPlay(memory, Network(size, seed) if network else None, playouts, sample, seed)
    best_score, best_rules = -1.0, list[Triple]()
    with progress_bar(progress, total=epochs * len(train), desc="r5", unit=" episodes") as bar:
        for epoch in range(epochs):
            for _ in trainer.epoch(train, first=epoch == 0):
                bar.update()
                if budget.is_over:
                    break
            records = audit([(*pair, head) for pair, head in memory.heads.items()], train, numbering.known)
            score = accuracy(records, valid or train, len(stories.relations))
            if score >= best_score:
                best_score, best_rules = score, list(records)
            bar.set_postfix_str(f"{len(records)} rules, accuracy {score:.3f}", refresh=False)
            if not budget.left:
                break
    return numbering.write("r5", audit(best_rules, numbering.problems(stories), numbering.known))
