"""Exported views give torch's scores: for the language's logic, and for the cells that tables really hold."""

# ruff: noqa: F811 (fixtures are imported)

import math
import random
from datetime import date, timedelta

import pytest
import torch
from sql_support import assert_same, database, postgres, sqlite, torch_scores  # noqa: F401

import pyneuro
from pyneuro import sql
from pyneuro.errors import ExportError, WeightsError
from pyneuro.scaffold import first_model

GRAPH = ":- input(edge/2). :- input(x/1, []). :- input(n/2).\n"


def graph(database):
    database.table("edge", "a TEXT, b TEXT", [("a", "b"), ("b", "c"), ("c", "a"), ("a", "c"), ("c", "d")])
    database.table("x", "a TEXT, v DOUBLE", [("a", 0.5), ("b", -2.0), ("c", 3.0), ("d", 0.0)])
    database.table("n", "a TEXT, i INTEGER", [("a", 7), ("b", -7), ("c", 2_000_000_000), ("d", 0)])


def test_arithmetic_is_prologs(build, database):
    graph(database)
    model = build(
        GRAPH
        + r"""
        whole(X) <= [A, B, C, D, E],
            n(X, I), A is I // 2, B is I mod -3, C is I rem 3, D is I div 2, E is I * 4.
        ratio(X) <= [A, B, C],
            n(X, I), I =\= 0, A is 5 / I, B is max(I, 1.5) ** 2 / 1.0e9, C is sign(I) * -abs(I).
        rounded(X) <= [A, B, C, D], n(X, I), F is I / 2.0,
            A is round(F), B is truncate(F), C is floor(F), D is ceiling(F).
        curved(X) <= Y, n(X, I), I > 0, Y is sqrt(I) + log(I) + exp(-I) + sin(I mod 10) + pi.
        unequal(X) <= n(X, I), F is float(I), F \= I, F =:= I, F @< I, I @< X, integer(I), \+ atom(F).
        never(X) <= n(X, I), F is I * 1.0, F == I.
        small(X) <= n(X, I), between(0, 7, I), member(X, [a, b, 1]).
        """
    )
    assert database.check(model) == 18


def test_ordinary_prolog(build, database):
    graph(database)
    colours = " ".join(f"colour({k}, c{k % 3})." for k in range(-10, 40))
    model = build(
        GRAPH
        + colours
        + r"""
        :- input(bonus/1, [2]). :- weight(shade(_), [2]).
        [1, 2] :: bonus(a).  [3, 4] :: bonus(z).
        [I, 0] :: bonus(X) :- n(X, I), I < 0.
        kind(X, Kind) :- n(X, I), ( I > 0 -> Kind = plus ; I < 0 -> Kind = minus ; Kind = 0 ).
        pair(X, p(X, Y)) :- edge(X, Y).
        hops(0, X, X).
        hops(K, X, Z) :- K > 0, edge(X, Y), J is K - 1, hops(J, Y, Z).
        coloured(X) <= shade(C), optional(bonus(X)), n(X, I), colour(I, C).
        kinds <= sum(x(X)), kind(X, K), K \== minus.
        second(X) <= sum(x(Y)), pair(X, p(_, Y)).
        far(X) <= sum(x(Y)), n(X, _), hops(3, X, Y).
        all(X) <= sum(bonus(X)), forall(edge(X, Y), edge(Y, _)).
        walks(0, X) <= edge(X, _).
        walks(K, X) <= sum(walks(J, Y)), edge(X, Y), between(1, 3, K), J is K - 1.
        layers(X) <= sum(shade(K) * walks(K, X)).
        """
    )
    assert database.check(model) == 28


