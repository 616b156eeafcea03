"""Small learning problems in Popper's form, each with a Python function that says what is true."""

import random

LISTS = """
head([H|_], H).  tail([_|T], T).  empty([]).  zero(0).  one(1).
increment(A, B) :- succ(A, B).
decrement(A, B) :- succ(B, A).
geq(A, B) :- A >= B.
even(A) :- 0 is A mod 2.
odd(A) :- 1 is A mod 2.
sum(A, B, C) :- C is A + B.
snoc(A, B, C) :- append(A, [B], C).
"""
MODES = {
    "head": "+list -item",
    "tail": "+list -list",
    "empty": "-list",
    "zero": "-item",
    "one": "-item",
    "increment": "+item -item",
    "decrement": "+item -item",
    "geq": "+item +item",
    "even": "+item",
    "odd": "+item",
}
# For each: the head's mode, more modes, and the result for a list; or for a test, how to make a true case.
FUNCTIONS = {
    "length": ("+list -item", {}, len),
    "last": ("+list -item", {}, lambda items: items[-1]),
    "sum": ("+list -item", {"sum": "+item +item -item"}, sum),
    "reverse": ("+list -list", {"snoc": "+list +item -list"}, lambda items: items[::-1]),
}
TESTS = {"sorted": sorted, "evens": lambda items: [2 * each for each in items]}


def bias(head, modes, more=""):
    lines = [more]
    for kind, name, mode in [("head", "f", head), *(("body", *each) for each in modes.items())]:
        places = mode.split()
        lines.append(f"{kind}_pred({name},{len(places)}).")
        lines.append(f"type({name},({','.join(each[1:] for each in places)},)).")
        lines.append(
            f"direction({name},({','.join('in' if each[0] == '+' else 'out' for each in places)},))."
        )
    return "\n".join(lines)


def write(folder, background, examples, bias_text=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bk.pl").write_text(background)
    (folder / "exs.pl").write_text(
        "".join(f"{'pos' if label else 'neg'}({atom}).\n" for atom, label in examples)
    )
    if bias_text is not None:
        (folder / "bias.pl").write_text(bias_text)
    return folder


def list_problem(folder, name, seed, count=12, longest=8):
    draw, examples = random.Random(seed), {}

    def items():
        return [draw.randint(1, 30) for _ in range(draw.randint(2, longest))]

    for _ in range(count):
        own, other = items(), items()
        if name in FUNCTIONS:
            function = FUNCTIONS[name][2]
            for result in (function(own), function(other), function([*own[1:], own[0]]), function(own[:-1])):
                examples[f"f({own},{result})"] = result == function(own)
        else:
            true = TESTS[name](own)
            examples[f"f({true})"] = True
            place = draw.randrange(1, len(true))
            examples[f"f({[*true[:place], true[place - 1] - 1, *true[place:]]})"] = False
    head, more = FUNCTIONS[name][:2] if name in FUNCTIONS else ("+list", {})
    return write(folder, LISTS, examples.items(), bias(head, MODES | more, "enable_recursion."))


def ancestors(folder, seed, people=40):
    draw, parents, above = random.Random(seed), [], {}
    for child in range(people):
        above[child] = set()
        for name, sex in (("mother", 0), ("father", 1)):
            older = [each for each in range(max(0, child - 12), child - 3) if each % 2 == sex]
            if older and draw.random() < 0.7:
                parent = draw.choice(older)
                parents.append(f"{name}(p{parent}, p{child}).\n")
                above[child] |= {parent, *above[parent]}
    pairs = draw.sample([(a, b) for a in range(people) for b in range(people)], 300)
    return write(folder, "".join(sorted(parents)), [(f"f(p{a},p{b})", a in above[b]) for a, b in pairs])


def shelves(folder, seed, concept, count=300, noise=0.0):
    """Each shelf has boxes. `concept` judges a list of (colour, weight, is_open)."""
    draw, facts, examples = random.Random(seed), [], []
    for shelf in range(count):
        boxes = [
            (draw.choice(["red", "green", "blue"]), round(draw.uniform(0, 10), 2), draw.random() < 0.5)
            for _ in range(draw.randint(1, 4))
        ]
        for k, (colour, weight, is_open) in enumerate(boxes):
            box = f"b{shelf}_{k}"
            facts += [f"on(s{shelf}, {box}).", f"colour({box}, {colour}).", f"weight({box}, {weight})."]
            facts += [f"open({box})."] * is_open
        examples.append((f"f(s{shelf})", bool(concept(boxes, draw)) != (draw.random() < noise)))
    return write(folder, "\n".join(sorted(facts)), examples)


CONCEPTS = {
    "threshold": lambda boxes, _: any(colour == "red" and weight > 6.3 for colour, weight, _ in boxes),
    "negation": lambda boxes, _: not any(colour == "blue" and is_open for colour, _, is_open in boxes),
    "comparison": lambda boxes, _: any(
        a[0] == "red" and b[0] == "green" and a[1] < b[1] for a in boxes for b in boxes
    ),
    "long": lambda boxes, _: (
        all(
            any(box[0] == colour and (colour == "blue" or box[2]) for box in boxes)
            for colour in ("red", "green")
        )
        and any(box[0] == "blue" for box in boxes)
    ),
    "graded": lambda boxes, draw: (
        sum(box[1] for box in boxes) / len(boxes) + 1.5 * len(boxes) + draw.gauss(0, 0.7) > 8.7
    ),
}
