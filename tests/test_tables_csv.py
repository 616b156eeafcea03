"""CSV files as people and spreadsheets write them."""

import pytest

from pyneuro import Data, DataError, tables
from pyneuro.language.program import Column
from pyneuro.tables import ForeignKey

DAY = 86400


@pytest.fixture
def read(tmp_path):
    def columns(text, *names):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        found = tables.read(Data.load(path), "t", names)
        return [
            [None if null else value for value, null in zip(c.values.tolist(), c.null, strict=True)]
            for c in found.values()
        ]

    return columns


@pytest.mark.parametrize(
    "text",
    [
        "id,x,note\na,1.5,p\nb,2,q\n",
        "\ufeffid,x,note\r\na,1.5,p\r\nb,2,q",
        "id,x,note\ra,1.5,p\rb,2,q\r",
        "id,x,note\r\na,1.5,p\nb,2,q\r\n",
        "id;x;note\na;1,5;p\nb;2;q\n",
        "sep=;\nid;x;note\na;1,5;p\nb;2;q\n",
        "id\tx\tnote\na\t1.5\tp\nb\t2\tq\n",
        '"ID", "X", "Note"\n"a", 1.5 , "p, r"\n"b", "2", "q"\n',
        "Sales of 2024\n\nid,x,note\na,1.5,p\nb,2,q\n",
        "\r\n\r\nSales of 2024,,\r\n,,\r\nid,x,note\r\n\r\na,1.5,p\r\n,,\r\n  \r\nb,2,q\r\n\r\n",
        "id,x,note,,\na,1.5,p,,\nb,2,q,,\n",
        ",id,x,note\n0,a,1.5,p\n1,b,2,q\n",
        'id,x,"two\nlines"\na,1.5,"p\n""r"""\nb,2,q\n',
    ],
)
def test_one_table_in_many_forms(read, text):
    assert read(text, "id", "x", "rowid") == [["a", "b"], [1.5, 2.0], [1, 2]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", r"\N", "", "NA"], [1, -2, None, None, None]),
        (["007", "12"], ["007", "12"]),
        ([str(2**70 + 1), "1"], [2**70 + 1, 1]),
        ([str(2**60 + 1), "0.5"], [str(2**60 + 1), "0.5"]),
        (["1", "2.5", "1e3"], [1.0, 2.5, 1000.0]),
        (["1.234", "2.50"], [1.234, 2.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["TRUE", "false"], [True, False]),
        (["NA", "FR"], ["NA", "FR"]),
        (["1970-01-02", "1970-01-01T02:00:00+01:00", "1970-01-01 00:00:00.5"], [DAY, 3600, 0.5]),
        (["02/01/1970", "13/01/1970"], [DAY, 12 * DAY]),
        (["1/2/1970 1:00 PM", "1/13/1970"], [DAY + 13 * 3600, 12 * DAY]),
        (["02.01.1970", "3 Jan 1970", "January 4, 1970"], [DAY, 2 * DAY, 3 * DAY]),
    ],
)
def test_a_column_has_one_kind(read, cells, expected):
    assert repr(read("k;x\n" + "".join(f"r;{cell}\n" for cell in cells), "x")) == repr([expected])


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("k,x\na,01/02/2024\n", "x", r"t.csv:2: column x: '01/02/2024' could have the day or the month"),
        ("k,x\na,2024-01-01\nb,2024-02-30\n", "x", r"t.csv:3: .* does not exist"),
        ("k,x\na,20240131\n", Column("x", "date"), r"t.csv:2: .* a day or a count of seconds"),
        ("k;x\na;0,5\nb;1.234\n", "x", r"t.csv:3: column x: '1.234' could be 1234"),
        ("k;x;y\na;1.234;0,5\n", "x", r"t.csv:2: column x: '1.234' could be 1234"),
        ('k,x\na,"1,234"\n', "x", r"t.csv:2: column x: '1,234' could be 1234"),
        ("k;x\na;0,5\nb;0,7\nc;0.5\n", "x", r"t.csv:4: .* different decimal marks"),
        (
            'Title\nk,x\n"a\na",1\n\nb,many\n',
            Column("x", "float"),
            r"t.csv:6: column x: 'many' is not a number",
        ),
        ("k,x\na,1.5\n", Column("x", "integer"), r"t.csv:2: column x: '1.5' is not an integer"),
        ("k,x,y\na,1,1\nb,2\nc,3,3\n", "x", r"t.csv:3: this row has fewer cells"),
        ("k,x\na,1\nb,2,5\nc,3\n", "x", r"t.csv:3: this row has more cells"),
        ("k,x\na,1\nk,x\nb,2\n", "x", r"t.csv:3: this row repeats the header"),
        ('k,x\na,1\nb,"2\nc,3\n', "x", r"t.csv:3: a quote is not closed"),
        ('k,x\na,1\nb,"2\nc,"3"\nd,4\n', "x", r"t.csv:3: a quote is not closed"),
        ("k,x\na,1\nb,2\nTotal,3\n", "x", r"t.csv:4: this looks like a total"),
        ("k,x\na,45306\n", Column("x", "date"), r"t.csv:2: .* a spreadsheet's day"),
        ("k,x,x\na,1,2\n", "x", r"t.csv:1: two columns are named x"),
        ("k,price\na,1\n", "prices", r"t.csv has no column prices: did you mean price\?"),
        ("k,x\na,1\nb,é\n".encode("latin-1"), "x", r"t.csv:3: this is not UTF-8"),
        ("\n", "x", r"t.csv: this file is empty"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(read, text, column, message):
    with pytest.raises(DataError, match=message):
        read(text, column)


def test_a_type_overrides_what_the_cells_suggest(read):
    asked = Column("a", "integer"), Column("b", "text"), Column("c", "text"), Column("d", "integer")
    assert repr(read("a,b,c,d\n007,1.10,01/02/2024,3.0\n", *asked)) == "[[7], ['1.10'], ['01/02/2024'], [3]]"


def test_a_late_cell_decides_the_kind_and_is_found(read):
    text = "k,x\n" + "a,1\n" * 60_000 + "b,0.5\n"
    assert read(text, "x")[0][-2:] == [1.0, 0.5]
    with pytest.raises(DataError, match="t.csv:60002: "):
        read(text, Column("x", "integer"))


def test_a_file_name_is_not_a_pattern(write):
    write("a1.csv", "x\n1\n")
    data = Data.load(write("a[1].csv", "x\n2\n"))
    assert tables.read(data, "a[1]", ["x"])["x"].values.tolist() == [2]


def test_header_lines_of_types_and_keys(write):
    path = write("t.csv", "id,up\nvarchar,integer\nprimary key,foreign key [u.id]\n1,2\n")
    found = tables.schema(Data.load(path))["t"]
    assert [column.kind for column in found.columns] == ["text", "integer"]
    assert (found.primary_key, found.foreign_keys) == (("id",), (ForeignKey(("up",), "u", ("id",)),))


def test_mutagenesis_and_formula_1(data_folder):
    data = Data.load(data_folder / "mutagenesis/csv", data_folder / "f1/races.csv")
    sizes = {name: len(tables.read(data, name, ["rowid"])["rowid"].values) for name in tables.schema(data)}
    assert sizes == {"atom": 4893, "bond": 5243, "molecule": 188, "races": 1101}
    assert tables.schema(data)["bond"].primary_key == ("atom1_id", "atom2_id")
    assert tables.read(data, "races", ["date"])["date"].values[0] == 1238284800