def test_goals_that_need_what_a_later_goal_or_an_atom_binds(build, database):
    graph(database)
    model = build(
        GRAPH
        + r"""
        near(X, X).
        near(X, Y) :- edge(X, Y).
        sign(X, S) :- ( edge(X, _) -> S = 1 ; S = -1 ).
        count(0, _, 0).
        count(K, X, N) :- K > 0, n(X, I), J is K - 1, count(J, X, M), N is M + sign(I).
        hops(0, X, X).
        hops(K, X, Z) :- K > 0, J is K - 1, hops(J, X, Y), edge(Y, Z).
        chain([_]).
        chain([X, Y | Rest]) :- edge(X, Y), chain([Y | Rest]).
        far(X) <= sum(x(Y)), hops(2, X, Y).
        ends(X) <= sum(x(Z)), chain([X, _, Z]).
        around(X) <= sum(x(Y)), near(X, Y).
        signed(X) <= x(X) * S, sign(X, S).
        counted(X) <= x(X) * N, count(2, X, N).
        """
    )
    assert database.check(model) == 18


def test_an_atom_waits_for_the_one_that_binds_what_its_helper_needs(build, sqlite):
    graph(sqlite)
    rules = """
        older(X, T) :- n(X, I), I < T.
        before(X, T) <= older(X, T).
        through(X, T) <= before(X, T).
        moment(X, T) <= n(X, T).
        h(T) <= sum(through(_, T)), moment(_, T).
    """
    sqlite.deploy(build(GRAPH + rules), only=["h"])
    assert sqlite.view("h/1") == {(0,): [2], (7,): [3], (2_000_000_000,): [4]}


def test_a_tabled_closure(build, database):
    graph(database)
    model = build(
        GRAPH
        + """:- table path/2.
        path(X, Y) :- edge(X, Y) ; path(X, Z), edge(Z, Y).
        path(X, Y) :- edge(Y, X), path(Y, Y).
        reach(X) <= sum(x(Y)), path(X, Y)."""
    )
    if database.dialect == "mysql":
        with pytest.raises(ExportError, match="<model>:4: .* cuts a long recursion short"):
            database.check(model)
    else:
        assert database.check(model) == 4


def test_rows_become_the_facts_that_the_readers_make(build, database):
    moment = {"postgres": "TIMESTAMP", "duckdb": "TIMESTAMP"}.get(database.dialect, "DATETIME(6)")
    single = "FLOAT" if database.dialect == "mysql" else "REAL"
    database.table(
        "Sales",
        f"who TEXT, day DATE, moment {moment}, price DECIMAL(6,2), share {single}, paid BOOLEAN, code TEXT",
        [
            ("ann", "2020-01-02", "2020-01-02 00:00:00", 1.25, 0.1, True, "7"),
            ("ann", "2020-01-02", "2020-01-02 00:00:00", 1.25, 0.1, True, "7"),
            ("Ann", "1969-12-31", "2021-03-04 05:06:07.999625", 3.5, 0.5, False, "-8"),
            ("ann ", None, None, None, None, None, None),
            (None, "2020-01-03", "2020-01-02 00:00:01", 9.0, 0.25, True, "9"),
        ],
    )
    model = build(
        """
        :- input(sale/3).     :- source(sale/3, sales, [who, day:date, moment]).
        :- input(row/2).      :- source(row/2, sales, [rowid, who]).
        :- input(more/4).     :- source(more/4, sales, [who, share, paid, code:integer]).
        :- input(price/1, [2]). :- source(price/1, sales, [who], [value([price, share])]).
        :- standardize(price/1).
        :- input(spent/1, []).
        :- source(spent/1,
            sql("SELECT who, COUNT(*) AS c FROM SALES WHERE who = '%' OR price > 0 GROUP BY who, price;"),
            [who], [value(c)]).
        times(W) <= [Days, Rest], sale(W, D, M), Days is D // 86400, Rest is M - D.
        midnight(W, D) <= sale(W, D, D).
        rows(W) <= sum(1), row(_, W).
        others(W, Paid) <= Code, more(W, Share, Paid, Code), Share =< 0.5.
        tenth(W) <= more(W, Share, _, _), Share > 0.1.
        prices(W) <= optional(price(W)), row(_, W).
        bought(W) <= spent(W).
        """.replace("SALES", database.quoted("Sales").replace('"', '\\"'))
    )
    assert database.check(model) >= 14
    assert database.view("rows/1") == {("ann",): [2], ("Ann",): [1], ("ann ",): [1]}


