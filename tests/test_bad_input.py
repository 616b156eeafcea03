"""Input that is odd, huge or hostile to the process is refused with its place, and the process lives on."""

import gc
import math
import sqlite3
import sys
from contextlib import closing

import pytest
import torch

import pyneuro
from pyneuro import Data, DataError, GroundingError, LimitError, Model, ModelError, WeightsError
from pyneuro.model.storage.weight_file import WEIGHTS

DEEP = 100_000
NESTED = {
    "brackets": "f(" * DEEP + "a" + ")" * DEEP,
    "lists": "[" * DEEP + "1" + "]" * DEEP,
    "operators": "+".join("1" * DEEP),
}
WRAP = "wrap(0, T, T) :- !.  wrap(N, T, W) :- M is N - 1, wrap(M, [T], W).  "
HUGE = "9" * 5000


def refusal(rules, data=None, goal="h"):
    with pytest.raises(pyneuro.PyneuroError) as caught:
        Model.from_text(rules).ground(None if data is None else Data.from_text(data), goal)
    assert len(str(caught.value)) < 600
    return caught.value


@pytest.mark.parametrize("kind", NESTED)
def test_a_deep_term_is_refused_wherever_it_stands(kind):
    term, rules = NESTED[kind], ":- input(p/1, []).  :- output(h/0, regression).  h <= p(_)."
    for place, error in [
        ("<data>:1", refusal(rules, f"1 :: p({term}).")),
        ("<data>:1", refusal(rules, f"{term} :: p(a).")),
        ("<data>:1", refusal(rules, f"{term} :: h.")),
        ("<model>:2", refusal(f"{rules}\nq({term}).")),
        ("", refusal(rules, goal=f"p({term})")),
    ]:
        assert str(error).startswith(place) and "nested more than 20000 deep" in str(error)


@pytest.mark.parametrize(
    ("rules", "goal", "cause"),
    [
        (f":- input(k/0, []).  V :: k :- wrap({DEEP}, 1, V).  h <= k.", "h", "nested more than"),
        (":- input(k/0, []).  V :: k :- wrap(5000, 1, V).  h <= k.", "h", "not a number"),
        (f":- output(h/1, binary).  1 :: h(T) :- wrap({DEEP}, 1, T).  h(_) <= 1.", None, "nested more than"),
        (f"term_expansion(x, p(T)) :- wrap({DEEP}, 1, T).  x.", "h", "nested more than"),
        (f"h <= wrap({DEEP}, 1, T), throw(T).", "h", "uncaught exception"),
        ("c(X) :- X = f(X), !.  h <= c(_).", "h", "cyclic"),
        (":- input(k/1).  k(X) :- X = f(X).  h <= k(_).", "h", "cyclic"),
        (":- weight(w(_), []).  h <= X = [a|X], w(X).", "h", "cyclic"),
        ("g(_) <= 1.  h <= X = f(X), g(X).", "h", "cyclic"),
        (":- output(h/1, binary).  1 :: h(X) :- X = f(X).  h(_) <= 1.", None, "cyclic"),
    ],
)
def test_so_is_a_deep_or_cyclic_term_that_the_model_makes(rules, goal, cause):
    message = str(refusal(WRAP + rules, goal=goal))
    assert message.startswith("<model>:1: ") and cause in message


def test_a_list_with_thousands_of_axes_is_no_value():
    rules, written = ":- input(p/1, []).  h <= p(_).", "[" * 5000 + "1" + "]" * 5000
    assert "is not a number" in str(refusal(rules, f"{written} :: p(a)."))
    endless = []
    endless.append(endless)
    with pytest.raises(DataError, match="row 0: .* is not a number"):
        Model.from_text(rules).ground(Data.from_columns("p", ["a"], values=[endless]), "h")


