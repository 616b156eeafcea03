"""On data with a planted cause, a trained model's explanation finds it."""

import random
import statistics

import pytest

from benchmarks.explanations import CAUSES, moves, trained_on_planted


@pytest.mark.parametrize("cause", CAUSES)
def test_the_cause_ranks_first_and_removing_it_moves_the_score(cause):
    model, cases = trained_on_planted(cause, seed=0, held_out=6, epochs=60)
    assert [model.why(case.data(), case.goal).facts[0].fact for case in cases] == [c.cause for c in cases]
    rng = random.Random(0)
    top, drawn = map(statistics.mean, zip(*(moves(model, case, 2, rng) for case in cases), strict=True))
    assert top > 2 * drawn
