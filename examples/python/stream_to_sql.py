"""Parses a log in Python, finds each minute's median in SQL, and is back in Python to say when a page gets slow."""

import argparse
import statistics
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import weir

HERE = Path(__file__).parent


class Line(NamedTuple):
    text: str
    ts: datetime


class Request(NamedTuple):
    page: str
    millis: int
    ts: datetime


class Minute(NamedTuple):
    page: str
    minute: datetime
    median: float


class Slowdown(NamedTuple):
    page: str
    minute: datetime
    before: float
    median: float


def requests_in(line: Line) -> Iterator[Request]:
    match line.text.split():
        case ["GET", url, millis] if millis.isdigit():
            yield Request(url.partition("?")[0], int(millis), line.ts)


class Median(weir.Aggregate):
    def create(self) -> list[int]:
        return []

    def add(self, values: list[int], value: int) -> list[int]:
        values.append(value)
        return values

    def merge(self, values: list[int], others: list[int]) -> list[int]:
        return values + others

    def result(self, values: list[int]) -> float | None:
        return statistics.median(values) if values else None


class Slowdowns(weir.Process):
    output = Slowdown
    before = weir.ValueState[float]()

    def on_row(self, row: Minute, context: weir.Context) -> None:
        if self.before.value is not None and row.median >= 2 * self.before.value:
            context.emit(Slowdown(row.page, row.minute, self.before.value, row.median))
        self.before.value = row.median


def find_slowdowns(job: weir.Job, log: Path, **file_settings: Any) -> weir.Stream:
    lines = job.source("file", path=log, schema=Line, time={"column": "ts", "out_of_orderness": "5s"}, **file_settings)
    job.add_function(Median())
    minutes = job.sql("""
        SELECT page, window_start AS `minute`, window_time, median(millis) AS median
        FROM TABLE(TUMBLE(TABLE requests, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
        GROUP BY page, window_start, window_end, window_time
        """, requests=lines.flat_map(requests_in, time="ts"), name="minutes")
    return minutes.key_by("page").process(Slowdowns(), ordered=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, default=HERE / "requests.csv")
    for row in find_slowdowns(weir.Job("slowdowns"), parser.parse_args().log).rows():
        print("{minute:%H:%M} {page} went from {before:g} to {median:g} ms".format(**row))