@pytest.mark.parametrize("number", ["1.5NaN", "1.0Inf", HUGE, f"{HUGE}r7"], ids=lambda text: text[-6:])
def test_a_number_that_is_not_finite_is_refused_wherever_it_stands(number):
    for rules in [
        f"h <= {number}.",
        f":- weight(w, [], [init({number})]).  h <= w.",
        f":- weight(w, [{number}]).  h <= w.",
        f":- output(h/0, regression, [unproved({number})]).  h <= 1.",
        f":- fixpoint(h/0, [tolerance({number})]).  h <= 0.5 * h.",
        f":- input(k/0, []).  {number} :: k.  h <= k.",
        f":- input(k/0, []).  V :: k :- V = {number}.  h <= k.",
        f"h <= X = {number}, X.",
    ]:
        error = refusal(rules)
        assert type(error) in (ModelError, DataError, GroundingError), rules[:60]
        assert str(error).startswith("<model>:1: ") and number[:6].lower()[-3:] in str(error).lower()


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_nor_can_it_come_from_a_list_or_tensor(value):
    model = Model.from_text(":- input(p/1, [2]).  h <= p(_).")
    for values in ([[1, 2], [3, value]], torch.tensor([[1, 2], [3, value]])):
        with pytest.raises(DataError, match=r"row 1: .* p\(b\) is not finite"):
            model.ground(Data.from_columns("p", ["a", "b"], values=values), "h")


def test_large_integers_work_in_directives_rules_and_data(ask):
    rules = ":- X is 7 ** 9000, assertz(big(X)).  :- input(n/1).  h <= R, big(X), n(Y), R is X * Y mod 1000."
    assert ask(rules, "h", data=f"n({HUGE}).") == {"h": pow(7, 9000, 1000) * 999 % 1000}


@pytest.mark.parametrize(
    "rules",
    [":- halt.", ":- G = halt(3), call(G).", ":- initialization(halt).", ":- thread_exit(1).", "h <= abort."],
)
def test_a_model_cannot_end_the_process(rules):
    assert str(refusal("\n" + rules)).startswith("<model>:2: a model cannot call")


@pytest.mark.parametrize(
    "rules",
    [
        ":- repeat, fail.",
        "spin :- spin.  :- initialization(spin).",
        ":- if((between(1, inf, _), fail)).  :- endif.",
        "term_expansion(x, _) :- repeat, fail.  x.",
    ],
)
def test_an_endless_directive_is_stopped(rules):
    with pytest.raises(LimitError, match=r"<model>:2: .*limit\(directive"):
        Model.from_text(":- limit(directive, 100000).\n" + rules)


def test_each_directive_has_the_whole_limit(ask):
    directives = ":- forall(between(1, 100000, N), succ(N, _)).\n" * 20
    assert ask(f":- limit(directive, 1000000).\n{directives}h <= 1.", "h") == {"h": 1}


@pytest.mark.parametrize(
    "clause",
    [
        "f() :- true.",
        "f() <= 1.",
        "h <= f().",
        ":- '\\x0\\'.",
        ":- table _/1.",
        ":- f().",
        ":- weight(w, [], [init(f())]).",
        ":- weight(f(), []).",
        "h <= leaky_relu(1, 1.0e300).",
        "p :- f().",
    ],
)
def test_a_term_that_no_check_foresaw_has_its_place(clause):
    with pytest.raises(ModelError, match="<model>:2: "):
        Model.from_text(f":- splits(part/2).\n{clause}")


@pytest.mark.parametrize("fact", ["_{a: 1}.", "[](a).", ":- f()."])
def test_also_in_data(fact):
    with pytest.raises(DataError, match="<data>:2: "):
        Data.from_text(f"p(a).\n{fact}")


def test_a_rule_has_up_to_a_thousand_conditions(ask):
    assert ask("p.  h <= " + ", ".join("p" * 200) + ".", "h") == {"h": 1}
    assert "more than 1000 atoms and conditions" in str(refusal("p.  h <= " + ", ".join("p" * 1001) + "."))


@pytest.mark.parametrize(
    "value",
    [
        "g(Y) <= Y.",
        "g(Y) <= 1, Y > 0.",
        "g(Y) <= f(Y).  f(Y) <= Y.",
        "g(0) <= 0.  g(Y) <= g(Z) + 1, succ(Z, Y).",
    ],
)
def test_a_goal_that_binds_too_late_is_told_where_to_stand(ask, value):
    rules = f":- limit(inferences, 100000).  next(X, Y) :- Y is X + 1, !.  {value}\n"
    assert str(refusal(rules + "h(X) <= g(Next), next(X, Next).", goal="h(0)")).endswith(
        "\n<model>:2: next(X, Next) is not provably pure, so it runs after everything to its left."
        " If it is to bind Next, write it before g(Next)"
    )
    assert ask(rules + "h(X) <= next(X, Next), g(Next).", "h(0)") == {"h(0)": 1}


