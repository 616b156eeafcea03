"""A model whose names are markup in HTML or DOT, and proofs of any form."""

from pyneuro import Data, Explanation, Model
from pyneuro.explain.results import Influence, Step
from pyneuro.language.source import Source

# Each is written here as Prolog prints it.
MARKUP = [
    "'<script>window.ran=1</script>'",
    "'\"><img src=x onerror=window.ran=1>'",
    "'</details></style><b>&amp;&#65;'",
    "'a:b|{c}->[d];e'",
    r"'\\N\\G\\l\\'",
    "'$é$ {{ 7*7 }}'",
]
FILE = '<i>"&lt;.pl'


def marked_up(name):
    """A model and data in which the file, the predicates, a weight, a class and a world all have markup."""
    rules = f"""
        :- input({name}/2, []).
        :- output({name}/1, classes([{name}, other])).
        :- weight({name}(_, _, _), [2]).
        {name}(X) <= {name}(X, 1, 1) * {name}(X, Y), Y \\== {name}.
    """
    facts = f":- example({name}). 2 :: {name}({name}, b). {name} :: {name}({name})."
    return Model(Source(FILE, rules)), Data.from_text(facts, FILE)


def explanation_of(proof, facts=0):
    ranked = tuple(Influence(f"f({k})", 1 / (k + 1), f"data.pl:{k + 1}") for k in range(facts))
    return Explanation(proof.text, None, 0.5, "logit", proof.share, proof, ranked)


def bushy(name="h", share=1.0, levels=5):
    """Each step has three below it, of which the last is negative."""
    parts = enumerate([0.9, 0.4, -0.3] if levels else [])
    below = tuple(bushy(f"{name}{k}", share * part, levels - 1) for k, part in parts)
    return Step("atom", name, share, 0.5, "rules.pl:3", "h(X)<=w*h(Y), e(X, Y)", (f"e({name})",), below)


def chain(length):
    step = Step("fact", "bottom", 1.0, 1.0)
    for number in range(length):
        step = Step("atom", f"h({number})", 1.0, 1.0, steps=(step,))
    return step
