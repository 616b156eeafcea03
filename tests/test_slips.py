"""Nothing that was meant for a model is passed over in silence."""

import pandas as pd
import pytest
from user_support import LINE, refusal, run_sql, save, save_table, succeeds, values

from pyneuro import Data, Model, Stream
from pyneuro.errors import DataError, ModelError
from pyneuro.repl.workspace import Workspace

pytestmark = pytest.mark.usefixtures("empty_folder")

TOTAL = ":- input(price/2).\ntotal <= sum(P), price(_, P).\n"
NET = ":- input(sales/2). :- input(refunds/2).\nnet(C) <= V - sum(R for refunds(C, R)), sales(C, V).\n"
SOURCED = NET + ":- source(refunds/2, refunds, [who, amount]).\n"
QUERIED = NET + ':- source(refunds/2, sql("SELECT * FROM refunds"), [who, amount]).\n'


@pytest.mark.parametrize(
    "slip", ["price(c, 2,5)", "price(c)", "prcie(b, 5)", "prise(b, 5)", "prices(b, 5)", "pric(b, 5)"]
)
def test_a_slip_in_a_fact_is_refused(slip):
    facts = f"price(a, 2).\n{slip}.\n"
    with pytest.raises(DataError, match=r"d\.pl:2: .* a slip for price/2"):
        values(TOTAL, Data.from_text(facts, "d.pl"), "total")
    with pytest.raises(ModelError, match=r"<model>:4: .* a slip for price/2"):
        Model.from_text(TOTAL + facts)
    unused = f":- unused({slip.partition('(')[0]}/{slip.count(',') + 1}).\n"
    assert values(TOTAL + unused, Data.from_text(facts), "total") == {"total": 2}


@pytest.mark.parametrize("slip", ["1 :: sodl(b)", "1 :: sold(b, 2)", "1 :: sold"])
def test_a_slip_in_a_label_is_refused(slip):
    save("m.pl", LINE.replace("y", "sold"))
    save("d.pl", f"x(a). x(b). 1 :: sold(a).\n{slip}.\n")
    assert "d.pl:2" in refusal("train m.pl d.pl")


def test_facts_for_other_models_are_passed_over():
    others = "size(a, 1). price2(a, 3). y(a). " + "".join(f"prize(a, {k}). " for k in range(9))
    assert values(TOTAL, Data.from_text(f"price(a, 2). {others}"), "total") == {"total": 2}


def test_another_arity_may_have_a_file_of_its_own():
    def total(fact):
        other = Data.from_text("".join(fact.format(k) for k in range(9)), "other.pl")
        return values(TOTAL, Data.from_text("price(a, 2).") + other, "total")

    assert total("price(a, shop, {}). ") == {"total": 2}
    with pytest.raises(DataError, match=r"other\.pl:1"):
        total("price(b, 2,{}). ")


@pytest.mark.parametrize(("name", "other"), [("pos_x", "pos_y"), ("posx", "posy"), ("side_a", "side_b")])
def test_names_of_a_series_are_no_slips(name, other):
    data = Data.from_text(f"{name}(a, 2). {other}(a, 3).")
    assert values(TOTAL.replace("price", name), data, "total") == {"total": 2}


def test_facts_for_an_ordinary_predicate_are_refused():
    with pytest.raises(
        DataError, match=r"<data>:1: .* ordinary Prolog at <model>:1: declare :- input\(price/2\)"
    ):
        values("price(a, 2).\ntotal <= sum(P), price(_, P).", Data.from_text("price(b, 3)."), "total")


@pytest.mark.parametrize("model", [NET, SOURCED, QUERIED])
def test_a_missing_table_is_refused_unless_it_is_optional(model):
    save_table("shop/sales.csv", "who,amount", [("ann", 100)])
    with pytest.raises(DataError, match=r"<model>:\d: refunds/2 gets no facts.*:- optional\(refunds/2\)"):
        values(model, Data.load("shop"), "net(ann)")
    optional = model + ":- optional(refunds/2).\n"
    assert values(optional, Data.load("shop"), "net(ann)") == {"net(ann)": 100}
    save_table("shop/refnuds.csv", "who,amount", [("ann", 30)])
    with pytest.raises(DataError, match="refnuds"):
        values(optional, Data.load("shop"), "net(ann)")
    assert values(optional + ":- unused(refnuds).", Data.load("shop"), "net(ann)") == {"net(ann)": 100}
    save_table("shop/refunds.csv", "who,amount", [])
    assert values(model, Data.load("shop"), "net(ann)") == {"net(ann)": 100}