def test_a_goal_that_is_not_to_blame_is_not_named():
    assert "pure" not in str(refusal("once_true :- true, !.  g(Y) <= Y.  h <= g(_), once_true."))


@pytest.mark.parametrize(("mark", "end"), [("\ufeff", "\r\n"), ("", "\r")])
def test_an_included_file_is_read_as_a_model_file_is(ask, tmp_path, mark, end):
    part = tmp_path / "part.pl"
    (tmp_path / "model.pl").write_text(":- include(part).  h(X) <= town(X).")
    part.write_bytes(f"{mark}% Towns{end}town(zürich).{end}town(oslo).".encode())
    assert ask(Model(tmp_path / "model.pl"), "h(_)") == {"h(oslo)": 1, "h(zürich)": 1}
    part.write_bytes("town(oslo).\ntown(zürich).".encode("latin-1"))
    with pytest.raises(ModelError, match=r"part\.pl:2: this is not UTF-8"):
        Model(tmp_path / "model.pl")


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (torch.tensor([1, 2]), "holds torch.int64"),
        (torch.tensor([1j, 2]), "holds torch.complex64"),
        (torch.tensor([1e300, 2], dtype=torch.float64), "too large for torch.float32"),
        (torch.tensor([math.nan, 2]).to(torch.float8_e4m3fn), "not finite"),
    ],
)
def test_a_weight_file_holds_numbers_that_the_model_can_hold(tmp_path, tensor, cause):
    model, path = Model.from_text(":- weight(w, [2], [init(3)]).  h <= w."), tmp_path / "w.safetensors"
    WEIGHTS.write(path, {"weights.w": tensor})
    with pytest.raises(WeightsError, match=rf"w\.safetensors: its weight w .*{cause}"):
        model.load(path)
    assert model.weights["w"].tolist() == [3, 3]


def test_a_date_out_of_range_is_refused_with_its_row():
    model = Model.from_text(":- input(d/1).  :- source(d/1, t, [day:text]).  h <= d(_).")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE t(day DATE); INSERT INTO t VALUES ('2020-01-01'), (9e999)")
        with pytest.raises(DataError, match="row 2: column day: 'inf' is out of range for a date"):
            model.ground(Data.load(connection), "h")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode names")
def test_a_path_may_hold_any_bytes_but_a_text_may_not(write):
    model = Model(write("caf\udce9.pl", ":- input(p/1).  h(X) <= p(X)."))
    assert model.ground(Data.load(write("th\udce9.pl", "p(a).")), "h(_)").queries == ["h(a)"]
    with pytest.raises(DataError, match="<data>:2: .*not Unicode"):
        Data.from_text("p(a).\np('\udce9').")


def test_a_database_whose_schema_is_not_text_is_refused(tmp_path):
    path = tmp_path / "shop.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE sale(id)")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE T\xe9BLE"))
    with pytest.raises(DataError, match=r"shop\.sqlite: it is damaged"):
        Model.from_text(":- input(sale/1).  h <= sale(_).").ground(Data.load(path), "h")


def test_a_clause_for_another_module_goes_with_its_model(ask):
    """Left behind, it would call into a module that is destroyed."""
    assert ask("own(1).  elsewhere:found(X) :- own(X).  h(X) <= elsewhere:found(X).", "h(_)") == {"h(1)": 1}
    gc.collect()
    assert ask("h <= \\+ elsewhere:found(_).", "h") == {"h": 1}


def test_a_cell_that_is_not_unicode():
    with pytest.raises(pyneuro.DataError, match="column 1 of p .* lone surrogate"):
        pyneuro.Data.from_columns("p", ["a\ud800"])


def test_a_family_that_is_too_large_for_memory(build):
    model = build(":- weight(w(_), [4000,4000]).\nh <= sum(w(I)), between(1, 20000, I).")
    with pytest.raises(pyneuro.ModelError, match=r":2: the shape \[20000,4000,4000\] needs 2560.0 GB"):
        model.ground(queries="h")
