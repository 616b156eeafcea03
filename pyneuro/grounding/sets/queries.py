"""List the queries, in the order that the other prover gives them, and prove them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array, stable_order
from pyneuro.data.binding.masks import masked_parts
from pyneuro.data.relation import objects
from pyneuro.grounding.sets.frame import ORIGIN, SPARE, Frame, Goals
from pyneuro.grounding.sets.index import distinct
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.sets.values import NOT_STORED, atom_term
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import ABSENT, Queries
from pyneuro.ir.steps import Ask, Call, Stuck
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
    stored_rows: Array | None = None  # of the labels

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> "_Block":
        if len(rows) == len(self):
            return self
        arrays = {
            name: getattr(self, name) for name in ("goal_numbers", "worlds", "texts", "labels", "stored_rows")
        }
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, atoms=self.atoms and self.atoms.take(rows), **taken)


def prove_queries(
    prover: SetProver, goals: Sequence[str] | None, work: Work, kept: Callable[[Goals], Array] | None = None
) -> Queries:
    """`kept` picks, in order, those of a predicate's atoms that are to be proved. The others are dropped."""
    examples, own_worlds = prover.data.examples, np.arange(work.worlds.start, work.worlds.stop)
    worlds = Goals(len(own_worlds), own_worlds if examples else None, ())
    listed = _labelled(prover, worlds) if goals is None else _asked(prover, goals, worlds)
    listed = [block.take(kept(block.atoms)) if kept and block.atoms else block for block in listed]
    blocks = [block for block in _own_part(listed, *work.query_part) if len(block)]
    order, atoms = _order(blocks), _proved(prover, blocks)

    block_of = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[order]
    keys = tuple(dict.fromkeys(blocks[k].key for k in dict.fromkeys(block_of.tolist())))
    names = objects([examples[world] if examples else None for world in work.worlds])
    return Queries(
        texts=_joined([block.texts for block in blocks], object)[order],
        examples=names[_joined([block.worlds for block in blocks])[order]],
        keys=keys,
        predicates=np.array([keys.index(block.key) for block in blocks], np.int64)[block_of],
        atoms=_joined(atoms)[order],
        parts=_joined([_parts(prover, block) for block in blocks], object)[order],
        reasons=_joined([_reasons(prover, *pair) for pair in zip(blocks, atoms, strict=True)], object)[order],
        labels={key: b.labels for key in keys for b in blocks if b.key == key and b.labels is not None},
    )


def _joined(arrays: Sequence[Array], dtype: type = np.int64) -> Array:
    return np.concatenate([np.zeros(0, dtype), *arrays])


def _split(array: Array, blocks: Sequence[_Block]) -> list[Array]:
    return np.split(array, np.cumsum(list(map(len, blocks))))[:-1]


def _order(blocks: Sequence[_Block]) -> Array:
    """Goal by goal, and within one, world by world."""
    worlds, numbers = _joined([b.worlds for b in blocks]), _joined([b.goal_numbers for b in blocks])
    return stable_order(numbers * (worlds.max(initial=0) + 1) + worlds)