def test_names_and_values_stay_text(build, database):
    texts = ["it's", 'a "b"', "back\\slash\\", "$pyneuro$ $1", "100%s", "`;\n\n--", "žluť 🙂", "{0}", "?"]
    table, column = "t'\"`$pyneuro$ %s\\", "c'\"` %"
    database.table(table, f"{database.quoted(column)} TEXT", [(text,) for text in texts])

    def atom(text):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    name = atom("o'h \"`$pyneuro$%\\")
    model = build(
        f":- input(t/1). :- source(t/1, {atom(table)}, [{atom(column)}]). :- weight(e(_), [2]).\n"
        + " ".join(f"listed({atom(text)})." for text in texts + list(map(str, range(40))))
        + f"\n{name}(X) <= e(X), t(X), listed(X), X \\== {atom(texts[2])}."
    )
    assert database.check(model) == len(texts) - 1


def test_new_rows_are_scored_and_unknown_members_are_zeros(build, database):
    graph(database)
    model = build(
        GRAPH + ":- weight(e(_), [2]). :- weight(m(_), [2,2]). h(X) <= m(Y) * e(X), e(Y), x(Y), edge(X, Y)."
    )
    assert database.check(model) == 3
    database.insert("edge", [("new", "a"), ("d", "newer")])
    database.insert("x", [("newer", 0.25)])
    found = database.view("h/1")
    assert_same(found, torch_scores(model, database.data, ["h/1"])["h/1"])
    assert len(found) == 5


def test_extreme_numbers_raise_no_error(build, database):
    database.table("x", "a INTEGER, v DOUBLE", list(enumerate([-900.0, -190.0, -1e-200, 0.0, 600.0])))
    model = build(
        """:- input(x/1, []).
        each(I) <= [sigmoid(x(I)), tanh(x(I)), softplus(x(I)), elu(x(I)), gelu(x(I)), x(I) * x(I)].
        tiny(I) <= sigmoid(x(I)) * sigmoid(x(I)) * sigmoid(x(I)) * exp(-abs(x(I))) * exp(-abs(x(I))).
        more(I) <= [sin(x(I)), cos(x(I)), square(x(I)), silu(x(I)), leaky_relu(x(I), 0.2)].
        scaled(I) <= flatten(scale_rows([x(I), 1], limit_norm([[1, 2], [3, 4]], 2))).
        shares(I) <= softmax([x(I), 0, -x(I)]), log_softmax([x(I), 0, 1]), normalize([x(I), 0, 0]).
        pooled <= [logsumexp(x(I)), sum(attend(x(I)) * x(I)), product(sigmoid(x(I))), std(x(I)),
            product(x(I) + 1)].
        """
    )
    assert database.check(model) == 26


def test_an_undefined_number_is_null_in_all_that_depends_on_it(build, database):
    graph(database)
    rules = """
        h(X) <= max(relu(log(x(Y))), 0), edge(X, Y).
        g(X) <= sum(x(Y) for edge(X, Y)), n(X, _).
    """
    database.deploy(build(GRAPH + rules))
    database.insert("x", [("d", 1.0)])  # a second value
    assert database.view("h/1") == {("a",): [None], ("b",): [pytest.approx(math.log(3))], ("c",): [None]}
    assert database.view("g/1") == {("a",): [1], ("b",): [3], ("c",): [None], ("d",): [0]}


