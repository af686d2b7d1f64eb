"""Trains a small model on made-up orders, and scores a stream of further ones, an Arrow batch at a time."""

from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

import weir

FEATURES = ["price", "discount", "earlier_returns"]


def make_orders(count: int, seed: int) -> pa.Table:
    """Orders that are dear, or from those who return much, are more often returned."""
    draw = np.random.default_rng(seed)
    price, discount, earlier = draw.uniform(5, 200, count), draw.uniform(0, 0.5, count), draw.poisson(1, count)
    chance = 1 / (1 + np.exp(5 - 0.02 * price + 2 * discount - 1.2 * earlier))
    return pa.table({"id": np.arange(count), "price": price, "discount": discount, "earlier_returns": earlier,
                     "returned": draw.random(count) < chance})


def features_of(orders: pa.Table | pa.RecordBatch) -> Any:
    return np.column_stack([orders.column(name) for name in FEATURES])


def train() -> Any:
    orders = make_orders(5000, seed=1)
    return LogisticRegression(max_iter=1000).fit(features_of(orders), np.asarray(orders["returned"]))


def find_risky(orders: weir.Stream, model: Any) -> weir.Stream:
    # The model travels to the workers with the function that uses it.
    def score(batch: pa.RecordBatch) -> dict[str, Any]:
        return {"id": batch.column("id"), "risk": model.predict_proba(features_of(batch))[:, 1]}

    return orders.map(score, arrow=True, output={"id": int, "risk": float}).filter("risk > 0.5")


if __name__ == "__main__":
    new_orders = make_orders(20_000, seed=2)
    risky = find_risky(weir.Job("scoring").source(new_orders), train()).collect()
    returned = np.asarray(new_orders["returned"])
    print(f"{len(risky)} of {len(new_orders)} orders are risky. Of those, "
          f"{returned[np.asarray(risky['id'])].mean():.0%} were returned, and of all, {returned.mean():.0%}.")
