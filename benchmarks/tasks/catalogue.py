"""Each task's options for `init`, and its metric."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from pyneuro import Data
from pyneuro.scaffold import first_model

TOP = 10


def mean_average_precision(rows: pd.DataFrame) -> float:
    """Over the owners who have a positive row. Ties are shuffled."""
    ranked = rows.sample(frac=1, random_state=0).sort_values("score", ascending=False, kind="stable")
    precisions = []
    for _, labels in ranked.y.astype(float).groupby(ranked.owner):
        best = labels.to_numpy()[:TOP]
        if labels.any():
            precisions.append((best * best.cumsum() / np.arange(1, TOP + 1)).sum() / min(TOP, labels.sum()))
    return float(np.mean(precisions))


METRICS: dict[str, Callable[[pd.DataFrame], float]] = {
    "AUC": lambda rows: roc_auc_score(rows.y, rows.score),
    "RMSE": lambda rows: root_mean_squared_error(rows.y, rows.score),
    f"MAP@{TOP}": mean_average_precision,
}


@dataclass(frozen=True, slots=True)
class Task:
    target: str
    times: tuple[str, ...]
    known_after: str
    metric: str

    def model_text(self, data: Data) -> str:
        splits = f"{self.target.partition('.')[0]}.split"
        return first_model(data, self.target, time=self.times, splits=splits, known_after=self.known_after)

    def measure(self, rows: pd.DataFrame) -> float:
        """`rows` has the columns owner, y and score."""
        return METRICS[self.metric](rows)


_CHURN_TIMES = (
    "churn.t",
    "transactions.transaction_timestamp",
    "coupon_redemptions.redemption_date",
    "campaign_descriptions.start_date",
)
TASKS = {
    "churn": Task("churn.churned", _CHURN_TIMES, "14d", "AUC"),
    "purchases": Task("buys.bought", ("buys.t", "transactions.ts"), "28d", f"MAP@{TOP}"),
    "flights": Task("flights.late", ("flights.time_hour", "weather.time_hour"), "8h", "AUC"),
    "ratings": Task("ratings.rating", ("ratings.ts", "tags.ts"), "0s", "RMSE"),
}
