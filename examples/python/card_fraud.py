"""Finds a small payment that a large one follows within a minute. What is small and large changes while it runs."""

import argparse
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import weir

HERE = Path(__file__).parent
WITHIN = timedelta(minutes=1)
Money = Annotated[Decimal, "decimal(12,2)"]


@dataclass
class Payment:
    card: str
    amount: Money
    ts: datetime


@dataclass
class Rule:
    """From `ts` on, payments up to `small` are small, and those from `large` are large."""

    small: Money
    large: Money
    ts: datetime


@dataclass
class Alert:
    card: str
    small: Money
    large: Money
    ts: datetime


class CardFraud(weir.Process):
    output = Alert
    rules = weir.BroadcastState[str, Rule]()
    last_small = weir.ValueState[Payment]()

    def on_broadcast(self, rule: Rule, context: weir.Context) -> None:
        self.rules["current"] = rule

    def on_row(self, payment: Payment, context: weir.Context) -> None:
        rule, small = self.rules.get("current"), self.last_small.value
        if rule is None or rule.small < payment.amount < rule.large:
            return
        if small:
            context.cancel_timer(small.ts + WITHIN)
            self.last_small.clear()
        if payment.amount <= rule.small:
            self.last_small.value = payment
            context.set_timer(payment.ts + WITHIN)
        elif small:
            context.emit(Alert(payment.card, small.amount, payment.amount, payment.ts))

    def on_timer(self, time: datetime, context: weir.Context) -> None:
        self.last_small.clear()


def find_fraud(job: weir.Job, data: Path, **file_settings: Any) -> weir.Stream:
    time = {"column": "ts", "out_of_orderness": "30s"}
    payments = job.source("file", path=data / "payments.csv", schema=Payment, time=time, **file_settings)
    rules = job.source("file", path=data / "rules.csv", schema=Rule, time=time)
    # In order, each payment meets the rule of its own time, whichever file is read faster.
    return payments.key_by("card").process(CardFraud(), broadcast=rules, ordered=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=HERE, help="a folder with payments.csv and rules.csv")
    for alert in find_fraud(weir.Job("card-fraud"), parser.parse_args().data).collect().sort_by("ts").to_pylist():
        print("{ts:%H:%M:%S} {card} paid {small} and then {large}".format(**alert))
