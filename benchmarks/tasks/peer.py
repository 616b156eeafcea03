"""Untuned LightGBM on aggregates that are written for each task, as a data scientist would."""

from pathlib import Path

import duckdb
import pandas as pd

_WINDOWS = ", ".join(
    f"count(*) FILTER (age <= {days}) n{days}, sum(v) FILTER (age <= {days}) v{days}, "
    f"sum(n) FILTER (age <= {days}) i{days}, avg(d) FILTER (age <= {days}) d{days}"
    for days in (7, 28, 91, 365)
)


def _share_late(column: str, hours: int) -> str:
    known = f"RANGE BETWEEN INTERVAL {hours} HOUR PRECEDING AND INTERVAL 8 HOUR PRECEDING"
    return f"avg(late::INT) OVER (PARTITION BY f.{column} ORDER BY f.time_hour {known})"


def _earlier(column: str, start: str = "UNBOUNDED") -> str:
    known = f"RANGE BETWEEN {start} PRECEDING AND INTERVAL 1 SECOND PRECEDING"
    return f"OVER (PARTITION BY {column} ORDER BY ts {known})"


_USER, _HOUR, _MOVIE = _earlier("userId"), _earlier("userId", "INTERVAL 1 HOUR"), _earlier("movieId")

# Each gives y, split, perhaps an owner, and the features.
QUERIES = {
    "churn": f"""
        WITH visits AS (
            SELECT household_id, min(transaction_timestamp) ts, sum(sales_value) v, count(*) n,
                sum(retail_disc) d
            FROM transactions GROUP BY household_id, basket_id),
        earlier AS (
            SELECT *, epoch(t - ts) / 86400 age FROM churn JOIN visits USING (household_id) WHERE ts < t),
        features AS (
            SELECT household_id, t, min(age) recency, max(age) tenure, {_WINDOWS} FROM earlier GROUP BY ALL)
        SELECT * EXCLUDE (household_id, t, churned), churned::INT y
        FROM churn LEFT JOIN features USING (household_id, t) LEFT JOIN demographics USING (household_id)
        WHERE split IS NOT NULL ORDER BY t, household_id""",
    "purchases": """
        WITH pairs AS (
            SELECT b.household_id AS owner, b.product_id, t, bought::INT y, split, count(ts) n,
                epoch(t - max(ts)) / 86400 recency, count(ts) FILTER (ts > t - INTERVAL 28 DAY) n28,
                count(ts) FILTER (ts > t - INTERVAL 91 DAY) n91
            FROM buys b LEFT JOIN transactions x
                ON x.household_id = b.household_id AND x.product_id = b.product_id AND ts < t
            GROUP BY 1, 2, 3, 4, 5)
        SELECT * EXCLUDE (product_id, t), sum(n91) OVER (PARTITION BY owner, t) h91,
            sum(n91) OVER (PARTITION BY product_id, t) p91, sum(n28) OVER (PARTITION BY product_id, t) p28
        FROM pairs ORDER BY t, 1, product_id""",
    "flights": f"""
        SELECT late::INT y, split, carrier, f.origin, dest, distance, sched_dep_time, sched_arr_time,
            w.* EXCLUDE (origin, time_hour), year, seats, engines, lat, lon, alt,
            {_share_late("origin", 32)} o, {_share_late("carrier", 32)} c, {_share_late("dest", 32)} d,
            {_share_late("carrier", 176)} c7
        FROM flights f
        LEFT JOIN weather w ON w.origin = f.origin AND w.time_hour = f.time_hour - INTERVAL 1 HOUR
        LEFT JOIN planes USING (tailnum) LEFT JOIN airports ON faa = dest ORDER BY flight_id""",
    "ratings": f"""
        SELECT rating y, split, genres, count(*) {_USER} un, avg(rating) {_USER} um,
            stddev(rating) {_USER} us, count(*) {_HOUR} hn, avg(rating) {_HOUR} hm, count(*) {_MOVIE} mn,
            avg(rating) {_MOVIE} mm, stddev(rating) {_MOVIE} ms
        FROM ratings JOIN movies USING (movieId) ORDER BY ts, userId, movieId""",
}


def _features(rows: pd.DataFrame) -> pd.DataFrame:
    found = rows.drop(columns=["y", "split", "owner"], errors="ignore")
    if "genres" in found:
        flags = found.pop("genres").str.get_dummies("|")
        found = found.join(flags.rename(columns=lambda name: "genre_" + "".join(filter(str.isalnum, name))))
    return found.apply(lambda each: each.astype(float if pd.api.types.is_numeric_dtype(each) else "category"))


def scored_test_part(name: str, folder: Path) -> pd.DataFrame:
    import lightgbm

    database = duckdb.connect(config={"threads": 1})
    for path in folder.glob("*.parquet"):
        database.read_parquet(str(path)).create_view(path.stem)
    rows = database.sql(QUERIES[name]).df()
    features = _features(rows)
    train, valid = (
        lightgbm.Dataset(features[rows.split == part], rows.y[rows.split == part])
        for part in ("train", "valid")
    )
    objective = "regression" if name == "ratings" else "binary"
    settings = {"objective": objective, "learning_rate": 0.05, "num_threads": 1, "verbose": -1}
    stopping = lightgbm.early_stopping(30, verbose=False)
    model = lightgbm.train(settings, train, 1000, valid_sets=[valid], callbacks=[stopping])
    is_test = rows.split == "test"
    return rows[is_test].assign(score=model.predict(features[is_test]))