def test_a_source_needs_its_table_or_facts():
    with pytest.raises(DataError, match="refunds/2 gets no facts"):
        values(SOURCED, Data.from_text("sales(ann, 100)."), "net(ann)")
    assert values(SOURCED, Data.from_text("sales(ann, 100). refunds(ann, 1)."), "net(ann)") == {
        "net(ann)": 99
    }


def test_other_facts_do_not_hide_a_table_that_does_not_fit():
    save_table("price.csv", "item,euros,cents", [("b", 2, 50)])
    data = Data.from_text("price(a, 2).") + Data.load("price.csv")
    with pytest.raises(DataError, match="price/2 takes 2 columns"):
        values(TOTAL, data, "total")
    assert values(TOTAL + ":- unused(price).", data, "total") == {"total": 2}


@pytest.mark.parametrize("model", [NET, SOURCED])
def test_a_prompt_takes_tables_one_by_one(model):
    save_table("sales.csv", "who,amount", [("ann", 100)])
    save_table("refunds.csv", "who,amount", [])
    workspace = Workspace(Model.from_text(model), ["sales.csv"])
    with pytest.raises(DataError, match="refunds/2 gets no facts"):
        workspace.score("net(ann)", "")
    workspace.load_data(["refunds.csv"])
    assert workspace.score("net(ann)", "") == [["net(ann)", 100, ""]]


def test_sql_needs_every_table():
    save("m.pl", NET)
    run_sql("s.sqlite", "CREATE TABLE sales (who TEXT, amount INT);")
    assert "no table for refunds/2" in refusal("sql m.pl s.sqlite")


@pytest.mark.parametrize("labels", ["outcomes", "items"])
def test_only_training_needs_the_labels(labels):
    save(
        "m.pl",
        f"{LINE}:- source(x/1, items, [id], [value(x)]).\n"
        f":- input(known/2). :- source(known/2, {labels}, [id, y]).\nY :: y(I) :- known(I, Y).\n",
    )
    save_table("items.csv", "id,x", [(1, 2)])
    assert "y(1)" in succeeds("query m.pl items.csv -q y(I)").stdout
    assert "m.pl:4" in refusal("train m.pl items.csv")


HOLES = LINE + ":- source(x/1, t, [id], [value(x)]).\n1 :: y(1).\n"
REMARK = "Rows that give no fact, as a cell that the input takes is empty (NULL): 2 for x/1."


@pytest.mark.parametrize(
    "command",
    [
        "query -q y(1)",
        "train --epochs 1",
        "ground --out g.graph",
        "explain -q y(1)",
        "check",
        "sql --dialect sqlite --untrained",
    ],
)
def test_each_command_counts_the_rows_that_give_no_fact(command):
    save("m.pl", HOLES)
    save_table("t.csv", "id,x", [(1, 1), (2, ""), (3, "")])
    name, _, options = command.partition(" ")
    assert succeeds(f"{name} m.pl t.csv {options}").stderr.count(REMARK) == 1


def test_a_database_counts_them_for_sql():
    save("m.pl", HOLES)
    run_sql("s.sqlite", "CREATE TABLE t (id INT, x REAL); INSERT INTO t VALUES (1, 1), (2, NULL), (NULL, 3);")
    assert REMARK in succeeds("sql m.pl s.sqlite --untrained").stderr


def test_a_stream_counts_them_once(caplog):
    frame = pd.DataFrame({"id": [1, 2, 3], "x": [1, None, None]})
    stream = Stream(Model.from_text(HOLES), [lambda: Data.from_tables({"t": frame})])
    assert [len(batch) for _ in range(2) for batch in stream] == [1, 1]
    assert caplog.messages == [REMARK]