def _own_part(blocks: list[_Block], part: int, parts: int) -> list[_Block]:
    if parts == 1 or not blocks:
        return blocks
    places = np.argsort(_order(blocks))
    masks = _split(places * parts // max(len(places), 1) == part, blocks)
    return [block.take(mask.nonzero()[0]) for block, mask in zip(blocks, masks, strict=True)]


def _proved(prover: SetProver, blocks: Sequence[_Block]) -> list[Array]:
    """Each block's atoms in the forest. Those of one predicate are proved together."""
    atoms = {block: np.full(len(block), ABSENT) for block in blocks}
    for key in dict.fromkeys(block.key for block in blocks):
        if asked := {block: block.atoms for block in blocks if block.key == key and block.atoms}:
            proved = prover.cells(key, Goals.joined(list(asked.values())))
            atoms |= zip(asked, _split(proved, list(asked)), strict=True)
    return list(atoms.values())


def _reasons(prover: SetProver, block: _Block, atoms: Array) -> Array:
    reasons, unproved = np.full(len(block), "", object), (atoms == ABSENT).nonzero()[0][:_REASONS]
    if block.labels is not None and len(unproved) and prover.program.outputs[block.key].unproved is None:
        assert block.atoms is not None
        reasons[unproved] = prover.calls.reasons(*as_terms(block.key, block.atoms.take(unproved)))
    return reasons


def as_terms(key: str, atoms: Goals) -> tuple[Term, Frame]:
    return atom_term(key), Frame(len(atoms), atoms.frame().columns | dict(enumerate(atoms.arguments)))


def standard_order(prover: SetProver, worlds: Array, arguments: Sequence[Array]) -> Array:
    """Of distinct atoms, world by world."""
    return distinct([worlds, *map(prover.calls.ranks, arguments)], len(worlds))[0]


def _labelled(prover: SetProver, worlds: Goals) -> list[_Block]:
    blocks = []
    for key in prover.program.outputs:
        arity = int(key.rpartition("/")[2])
        found = prover.valued(key, (False,) * arity, worlds)
        order = standard_order(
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
    order = standard_order(prover, found.columns[ORIGIN], arguments)
    own = found.columns[ORIGIN][order]
    atoms = replace(worlds.take(own), arguments=tuple(column[order] for column in arguments))
    general = Compound(goal.name, tuple(map(Variable, range(len(arguments)))))
    texts = objects(prover.calls.texts(general, Frame(len(own), dict(enumerate(atoms.arguments)))))
    without = np.setdiff1d(np.arange(len(worlds)), own)
    return [
        _Block(key, np.full(len(own), number), own, texts, atoms),
        _Block(key, np.full(len(without), number), without, np.full(len(without), text, object), None),
    ]


def _parts(prover: SetProver, block: _Block) -> Array:
    """What `splits`, or else a graph's masks, say of each labelled atom."""
    relations, splits = {key: facts.parts for key, facts in prover.data.facts.items()}, prover.terms.splits
    has_masks = any(part.splits is not None for own in relations.values() for part in own)
    if block.stored_rows is None or not (splits or has_masks):
        return np.full(len(block), None, object)
    if not splits:
        sources = [[] if row == NOT_STORED else [row] for row in block.stored_rows.tolist()]
        keys, texts = [block.key] * len(block), block.texts.tolist()
        return objects(masked_parts(prover.program, relations, keys, texts, sources))
    assert block.atoms is not None
    return declared_parts(prover, block.key, block.atoms)


def declared_parts(prover: SetProver, output: str, atoms: Goals) -> Array:
    codes = _parts_by_steps(prover, output, atoms)
    own, places = np.unique(
        _parts_by_calls(prover, output, atoms) if codes is None else codes, return_inverse=True
    )
    cells = prover.unifier.constants.cells(own)
    if not all(type(cell) is int or cell in ("train", "valid", "test") for cell in cells):
        raise Unsuitable(f"an atom of {output} has no one part")
    return objects(cells)[places]


def _parts_by_calls(prover: SetProver, output: str, atoms: Goals) -> Array:
    atom, frame = as_terms(output, atoms)
    matches, [codes] = prover.calls.answers(Compound(prover.terms.splits, (atom, _ANSWER)), [_ANSWER], frame)
    if (matches.sizes != 1).any():
        raise Unsuitable(f"an atom of {output} has no one part")
    return np.asarray(codes[matches.starts])


def _parts_by_steps(prover: SetProver, output: str, atoms: Goals) -> Array | None:
    """Without Prolog, if the clauses are pure, have heads such as part(y(A, B), Part), and give one part."""
    key, arity = f"{prover.terms.splits}/2", len(atoms.arguments)
    if key in prover.program.inputs or prover.terms.is_random or prover.bodies.facts(key):
        return None
    opened = []
    for body in prover.bodies.clauses(key, (True, False)):
        atom, part = body.head
        is_pure = not any(
            isinstance(s, Stuck) or (isinstance(s, Call) and s.kind == "opaque") for s in body.steps
        )
        if not (isinstance(atom, Compound) and is_pure):
            return None
        if f"{atom.name}/{len(atom.arguments)}" == output:
            opened.append(replace(body, head=(*atom.arguments, part)))
    mode = (True,) * arity + (False,)
    frames = (frame for body in opened for frame, _ in prover.runner.answers(body, mode, atoms))
    found = Frame.joined(frames, [ORIGIN, arity]).distinct()[0]
    return found.columns[arity] if np.array_equal(found.columns[ORIGIN], np.arange(len(atoms))) else None
