"""Questions to Complete Journey: the untouched `init` model with default training, beside a simple heuristic.

python -m benchmarks.tasks.questions
"""

import argparse
import logging
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
import torch

import pyneuro
from benchmarks.tasks.catalogue import METRICS, TOP
from benchmarks.tasks.tables import task_folder
from pyneuro import Data, Model
from pyneuro.scaffold import first_model

DAY = 86400


def both(metric: str, frame: pd.DataFrame) -> tuple[float, float]:
    ours, theirs = (METRICS[metric](frame.assign(score=frame[each])) for each in ("model", "heuristic"))
    return ours, theirs


def against_a_rate(database: duckdb.DuckDBPyConnection, label: str, heuristic: str) -> pd.DataFrame:
    """The label is of the next 14 days, and the heuristic of the last 91."""
    rows = "FROM lines WHERE lines.who = asked.who AND t >= now"
    return database.sql(f"""
        SELECT score AS model, (SELECT {label} {rows} AND t < now + {14 * DAY}) AS y,
            (SELECT {heuristic} {rows} - {91 * DAY} AND t < now) AS heuristic
        FROM asked""").df()


def churn(database: duckdb.DuckDBPyConnection) -> tuple[float, float]:
    frame = against_a_rate(database, "(count(*) = 0)::INTEGER", "-count(DISTINCT basket_id)")
    return both("AUC", frame)


def spending(database: duckdb.DuckDBPyConnection) -> tuple[float, float]:
    total = "coalesce(sum(sales_value), 0)"
    frame = against_a_rate(database, total, f"{total} * 14 / 91")
    return both("RMSE", frame)


def purchases(database: duckdb.DuckDBPyConnection) -> tuple[float, float]:
    """A product that was bought counts whether or not it was a candidate."""
    database.sql(f"""
        CREATE OR REPLACE TABLE queries AS SELECT DISTINCT who, now FROM asked;
        CREATE OR REPLACE TABLE bought AS SELECT DISTINCT who, now, product_id
            FROM queries JOIN lines USING (who) WHERE t >= now AND t < now + {28 * DAY}""")

    def mean_average_precision(scored: str) -> float:
        return database.sql(f"""
            WITH ranked AS (
                SELECT *, row_number() OVER (PARTITION BY who, now ORDER BY score DESC, product_id) AS place
                FROM ({scored}) QUALIFY place <= {TOP}),
            hits AS (
                SELECT who, now, row_number() OVER (PARTITION BY who, now ORDER BY place) / place AS precision
                FROM ranked JOIN bought USING (who, now, product_id)),
            sums AS (SELECT who, now, sum(precision) AS total FROM hits GROUP BY ALL)
            SELECT avg(coalesce(total, 0) / least(size, {TOP}))
            FROM (SELECT who, now, count(*) AS size FROM bought GROUP BY ALL) LEFT JOIN sums USING (who, now)
        """).fetchall()[0][0]

    ours = "SELECT who, now, product_id, score FROM asked"
    again = """SELECT who, now, product_id, (count(*), max(t)) AS score
        FROM queries JOIN lines USING (who) WHERE t < now GROUP BY ALL"""
    return mean_average_precision(ours), mean_average_precision(again)


@dataclass(frozen=True)
class Question:
    text: str
    within: str
    metric: str
    heuristic: str
    measure: Callable[[duckdb.DuckDBPyConnection], tuple[float, float]]


QUESTIONS = {
    "churn": Question("count(transactions) = 0", "14d", "AUC", "visits in 91 days", churn),
    "spending": Question("sum(transactions.sales_value)", "14d", "RMSE", "the rate of 91 days", spending),
    "purchases": Question("transactions.product_id", "28d", f"MAP@{TOP}", "buy it again", purchases),
}


def cutoffs(text: str, part: str) -> range:
    first, last = map(int, re.findall(rf"cutoffs\({part}, (\d+), (\d+)\)", text)[0])
    return range(first, last + 1, int(re.findall(r"First \+ Step \* (\d+)", text)[0]))


def run(question: Question, folder: Path, part: str, seeds: int) -> None:
    """Every household with an earlier purchase is scored at each of the part's cut-offs."""
    database = duckdb.connect(config={"threads": 1})
    database.read_parquet(str(folder / "transactions.parquet")).create_view("transactions")
    database.sql("""CREATE TABLE lines AS SELECT household_id AS who, epoch(transaction_timestamp) AS t,
        basket_id, product_id, sales_value FROM transactions""")
    start, data = time.process_time(), Data.load(folder)
    text = first_model(data, for_="transactions.household_id", predict=question.text, within=question.within)
    seconds, figures = {"init": time.process_time() - start, "train": 0.0, "predict": 0.0}, []
    for seed in range(seeds):
        start, model, data = time.process_time(), Model.from_text(text, seed=seed), Data.load(folder)
        pyneuro.train(model, data, seed=seed)
        trained = time.process_time()
        frames = [
            pyneuro.predict(model, data, at=now).to_frame().assign(now=now) for now in cutoffs(text, part)
        ]
        seconds["train"] += (trained - start) / seeds
        seconds["predict"] += (time.process_time() - trained) / seeds / len(frames)
        database.register("asked", pd.concat(frames).rename(columns={"household_id": "who"}))
        figures.append(question.measure(database))
    ours, heuristics = zip(*figures, strict=True)
    print(f"{question.text} within {question.within}: {question.metric} on the {part} part")
    print(f"  model      {statistics.fmean(ours):.4f}  ({', '.join(f'{each:.4f}' for each in ours)})")
    print(f"  heuristic  {heuristics[0]:.4f}  ({question.heuristic})")
    print(f"  CPU seconds: {', '.join(f'{name} {each:.0f}' for name, each in seconds.items())}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=QUESTIONS)
    parser.add_argument("--part", choices=("valid", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    logging.getLogger("pyneuro").setLevel(logging.ERROR)
    for name in [options.only] if options.only else QUESTIONS:
        run(QUESTIONS[name], task_folder("journey"), options.part, options.seeds)


if __name__ == "__main__":
    main()
