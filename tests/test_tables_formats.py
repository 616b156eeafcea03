"""JSON Lines, gzip, workbooks, and folders of them."""

import gzip
import os
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from user_support import refusal, save, succeeds, values

from pyneuro import Data, DataError, tables
from pyneuro.data.files import streams

pytestmark = pytest.mark.usefixtures("empty_folder")


def content(*given):
    """Each table's columns, with None for NULL."""
    data = Data.load(*given)
    return {
        name: {
            column: [None if null else v for v, null in zip(c.values.tolist(), c.null, strict=True)]
            for column, c in tables.read(data, name, [each.name for each in schema.columns]).items()
        }
        for name, schema in tables.schema(data).items()
    }


def save_workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return book


@pytest.mark.parametrize(
    "name", ["t.csv.gz", "t.tsv.gz", "t.jsonl", "t.ndjson", "t.jsonl.gz", "t.xlsx", "t.XLSX", "t.csv"]
)
def test_one_table_in_every_format(name):
    frame = pd.DataFrame(
        {
            "zip": ["00501", "10001"],
            "name": ["Zoë, Jr", None],
            "count": [1, 2],
            "price": [1.0, 2.5],
            "paid": [True, False],
            "seen": [datetime(1970, 1, 2), datetime(1970, 1, 1, 0, 0, 1, 500_000)],
        }
    )
    if "json" in name:
        frame.to_json(name, orient="records", lines=True, date_format="iso")
    elif "sv" in name:
        frame.to_csv(name, sep="\t" if "tsv" in name else ",", index=False)
    else:
        frame.to_excel("t.xlsx", index=False)
        Path("t.xlsx").rename(name)
    expected = frame.astype(object).where(frame.notna(), None).to_dict("list") | {"seen": [86400, 1.5]}
    assert repr(content(name)) == repr({"t": expected})


def test_json_keeps_its_types_and_every_key():
    late = '{"a/b": [1, {"c": 2}], "big": 18446744073709551617, "mixed": "x"}\n'
    save("t.jsonl", "\ufeff" + '{"id": "12", "big": 1, "mixed": 1}\r\n\r\n' * 25_000 + late)
    found = {name: cells[-2:] for name, cells in content("t.jsonl")["t"].items()}
    assert found == {
        "id": ["12", None],
        "big": [1, 2**64 + 1],
        "mixed": ["1", "x"],
        "a/b": [None, '[1,{"c":2}]'],
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 1', "this is not JSON"),
        ('{"x": 1} {"x": 2}', "this is not JSON"),
        ("[1]", "this is no object"),
        ("null", "this is no object"),
        ('{"x": 1, "x": 2}', "two columns are named x"),
        ('{"x": "2024-02-30"}', "column x: .* does not exist"),
    ],
)
def test_a_bad_line_of_json_is_named(line, message):
    save("t.jsonl", f'{{"x": "2024-01-31"}}\n\n{line}\n')
    with pytest.raises(DataError, match=f"t.jsonl:3: {message}"):
        content("t.jsonl")


def test_a_spreadsheet_is_read():
    people = [
        [None, "Staff"],
        [],
        [None, "name", "zip", "release"],
        [None, "ann", 501, "1.10"],
        [None, "bob", 7, "1.1"],
    ]
    book = save_workbook("book.xlsx", people=people, pay=[["name", "amount"], ["ann", "12"], ["bob", 3]])
    for cell in book["people"]["C"]:
        cell.number_format = "00000"
    book.save("book.xlsx")
    assert content("book.xlsx") == {
        "people": {"name": ["ann", "bob"], "zip": ["00501", "00007"], "release": ["1.10", "1.1"]},
        "pay": {"name": ["ann", "bob"], "amount": [12, 3]},
    }
    assert content("book.xlsx?header=no")["pay"]["column1"] == ["name", "ann", "bob"]


def test_a_formula_gives_its_saved_result():
    save_workbook("unsaved.xlsx", t=[["x", "y"], [1, "=A2+1"]])
    with pytest.raises(DataError, match="sheet t: the formula in B2 has no saved result"):
        content("unsaved.xlsx")
    with zipfile.ZipFile("unsaved.xlsx") as before, zipfile.ZipFile("saved.xlsx", "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(b"</f><v />", b"</f><v>2</v>"))
    assert content("saved.xlsx") == {"t": {"x": [1], "y": [2]}}


def test_a_fault_in_a_sheet_names_its_row():
    save_workbook("book.xlsx", t=[["k", "x"], ["two\nlines", 1], [], ["b", "#DIV/0!"]])
    with pytest.raises(DataError, match="book.xlsx, sheet t:4: column x: '#DIV/0!' is not a number"):
        values(":- input(t/1, []).", Data.load("book.xlsx"), "t(K)")


def test_workbooks_name_their_extra(monkeypatch):
    save_workbook("book.xlsx", t=[["x"], [1]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(DataError, match=r"pyneuro-logic\[xlsx\]"):
        content("book.xlsx")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl.gz", "t.xlsx", "t.parquet"])
def test_a_file_that_is_cut_short_is_refused(name):
    Path(name).write_bytes(gzip.compress(b'{"x": 1}\n' * 9)[:-9])
    with pytest.raises(DataError, match=f"{name}: cannot read it"):
        content(name)


def test_a_pipe_is_no_table():
    os.mkfifo("t.csv")
    with pytest.raises(DataError, match="cannot be a pipe"):
        Data.load("t.csv")


def test_unpacking_has_a_limit(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"x\n" + b"1\n" * 100_000))
    save_workbook("t.xlsx", t=[["x" * 30_000]] * 40)
    assert len(content("t.csv.gz")["t"]["x"]) == 100_000
    monkeypatch.setattr(streams, "ALWAYS_UNPACKED", 1000)
    monkeypatch.setattr(streams, "MOST_GROWTH", 3)
    for name in ("t.csv.gz", "t.xlsx"):
        with pytest.raises(DataError, match=f"{name}: it unpacks to more than"):
            content(name)


def test_every_table_in_a_folder_is_read():
    save("shop/sales.csv", "customer,amount\nann,100\n")
    save("shop/refunds.jsonl", '{"customer": "ann", "amount": 30}\n')
    rules = ":- input(sales/2). :- input(refunds/2). net(C) <= V - sum(R for refunds(C, R)), sales(C, V)."
    assert values(rules, Data.load("shop"), "net(ann)") == {"net(ann)": 70}


def test_what_a_folder_does_not_read_is_named():
    save("m.pl", ":- input(edges/2). n <= sum(1), edges(_, _).")
    for name in ("t.csv", "edges.txt", "old.xls", "more/u.csv", "README.md", ".hidden", "~$open.xlsx"):
        save(f"shop/{name}", "from to\nann bob\n")
    said = succeeds("query m.pl shop shop/edges.txt?delimiter=space -q n")
    assert "shop: not read with this folder: more, old.xls. " in said.stderr and "n = 1" in said.stdout
    assert "old.xls: this kind of file is not read" in refusal("query m.pl shop/old.xls -q n")
