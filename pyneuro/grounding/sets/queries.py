"""List the queries, in the order that the other prover gives them, and prove them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.masks import masked_parts
from pyneuro.data.relation import COMMON, objects
from pyneuro.grounding.sets.frame import ORIGIN, SPARE, Frame, Goals
from pyneuro.grounding.sets.index import distinct
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.sets.values import NOT_STORED, atom_term
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import ABSENT, Queries
from pyneuro.ir.steps import Ask
from pyneuro.ir.terms import Compound, Term, Variable, variables_in

_REASONS = 20  # only the first few are worth the search
_ANSWER = Variable(SPARE)


@dataclass(frozen=True, slots=True, eq=False)
class _Block:
    """Some queries of one predicate."""

    key: str
    goal_numbers: Array
    worlds: Array  # positions among the worlds that are proved
    texts: Array
    atoms: Goals | None  # None for a goal with variables and no answer
    labels: Array | None = None
    stored_rows: Array | None = None


def prove_queries(prover: SetProver, goals: Sequence[str] | None, work: Work) -> Queries:
    worlds = Goals(len(work.worlds), np.array(work.worlds) if prover.data.examples else None, ())
    blocks = _labelled(prover, worlds) if goals is None else _asked(prover, goals, worlds)
    blocks = [block for block in blocks if len(block.texts)]

    def joined(arrays: Sequence[Array], dtype: type = np.int64) -> Array:
        return np.concatenate([np.zeros(0, dtype), *arrays])

    own_worlds = joined([block.worlds for block in blocks])
    order = np.lexsort((own_worlds, joined([block.goal_numbers for block in blocks])))
    order = order[np.arange(len(order)) * work.query_part[1] // max(len(order), 1) == work.query_part[0]]
    is_chosen = np.zeros(len(own_worlds), bool)
    is_chosen[order] = True
    sizes = [len(block.texts) for block in blocks]
    chosen = [mask.nonzero()[0] for mask in np.split(is_chosen, np.cumsum(sizes)[:-1])] if blocks else []

    atoms = [np.full(size, ABSENT) for size in sizes]
    for key in dict.fromkeys(block.key for block in blocks):
        same = [
            (b.atoms, rows, own)
            for b, rows, own in zip(blocks, chosen, atoms, strict=True)
            if b.key == key and b.atoms
        ]
        if same:
            proved = prover.cells(key, Goals.joined([each.take(rows) for each, rows, _ in same]))
            for (_, rows, own), piece in zip(
                same, np.split(proved, np.cumsum([len(r) for _, r, _ in same])), strict=False
            ):
                own[rows] = piece

    block_of = np.repeat(np.arange(len(blocks)), sizes)[order]
    first_places = np.unique(block_of, return_index=True)[1]
    keys = tuple(dict.fromkeys(blocks[k].key for k in block_of[np.sort(first_places)].tolist()))
    predicates = np.array([keys.index(b.key) if b.key in keys else -1 for b in blocks], np.int64)[block_of]
    parts, reasons, labels = (
        [np.full(size, None, object) for size in sizes],
        [np.full(size, "", object) for size in sizes],
        {},
    )
    for k, block in enumerate(blocks if goals is None else ()):
        if len(rows := chosen[k]):
            assert block.labels is not None
            labels[block.key] = block.labels[rows]
            parts[k][rows] = _parts(prover, block, rows)
            unproved = rows[atoms[k][rows] == ABSENT][:_REASONS]
            if prover.program.outputs[block.key].unproved is None and len(unproved):
                reasons[k][unproved] = prover.calls.reasons(*_as_terms(block, unproved))
    names = objects([*prover.data.examples, None])[
        np.array(work.worlds if prover.data.examples else [COMMON])
    ]
    return Queries(
        texts=joined([block.texts for block in blocks], object)[order],
        examples=names[own_worlds[order]],
        keys=keys,
        predicates=predicates,
        atoms=joined(atoms)[order],
        parts=joined(parts, object)[order],
        reasons=joined(reasons, object)[order],
        labels={key: labels[key] for key in keys if key in labels},
    )


def _as_terms(block: _Block, rows: Array) -> tuple[Term, Frame]:
    assert block.atoms is not None
    atoms = block.atoms.take(rows)
    return atom_term(block.key), Frame(len(rows), atoms.frame().columns | dict(enumerate(atoms.arguments)))


def _standard_order(prover: SetProver, worlds: Array, arguments: Sequence[Array]) -> Array:
    """Of distinct atoms, world by world."""
    return distinct([worlds, *map(prover.calls.ranks, arguments)], len(worlds))[0]


def _labelled(prover: SetProver, worlds: Goals) -> list[_Block]:
    blocks = []
    for key in prover.program.outputs:
        arity = int(key.rpartition("/")[2])
        found = prover.valued(key, (False,) * arity, worlds)
        order = _standard_order(
            prover, found.atoms.columns[ORIGIN], [found.atoms.columns[k] for k in range(arity)]
        )
        frame = found.atoms.take(order)
        own = frame.columns[ORIGIN]
        atoms = replace(worlds.take(own), arguments=tuple(frame.columns[k] for k in range(arity)))
        texts = objects(prover.calls.texts(atom_term(key), frame))
        blocks.append(
            _Block(key, np.zeros_like(own), own, texts, atoms, found.values[order], found.stored_rows[order])
        )
    return blocks


def _asked(prover: SetProver, texts: Sequence[str], worlds: Goals) -> list[_Block]:
    blocks = []
    ground: dict[str, list[tuple[int, str, Sequence[Term]]]] = {}
    for number, (key, text, goal) in enumerate(prover.calls.read_goals(texts)):
        arguments = goal.arguments if isinstance(goal, Compound) else ()
        if next(variables_in(goal), None):
            assert isinstance(goal, Compound)
            blocks += _answers(prover, number, key, text, goal, worlds)
        else:
            ground.setdefault(key, []).append((number, text, arguments))
    for key, own in ground.items():
        numbers, own_texts, rows = zip(*own, strict=True)
        in_world, goal_of = np.divmod(np.arange(len(worlds) * len(own)), len(own))
        columns = tuple(prover.unifier.ground_codes(column)[goal_of] for column in zip(*rows, strict=True))
        atoms = replace(worlds.take(in_world), arguments=columns)
        blocks.append(_Block(key, np.array(numbers)[goal_of], in_world, objects(own_texts)[goal_of], atoms))
    return blocks


def _answers(
    prover: SetProver, number: int, key: str, text: str, goal: Compound, worlds: Goals
) -> list[_Block]:
    """The answers of a goal with variables; and the goal itself in each world where it has none."""
    names = [ORIGIN, *dict.fromkeys(variable.number for variable in variables_in(goal))]
    found = Frame.joined(prover.runner.run(worlds.frame(), [Ask(key, goal.arguments, None)], names), names)
    arguments = prover.unifier.goals(goal.arguments, found).arguments
    order = _standard_order(prover, found.columns[ORIGIN], arguments)
    own = found.columns[ORIGIN][order]
    atoms = replace(worlds.take(own), arguments=tuple(column[order] for column in arguments))
    general = Compound(goal.name, tuple(map(Variable, range(len(arguments)))))
    texts = objects(prover.calls.texts(general, Frame(len(own), dict(enumerate(atoms.arguments)))))
    without = np.setdiff1d(np.arange(len(worlds)), own)
    return [
        _Block(key, np.full(len(own), number), own, texts, atoms),
        _Block(key, np.full(len(without), number), without, np.full(len(without), text, object), None),
    ]


def _parts(prover: SetProver, block: _Block, rows: Array) -> Array:
    if not (splits := prover.terms.splits):
        assert block.stored_rows is not None
        relations = {key: facts.parts for key, facts in prover.data.facts.items()}
        if not any(part.splits is not None for own in relations.values() for part in own):
            return np.full(len(rows), None, object)
        sources = [[] if row == NOT_STORED else [row] for row in block.stored_rows[rows].tolist()]
        return objects(
            masked_parts(
                prover.program, relations, [block.key] * len(rows), block.texts[rows].tolist(), sources
            )
        )
    atom, frame = _as_terms(block, rows)
    matches, [codes] = prover.calls.answers(Compound(splits, (atom, _ANSWER)), [_ANSWER], frame)
    own, places = np.unique(codes, return_inverse=True)
    cells = prover.unifier.constants.cells(own)
    if (matches.sizes != 1).any() or not all(
        type(c) is int or c in ("train", "valid", "test") for c in cells
    ):
        raise Unsuitable(f"an atom of {block.key} has no one part")
    return objects(cells)[places[matches.starts]]
