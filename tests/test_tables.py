"""From tables to a model's facts."""

import subprocess
import sys
from itertools import cycle

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from pyneuro import Data, DataError, Graph, tables, train
from pyneuro.cli import main


@pytest.fixture
def folder(write, tmp_path):
    def load(**texts):
        for name, text in texts.items():
            write(f"data/{name}.csv", text)
        return Data.load(tmp_path / "data")

    return load


@pytest.fixture
def values(build):
    def answers(rules, data, goal):
        model = build(rules)
        return {answer.query: answer.value for answer in model.predict(model.ground(data, goal))}

    return answers


def test_a_table_gives_the_input_of_its_name(folder, values, write):
    write("data/more.pl", "edge(b, a).")
    data = folder(Edge="from,to\na,b\n", x="node,u,v\na,1,2\nb,3,4\n")
    rules = ":- input(edge/2). :- input(x/1, [2]). h(A) <= x(B), edge(A, B)."
    assert values(rules, data, "h(A)") == {"h(a)": [3, 4], "h(b)": [1, 2]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(values, frame):
    data = Data.from_tables({"t": frame({"k": ["a", "b", None], "on": [True] * 3, "x": [1.5, None, 2.0]})})
    for table in ("t", 'sql("SELECT * FROM t")'):
        rules = f":- input(p/3, []). :- source(p/3, {table}, [rowid, k, on], [value(x)])."
        assert values(rules, data, "p(A, B, C)") == {"p(1,a,true)": 1.5}


def test_nulls_and_equal_rows_are_counted(folder, write, tmp_path, build):
    data = folder(t="k,x,unused\na,1,\na,1,\nb,,\n", other="y\n1\n")
    rules = """:- input(p/2). :- source(p/2, t, [k, x]). :- input(q/2). :- source(q/2, t, [rowid, k]).
        n <= max(X), p(_, X)."""
    graph = build(rules).ground(data, "n")
    report = graph.report
    assert (report.facts, report.repeated, report.null_rows) == ({"p/2": 1, "q/2": 3}, {"p/2": 1}, {"p/2": 1})
    graph.save(tmp_path / "graph")
    assert Graph.load(tmp_path / "graph").report == report
    model = write("m.pl", rules)
    printed = CliRunner().invoke(main, ["check", str(model), str(tmp_path / "data"), "-q", "n"]).output
    assert "counted once:\n  p/2  1" in printed and "is NULL:\n  p/2  1" in printed
    assert "no input takes:\n  other" in printed


def test_a_column_names_the_worlds(folder, build):
    model = build(":- input(x/0, []). :- source(x/0, t, [], [value(x), example(w)]).")
    data = folder(t="w,x\nB c,1\na,2\n") + Data.from_text(":- example(a).")
    assert {(a.example, a.value) for a in model.predict(model.ground(data, "x"))} == {("'B c'", 1), ("a", 2)}


def test_a_query_joins_files(folder, values):
    data = folder(a="id;day;odd\n1;02.01.1970;1.234\n", b="id;x\n1;0,5\n1;1,5\n")
    query = (
        "SELECT day, sum(x) AS total FROM a JOIN B USING (id) WHERE day > DATE '1970-01-01' GROUP BY 1; -- ok"
    )
    rules = f':- input(p/1, []). :- source(p/1, sql("{query}"), [day], [value(total)]).'
    assert values(rules, data, "p(D)") == {"p(86400)": 2}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("COPY t TO 'OUT'", "one SELECT that writes nothing"),
        ("SELECT k FROM t; COPY t TO 'OUT'", "one SELECT that writes nothing"),
        ("SELECT * FROM read_csv('OUT')", "disabled"),
        ("SELECT k FROM absent", "no table absent"),
        ("SELECT j FROM t", '"j" not found'),
        ("SELECT k FROM (t", "cannot read it as duckdb SQL"),
    ],
)
def test_a_query_only_reads_the_tables(folder, build, tmp_path, query, message):
    query = query.replace("OUT", str(tmp_path / "out.csv"))
    with pytest.raises(DataError, match=f"<model>:2: .*{message}"):
        build(f':- input(p/1). :- source(p/1, sql("{query}"), [k]).').ground(folder(t="k\na\n"), [])
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("rules", "text", "message"),
    [
        (":- input(sale/2).", "k,x\na,1\nb,\n", r"sale.csv:3: column x is NULL.*source\(sale/2"),
        (":- input(sale/1).", "k,x\na,1\n", r"sale/1 takes 1 column, but .* has 2 \(k, x\)"),
        (":- input(sale/2).", "a,1\nb,2\n", r"first line \(a, 1\) looks like a row"),
        (":- input(sales/2).", "k,x\na,1\n", "sales/2 gets no facts, but the data has a table sale"),
        (":- input(p/1). :- source(p/1, sales, [k]).", "k\na\n", "no table sales: did you mean sale"),
        (":- input(sale/1, []).", "k,x\na,1\nb,?\n", r"sale.csv:3: column x: '\?' is not a number"),
        (":- input(sale/1, []).", "k,x\na,1\n\na,2\n", r"sale.csv:4: sale\(a\) has two values.*sale.csv:2"),
        (
            ":- input(sale/2). n <= X, sale(_, X).",
            "k,x\na,1\nb,2\nc,?\n",
            r"needs a number.*sale.csv:4 has '\?'",
        ),
        (
            ":- input(sale/2). n <= sale(_, 1).",
            "k,x\na,1\nb,2\nc,?\n",
            r"has '1' where the model has 1.*csv:4",
        ),
        (":- input(sale/2). n <= sale(_, X), X == 1.", "k,x\na,1\nb,2.5\n", "has 1.0 where the model has 1"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(folder, build, rules, text, message):
    with pytest.raises(DataError, match=message):
        build(rules).ground(folder(sale=text), [])


@pytest.mark.parametrize("facts", ["edge(a, b, c).", "edges(a, b).", "egde(a, b)."])
def test_facts_of_nearly_the_name_are_pointed_out(build, facts):
    with pytest.raises(DataError, match="edge/2 gets no facts, but the data has facts of e"):
        build(":- input(edge/2).").ground(Data.from_text(facts), [])


def test_an_input_may_be_empty(build):
    report = build(":- input(ring5/1).").ground(Data.from_text("ring6(a). other(a)."), []).report
    assert report.passed_over == {"ring6/1": 1, "other/1": 1}


JOINS = [
    "n <= sum(1), a(K), b(K).",
    "n <= sum(1), a(K), \\+ \\+ b(K).",
    "n <= sum(1), a(K), b(J), K == J.",
    "either(K) :- a(K) ; fail. n <= sum(1), either(K), b(K).",
    "both(Ks) :- findall(K, (a(K), b(K)), Ks). n <= sum(1), both([_]).",
    "n <= sum(1 for b(K)), a(K).",
    "h(0, node(K)) <= a(K). h(1, node(K)) <= h(0, node(K)), b(K). n <= h(1, _).",
]


@pytest.mark.parametrize(("rules", "other"), list(zip(JOINS, cycle(["7", 7.0, "007", "7 "]))))
def test_a_join_that_types_would_empty_is_refused(values, rules, other):
    data = Data.from_tables({"a": pd.DataFrame({"id": [7]}), "b": pd.DataFrame({"key": [other]})})
    rules = ":- input(a/1). :- input(b/1). " + rules
    with pytest.raises(DataError, match="id of the frame a has 7 where column key of the frame b .*:integer"):
        values(rules, data, "n")
    assert values(rules + " :- source(b/1, b, [key:integer]).", data, "n") == {"n": 1}


@pytest.mark.parametrize(
    "rules",
    [
        "any(K) :- a(K) ; b(K). n <= sum(1), any(_).",
        "h(a, K) <= a(K). h(b, K) <= b(K). n <= 1 + h(a, K), a(K).",
    ],
)
def test_columns_that_never_meet_may_differ(values, rules):
    data = Data.from_tables({"a": pd.DataFrame({"id": [7]}), "b": pd.DataFrame({"key": ["7"]})})
    assert values(":- input(a/1). :- input(b/1). " + rules, data, "n") == {"n": 2}


LABELS = (
    ":- input(label/2). :- source(label/2, t, [k, y]). :- output(f/1, binary). Y :: f(K) :- label(K, Y).\n"
)


@pytest.mark.parametrize(
    "rules",
    [
        ":- input(p/2). :- source(p/2, t, [k, 'Y']). f(K) <= Y, p(K, Y).",
        ":- input(p/1, []). :- source(p/1, t, [k], [value(y)]). f(K) <= p(K).",
        ":- input(t/1, [2]). f(K) <= total(t(K)).",
        ":- input(t/3). f(K) <= Y, t(K, _, Y).",
        ':- input(p/2). :- source(p/2, sql("SELECT k, y AS z FROM t"), [k, z]). f(K) <= Y, p(K, Y).',
    ],
)
def test_no_rule_reads_the_labels_column(folder, build, rules):
    with pytest.raises(DataError, match="<model>:3: .*from which labels are copied"):
        build(LABELS + rules).ground(folder(t="k,x,y\na,5,1\nb,6,0\n"))


def test_rules_read_the_other_columns(folder, build):
    graph = build(LABELS + ":- input(t/3). f(K) <= X, t(K, X, _).").ground(folder(t="k,x,y\na,5,1\nb,6,0\n"))
    assert graph.labels["f/1"].tolist() == [1, 0]


def test_statistics_come_from_training_and_are_saved(folder, build, tmp_path):
    rules = """:- input(x/1, [2]). :- source(x/1, t, [k], [value([x, same])]). :- standardize(x/1).
        :- input(part/2). :- source(part/2, t, [k, part]). :- splits(split/2). split(f(K), P) :- part(K, P).
        :- weight(w, [2]). f(K) <= dot(w, x(K)). g(K) <= x(K)."""
    data = folder(t="k,x,same,y,part\na,10,4,1,train\nb,30,4,0,train\nc,50,5,0,test\n")
    model, fresh = build(LABELS + rules), build(LABELS + rules)
    train(model, data, epochs=1)
    model.save(tmp_path / "weights")
    fresh.load(tmp_path / "weights")
    for each in (model, fresh):
        assert each(each.ground(data, "g(c)")).tolist() == [pytest.approx([3, 1])]


def test_resolve_gives_spellings_and_types(folder, build):
    model = build(":- input(p/3, []). :- source(p/3, t, [id:text, on, rowid], [value(n)]). :- input(q/1).")
    [(key, source)] = tables.resolve(model.program, folder(T="ID,On,n\n1,true,2\n")).items()
    assert (key, source.name) == ("p/3", "T")
    assert [(c.name, c.type, c.stored) for c in source.columns + source.values] == [
        ("ID", "text", "integer"),
        ("On", "text", "boolean"),
        ("rowid", "integer", "integer"),
        ("n", "float", "integer"),
    ]


def test_prolog_data_imports_no_table_code(write):
    code = (
        "import sys, pyneuro.data.binding.bound; pyneuro.Data.load(sys.argv[1]);"
        "print({'pyneuro.tables', 'duckdb', 'sqlalchemy', 'sqlglot'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, write("d.pl", "p(a).")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"
