"""CSV files as people and spreadsheets write them."""

import csv
import io
import random

import pytest
from user_support import refusal, save, succeeds, values

from pyneuro import Data, DataError, tables
from pyneuro.ir.program import Column
from pyneuro.tables import ForeignKey

DAY = 86400


@pytest.fixture
def read(tmp_path):
    def columns(text, *names, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        found = tables.read(Data.load(path, **options), "t", names)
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
        'id,  x,  note\n  "a" ,  "1.5",  "p, r"\nb,2,q\n',
        'id,x,note\na,1.5,"5 Main St\nBoston, MA, USA"\nb,2,q\0\n',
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
        (["-007", "12"], ["-007", "12"]),
        ([str(2**64 - 1), "\u22121"], [2**64 - 1, -1]),
        (["1970-01-01 12:30 AM -0130", "1970-01-01 00:00:01,25 UTC"], [7200, 1.25]),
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
        ("k;x\na;950\nb;1.200\n", "x", r"t.csv:3: column x: '1.200' could be 1200 .*decimal=comma"),
        ('k\tx\n"Big\t1\nmid\t2\npipe 5"\t3\n', "x", r"t.csv:2: a quote runs over .*quote=no"),
        ('k,x,y\na,1,p\nb,2,"q\n\nc,3,5"\n', "x", r"t.csv:3: a quote runs over"),
        ('"k,x\nb",1\nc,2\n', "x", r"t.csv:1: a quote runs over"),
        ('k,x\na,"1" "2"\n', "k", r"t.csv:2: a quote is not closed, or text follows it"),
        ("k\tx\na\t950\nb\t1.200\n", "x", r"t.csv:3: column x: '1.200' could be 1200"),
        ("k,x\na,1/2/24\n", "x", r"t.csv:2: .* does not say its century"),
        ("k,x\na,1e999\n", "x", r"t.csv:2: .* too large"),
        ("k,x\na,1\n".encode("utf-16-le"), "x", r"t.csv:1: this is not UTF-8"),
        pytest.param("k,x\na," + "b" * 2_100_000, "x", r"a line of more than 2,000,000", id="long line"),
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


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("b,2,3", "more cells"),
        ("b", "fewer cells"),
        ('"b,2\nc",3', "a quote runs over"),
        ('b,"2', "a quote is not closed"),
    ],
)
def test_a_fault_far_down_is_found(read, last, message):
    with pytest.raises(DataError, match=f"t.csv:30002: .*{message}"):
        read("k,x\n" + "a,1\n" * 30_000 + last, "x")


@pytest.mark.parametrize("seed", range(8))
def test_text_comes_back_as_pythons_writer_wrote_it(read, seed):
    choose = random.Random(seed)
    pieces = ["a", "é", "#", '"', "'", ",", ";", "\t", "|", "\n", " ", "  ", "\\", "007"]
    rows = [[f"<{''.join(choose.choices(pieces, k=4))}>" for _ in "kxy"] for _ in range(40)]
    delimiter, text = ",;\t|"[seed % 4], io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(["kxy", *rows])
    assert read(text.getvalue(), *"kxy", quote=True) == list(map(list, zip(*rows, strict=True)))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('k\tx\na\t"Big\nb\t5"\n', {"quote": False}, ['"Big', '5"']),
        ('k\tx\na\t"Big\nb\t5"\n', {"quote": True}, ["Big\nb\t5"]),
        ("k;x\na;1.200\nb;950\n", {"decimal": "comma"}, [1200, 950]),
        ("k;x\na;1.200\nb;950\n", {"decimal": "point"}, [1.2, 950.0]),
        ("k;x;y\na;1.200;0.5\n", {}, [1.2]),
        ("k\tx\na\t1.200\nb\t950.000\n", {}, [1.2, 950.0]),
        ("k,x\na,02/01/1970\n", {"dates": "dmy"}, [DAY]),
        ("k,x\na,02/01/1970\n", {"dates": "mdy"}, [31 * DAY]),
        ("k  x\na   1,5\n", {"delimiter": "space"}, [1.5]),
        ("k,x\na,1.10\n", {"types": {"X": "text"}}, ["1.10"]),
    ],
)
def test_an_option_settles_what_the_file_does_not(read, text, options, expected):
    assert repr(read(text, "x", **options)) == repr([expected])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,,\nb,1,2\n", ["a", "b"]),
        ("# Nodes: 2\n# From\tTo\n0\t1\n1\t0\n", [0, 1]),
        ("#tag,1\nb,2\n", ["#tag", "b"]),
        ("a,a\na,a\n", ["a", "a"]),
    ],
)
def test_without_a_header_every_row_is_kept(read, text, expected):
    assert read(text, "column1", header=False) == [expected]


ROWS = ":- input(t/2).\nrow(N, V) <= t(N, V).\n"


@pytest.mark.parametrize(
    "text",
    [
        "zed,bob\nbob,ann\ncat,bob\n",
        "a,b\nb,c\nc,d\n",
        "u1,i7\nu2,i9\nu3,i8\n",
        "ann,1984\nbob,1990\ncat,2001\n",
        "0,1\n1,2\n2,0\n",
        "ann,NA\nbob,2\ncat,3\n",
        "ann,true\nbob,false\ncat,true\n",
        "ann,2024-01-31\nbob,2024-02-01\ncat,2024-02-02\n",
    ],
)
def test_a_first_row_that_looks_like_data_needs_a_word(empty_folder, text):
    save("t.csv", text)
    with pytest.raises(DataError, match="t.csv: its first line .*header=no"):
        values(ROWS, Data.load("t.csv"), "row(N, V)")
    with pytest.raises(DataError, match="header=no"):
        tables.schema(Data.load("t.csv"))
    for header, count in (("no", 3), ("yes", 2)):
        data = Data.load(f"t.csv?header={header}")
        assert list(tables.schema(data)) == ["t"]
        assert len(tables.read(data, "t", ["rowid"])["rowid"].values) == count


@pytest.mark.parametrize(
    "text",
    [
        "user,role\nann,admin\nbob,user\n",
        "token,count\ntoken,3\ncount,2\n",
        "country,2010,2015,2020\nPeru,1.5,2,3\n",
        "0,1,2\n0.5,0.25,1.5\n",
    ],
)
def test_an_honest_header_needs_none(write, text):
    [found] = tables.schema(Data.load(write("t.csv", text))).values()
    assert ",".join(column.name for column in found.columns) == text.split()[0]


def test_commands_take_options_for_files_and_folders(empty_folder):
    save("m.pl", ROWS)
    save("data/t.tsv", 'a\t"5\nb\t6"\n')
    for data in (
        "data/t.tsv?header=no&quote=no",
        "data?header=no&quote=no",
        "data data/t.tsv?header=no&quote=no",
    ):
        printed = succeeds(f"query m.pl {data} -q row(N,V) --json").json
        assert [answer["query"] for answer in printed] == ["row(a,'\"5')", "row(b,'6\"')"]
    assert "no option heder" in refusal("check m.pl data?heder=no")
    assert "header must be one of" in refusal("check m.pl data?header=maybe")
    assert "has no column zip" in refusal("check m.pl data/t.tsv?quote=no&types=zip:text")
    assert "takes no options" in refusal("check m.pl m.pl?header=no")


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