def test_wide_layers_and_families_of_matrices(build, database):
    graph(database)
    width = 50  # a matrix has more numbers than a row has columns
    model = build(
        GRAPH
        + f""":- weight(e(_), [{width}]). :- weight(w(_), [{width},{width}]). :- output(h/1, binary).
        h(X) <= total(layer_norm(sum(w(Y) * e(X))) * e(X)), edge(X, Y), Y @< d, Y \\== b."""
    )
    assert database.check(model) == 3


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_the_script_grows_in_step_with_the_layers(build, sqlite, dialect):
    graph(sqlite)

    def size(layers):
        return len(sql.export(build(deep(layers)), sqlite.data, dialect, only=["top"]))

    assert size(40) - size(20) < 2.2 * (size(20) - size(10))


def deep(layers):
    return f"""{GRAPH} :- weight(w, []). :- activation(h/2, gelu).
        h(0, X) <= x(X).
        h(K, X) <= w * h(J, X), between(1, {layers}, K), J is K - 1.
        h(K, X) <= h(J, Y), edge(X, Y), between(1, {layers}, K), J is K - 1.
        top(X) <= h({layers}, X)."""


def test_many_layers(build, database):
    graph(database)
    if database.dialect in ("postgres", "duckdb"):
        assert database.check(build(deep(20)), ["top/1"], only=["top"]) == 4
    else:
        with pytest.raises(ExportError, match=r"<model>:\d: .* copies a subquery for each use"):
            database.deploy(build(deep(20)))


def test_an_output_whose_caller_binds_an_argument_scores_a_table_of_queries(build, database):
    graph(database)
    database.table("task", "a TEXT, t INTEGER, label INTEGER", [("a", 0, 1)])
    model = build(
        GRAPH
        + """:- input(task/3). :- output(p/2, binary, [unproved(0.25)]).
        before(X, T) <= sum(x(Y)), edge(X, Y), n(Y, I), I < T.
        p(X, T) <= before(X, T).
        L :: p(X, T) :- task(X, T, L)."""
    )
    database.deploy(model)
    database.insert("pyneuro_p_queries", [("a", 0), ("c", 5), ("c", 5), ("b", 0), (None, 1)])
    database.deploy(model)
    assert_same(database.view("p/2"), {("a", 0): [1 / (1 + math.exp(2))], ("c", 5): [0.5]})
    assert database.view("before/2") == {("a", 0): [-2], ("c", 5): [0]}
    if database.dialect == "postgres":
        assert_same(database.function("p/2", "c", 9), {("c", 9): [1 / (1 + math.exp(-0.5))]})
        assert database.function("p/2", "b", 0) == {("b", 0): [0.25]}


def test_postgres_computes_only_what_is_asked(build, postgres):
    graph(postgres)
    postgres.table("boom", "a TEXT, b TEXT", [("a", "1"), ("b", "2"), ("c", "3"), ("z", "4")])
    postgres.insert("edge", [("y", "z")])
    model = build(
        GRAPH
        + """:- input(boom/2). :- source(boom/2, boom, [a, b:integer]). :- output(p/1, regression).
        g(X) <= I, boom(X, J), I is J * 2305843009213693952 // 2305843009213693952.
        h(X) <= sum(g(Y)), edge(X, Y).
        p(X) <= h(X), mean(h(Y) for edge(X, Y))."""
    )
    postgres.deploy(model)
    assert postgres.function("p/1", "b") == {("b",): [4]}
    with pytest.raises(Exception, match="out of range"):  # z overflows, so this shows that b left it alone
        postgres.function("p/1", None)
    postgres.rows("DELETE FROM boom WHERE a = 'z'")
    assert postgres.function("p/1", None) == postgres.view("p/1") == {("a",): [7], ("b",): [4], ("c",): [6]}


