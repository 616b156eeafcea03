"""No conversion loses information, and a wanted type gives the same atoms from every kind of table."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from user_support import save, values

from pyneuro import Data, DataError, tables
from pyneuro.data.binding.catalog import Catalog
from pyneuro.ir.program import Column

pytestmark = pytest.mark.usefixtures("empty_folder")

LONG_DECIMALS = [Decimal("12345678901234567.01"), Decimal("12345678901234567.02")]
NANOSECONDS = np.array(["2024-01-01T00:00:00.000000001", "2024-01-01T00:00:00.000000002"], "datetime64[ns]")


def holders(series):
    """One column as a frame of each library, and as Parquet."""
    frame = pl.DataFrame({"x": series})
    frame.write_parquet("t.parquet")
    objects = pd.DataFrame({"x": pd.Series(series.to_list(), dtype=object)})
    nullable = pd.array(series.to_list(), "UInt64" if series.dtype == pl.UInt64 else None)
    frames = [frame, objects, pd.DataFrame({"x": nullable})]
    return [Data.load("t.parquet"), *(Data.from_tables({"t": each}) for each in frames)]


def listed(cells):
    return [None if null else value for value, null in zip(cells.values.tolist(), cells.null, strict=True)]


def queried(data, query="SELECT x FROM t"):
    with Catalog(data.tables) as catalog:
        return listed(catalog.query(query, "the query").cells("x"))


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (pl.Series([2**60 + 1, None]), [2**60 + 1, None]),
        (pl.Series([2**63 + 1, None], dtype=pl.UInt64), [2**63 + 1, None]),
        (pl.Series([Decimal(2**70 + 1), None]), [2**70 + 1, None]),
        (pl.Series([Decimal("0.00000001"), Decimal(3)]), [1e-8, 3.0]),
        (pl.Series([0.1 + 0.2, float("nan"), None]), [0.1 + 0.2, None, None]),
        (pl.Series(["007", "a  ", "", "NA", None]), ["007", "a  ", "", "NA", None]),
        (pl.Series([True, None]), [True, None]),
        (pl.Series([date(9999, 12, 31), None]), [253402214400, None]),
        (pl.Series([datetime(2024, 1, 1, 0, 0, 0, 1, UTC), None]), [1704067200.000001, None]),
        (pl.Series([datetime(1970, 1, 1, 2)]).dt.replace_time_zone("Etc/GMT-1"), [3600]),
    ],
)
def test_frames_parquet_and_queries_give_the_same_cells(series, expected):
    for data in holders(series):
        assert repr(listed(tables.read(data, "t", ["x"])["x"])) == repr(queried(data)) == repr(expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([np.int64(1), "a", None], ["1", "a", None]),
        ([np.arange(2), np.arange(1)], ["[0 1]", "[0]"]),
        ([datetime(1970, 1, 1, 2, tzinfo=timezone(timedelta(hours=1))), date(1970, 1, 2)], [3600, 86400]),
    ],
)
def test_mixed_columns(cells, expected):
    assert queried(Data.from_tables({"t": pd.DataFrame({"x": pd.Series(cells, dtype=object)})})) == expected


def test_bytes_are_no_number():
    with pytest.raises(DataError, match="row 0: column x: .* is not a number"):
        tables.read(Data.from_tables({"t": pd.DataFrame({"x": [b"1"]})}), "t", [Column("x", "integer")])


def test_a_query_computes_with_exact_decimals():
    for data in holders(pl.Series([Decimal("0.1"), Decimal("0.2")])):
        assert queried(data, "SELECT sum(x) AS x FROM t") == [0.3]
    for data in holders(pl.Series([Decimal(1000)], dtype=pl.Decimal(38, 18))):
        assert queried(data, "SELECT x * x * x AS x FROM t") == [1e9]


@pytest.mark.parametrize("cells", [LONG_DECIMALS, NANOSECONDS])
def test_two_arguments_never_become_one_float(cells):
    save("t.csv", "x\n" + "".join(f"{cell}\n" for cell in cells))
    pl.DataFrame({"x": cells}).write_parquet("t.parquet")
    for data in (
        Data.load("t.csv"),
        Data.load("t.parquet"),
        Data.from_tables({"t": pd.DataFrame({"x": cells})}),
    ):
        for table in ("t", 'sql("SELECT x FROM t")'):
            with pytest.raises(DataError, match="would be one float: give the column the type :text"):
                values(f":- input(p/1). :- source(p/1, {table}, [x]). q(X) <= p(X).", data, "q(X)")
        assert len(values(":- input(p/1). :- source(p/1, t, [x:text]). q(X) <= p(X).", data, "q(X)")) == 2
        assert len(values(":- input(p/1, []). :- source(p/1, t, [rowid], [value(x)]).", data, "p(X)")) == 2
    with pytest.raises(DataError, match="row 1: .* would be one float"):
        Data.from_columns("p", cells)


@pytest.mark.parametrize(
    ("cells", "wanted", "expected"),
    [
        (["1", "2", "007", "1.50", "NA"], "text", ["1", "2", "007", "1.50", "NA"]),
        (["TRUE", "false"], "text", ["TRUE", "false"]),
        (["01/02/2024"], "text", ["01/02/2024"]),
        (["1", "2", "NaN"], "float", [1.0, 2.0, None]),
        (["1.0", "2e1", ""], "integer", [1, 20, None]),
        (["1", "0", "T"], "boolean", [True, False, True]),
        *((["", ""], kind, [None, None]) for kind in ("integer", "float", "text", "date", "boolean")),
    ],
)
def test_a_wanted_type_does_not_depend_on_todays_cells(cells, wanted, expected):
    save("t.csv", "k,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert repr(listed(tables.read(Data.load("t.csv"), "t", [Column("x", wanted)])["x"])) == repr(expected)


@pytest.mark.parametrize("test", ["x > 0", "x = 'a'", "x < DATE '2024-01-31'"])
def test_an_empty_column_fits_any_query(test):
    save("t.csv", "k,x\na,\n")
    assert queried(Data.load("t.csv"), f"SELECT count(*) AS x FROM t WHERE {test}") == [0]


def test_the_parts_of_a_parquet_table_may_differ(tmp_path):
    (tmp_path / "t.parquet").mkdir()
    for part, cell in enumerate([1, 2.5]):
        pl.DataFrame({"x": [cell]}).write_parquet(tmp_path / f"t.parquet/{part}.parquet")
    assert queried(Data.load(tmp_path / "t.parquet")) == [1.0, 2.5]