def test_a_first_model_with_times(database):
    rng = random.Random(0)

    def day(number):
        return str(date(2020, 1, 1) + timedelta(days=number))

    database.table(
        "users", "user_id INTEGER, age DOUBLE", [(k, rng.choice([None, rng.random()])) for k in range(8)]
    )
    trips = [(k, k % 8, day(5 * k), rng.random(), rng.choice("ab")) for k in range(60)]
    database.table("trips", "trip_id INTEGER, user_id INTEGER, day DATE, fare DOUBLE, kind TEXT", trips)
    churn = [(k, day(when), rng.randrange(2)) for k in range(8) for when in (100, 200, 300)]
    database.table("churn", "user_id INTEGER, day DATE, gone INTEGER", churn)
    text = first_model(database.data, "churn.gone", time=["trips.day", "churn.day"], layers=2, width=3)
    model = pyneuro.Model.from_text(text).double()
    pyneuro.train(model, database.data, epochs=2)
    assert database.check(model, list(model.program.outputs)) == 24


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("first(X) :- edge(X, _), !.\nh(X) <= first(X).", ":3: .*!/0 has no translation"),
        ("\nh(X) <= n(X, _), aggregate_all(bag(Y), edge(X, Y), [_]).", ":4: .*aggregate_all/3"),
        ("h(X) <= n(X, _), atom_length(X, 1).", ":3: .*atom_length/2 is translated only for constants"),
        ("h(X) <= x(X).\nh(X) <= h(Y), edge(X, Y), X @< Y.", ":4: .*the recursion of h/1"),
        ("p(X, Y) :- edge(X, Y) ; edge(X, Z), p(Z, Y).\nh(X) <= p(X, _).", ":3: .*:- table p/2"),
        ("h(X) <= n(X, I), J is I / 2, n(_, J).", ":3: .*an integer or a float"),
        ("h(X) <= n(X, _), ( edge(X, Y) -> n(Y, _) ; true ).", ":3: .*nothing binds Y"),
        ("d(X, Y) :- X \\== Y.\nh(X) <= d(X, Y), edge(X, Y).", ":3: .*nothing binds X"),
        ("h(X) <= R, n(X, _), R is random_float.", ":3: .*arithmetic"),
        ("h(N) <= N > 1.", ":3: .*nothing binds N"),
        (":- input(absent/1).\nh(X) <= absent(X).", ":4: .*no table for absent/1"),
        (":- input(e/1). :- source(e/1, edge, [a], [example(b)]).\nh(X) <= e(X).", ":3: .*one world"),
        (":- input(e/1). :- source(e/1, edge, [a:integer]).\nh(X) <= e(X).", ":3: .*column a has the text"),
        (":- output(h/1, binary).\nh(f(X)) <= x(X).", ":4: .*compound term"),
        (":- dynamic p/1. p(a). :- assertz(p(b)).\nh(X) <= p(X).", ":4: .*a directive changes"),
        (":- weight(w, [3000]).\nh(X) <= w * x(X).", ":4: .*3,002 columns"),
        (":- fixpoint(h/1).\nh(X) <= x(X), h(Y), edge(X, Y).", ":3: .*h/1 is a fixpoint"),
        ("h(X) <= sql_twice(x(X)).", ":3: .*sql_twice is a function in Python"),
    ],
)
def test_refusals_name_the_rule(build, sqlite, rules, cause):
    graph(sqlite)
    pyneuro.register_function("sql_twice", lambda tensor: 2 * tensor)
    with pytest.raises(ExportError, match=f"<model>{cause}"):
        sqlite.deploy(build(GRAPH + rules))


def test_a_network_is_refused(sqlite):
    graph(sqlite)
    text = GRAPH + ":- network(net/1, []).\nh(X) <= net(x(X))."
    with pytest.raises(ExportError, match="<model>:3: .*net.* is a network in Python"):
        sqlite.deploy(pyneuro.Model.from_text(text, networks={"net": torch.nn.Tanh()}))


def test_what_is_not_in_the_database_or_the_model_is_refused(build, sqlite):
    graph(sqlite)
    with pytest.raises(ExportError, match="edge/2 has facts in more.pl"):
        sql.export(
            build(GRAPH + "h(X) <= edge(X, _)."),
            sqlite.data + pyneuro.Data.from_text("edge(u, v).", "more.pl"),
        )
    with pytest.raises(WeightsError, match="members of e"):
        sqlite.deploy(build(GRAPH + ":- weight(e(_), []). h(X) <= e(X), x(X)."))
