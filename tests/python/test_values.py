"""Every type goes to Python and back, by row and by batch, and results are not copied."""

import json
from dataclasses import asdict, dataclass, fields
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import weir


@dataclass
class Place:
    city: str | None
    codes: list[int] | None


@dataclass(kw_only=True)
class Everything:
    id: int
    flag: bool | None = None
    small: Annotated[int | None, "int"] = None
    real: float | None = None
    money: Annotated[Decimal | None, "decimal(38,3)"] = None
    text: str | None = None
    blob: bytes | None = None
    day: date | None = None
    ts: datetime | None = None
    flags: list[bool] | None = None
    counts: dict[str, list[int]] | None = None
    place: Place | None = None
    places: list[Place] | None = None


ROWS = [
    Everything(id=-2**63, flag=True, small=-2**31, real=-0.5, money=Decimal("-" + "9" * 35 + ".999"), text="né 😀\0",
               blob=b"\0\xff", day=date.min, ts=datetime.min.replace(tzinfo=timezone.utc), flags=[True, None, False],
               counts={"a": [1, None], "": None}, place=Place("Oslo", [1]), places=[None, Place(None, None)]),
    Everything(id=0),
    *[Everything(id=n, flag=n % 2 == 0, text="x" * n, flags=[True] * n, counts={str(n): [n]}) for n in range(1, 11)],
    Everything(id=2**63 - 1, flag=False, small=2**31 - 1, real=float("inf"), money=Decimal("0.001"), text="", blob=b"",
               day=date.max, ts=datetime.max.replace(tzinfo=timezone.utc), flags=[], counts={}, place=Place("", []),
               places=[]),
]


def as_dicts(table):
    return table.sort_by("id").to_pylist(maps_as_pydicts="strict")


def test_all_types_pass_through_functions_of_each_form():
    def check(row: Everything) -> Everything:
        if row not in ROWS:
            raise ValueError(row)
        return row

    def in_two_slices(batch):
        batch.validate(full=True)
        return pa.Table.from_batches([batch.slice(0, 3), batch.slice(3)])

    job = weir.Job(parallelism=1)
    rows = job.source(ROWS).map(check).map(dict).filter(lambda row: True)
    from_rows, from_batches = job.collect(rows, rows.map(in_two_slices, arrow=True).map(check))
    assert as_dicts(from_rows) == as_dicts(from_batches) == [asdict(row) for row in ROWS]
    assert from_rows.schema.names == [field.name for field in fields(Everything)]
    assert from_rows.schema.field("ts").type == pa.timestamp("us", "UTC")


def test_the_engine_and_python_agree_on_what_values_mean(cli):
    written = {"id": 1, "flag": True, "small": 7, "real": 0.25, "money": -1.125, "text": "é", "blob": "AP8=",
               "day": "1969-12-31", "ts": "1969-12-31T23:59:59.999999Z", "flags": [False, None], "counts": {"a": [1]},
               "place": {"city": "Oslo", "codes": None}, "places": [None, {"city": None, "codes": [2]}]}
    meant = Everything(id=1, flag=True, small=7, real=0.25, money=Decimal("-1.125"), text="é", blob=b"\0\xff",
                       day=date(1969, 12, 31), ts=datetime(1969, 12, 31, 23, 59, 59, 999999, timezone.utc),
                       flags=[False, None], counts={"a": [1]}, place=Place("Oslo", None),
                       places=[None, Place(None, [2])])

    def swap(row: Everything) -> Everything:
        return meant if row == meant else Everything(id=0, text=repr(row))

    cli.write("in.jsonl", json.dumps(written))
    job = weir.Job(parallelism=1)
    job.source("file", path="in.jsonl", schema=Everything).map(swap).sink("file", path="out")
    job.run()
    assert cli.rows("out") == [written]


def test_types_that_only_expressions_make():
    job = weir.Job(parallelism=1)
    odd = job.sql("SELECT ARRAY[NULL] AS nothing, INTERVAL '2' SECOND AS span FROM t", t=job.source(ROWS[:1]))
    rows = odd.map(dict).map(lambda batch: batch, arrow=True).collect().to_pylist()
    assert rows == [{"nothing": [None], "span": timedelta(seconds=2)}]


def test_pandas_and_polars_read_the_mapped_result_in_place():
    result = weir.Job(parallelism=1).source(pa.table({"n": range(3000)})).select({"n": "n * 2"}).collect()
    address = result["n"].chunk(0).buffers()[1].address
    mappings = [line.split() for line in Path("/proc/self/maps").read_text().splitlines() if ".arrow" in line]
    assert any(int(span.split("-")[0], 16) <= address < int(span.split("-")[1], 16) for span, *_ in mappings)
    in_pandas = result.to_pandas(types_mapper=pd.ArrowDtype)["n"]
    in_polars = pl.from_arrow(result, rechunk=False)["n"]
    assert pa.chunked_array(pa.array(in_pandas)).chunk(0).buffers()[1].address == address
    assert in_polars.get_chunks()[0].to_arrow().buffers()[1].address == address
    assert in_pandas.sum() == in_polars.sum() == 2999 * 3000


def test_input_may_be_a_dataframe_or_dicts():
    expected = [{"id": 1, "name": None, "ts": datetime(2026, 1, 1, tzinfo=timezone.utc)},
                {"id": 2, "name": "b", "ts": None}]
    naive = [{"id": 1, "name": None, "ts": datetime(2026, 1, 1)}, {"id": 2, "name": "b"}]
    in_pandas = pd.DataFrame(naive, index=[7, 9]).astype({"name": "category", "id": "int8"})
    job = weir.Job(parallelism=1)
    *tables, empty = job.collect(*map(job.source, [naive, in_pandas, pl.DataFrame(naive)]),
                                 job.source([], schema={"id": "bigint"}))
    assert [as_dicts(table) for table in tables] == [expected] * 3
    assert empty == pa.table({"id": pa.array([], pa.int64())})


@pytest.mark.parametrize("data, schema, message", [
    ([], None, "give a `schema`"),
    (42, None, "cannot be a source"),
    ([{"a": 1.5}], {"a": int}, "column a is of type bigint, and cannot hold 1.5"),
    ([{"a": Decimal("99.995")}], {"a": "decimal(4,2)"}, "cannot hold Decimal"),
    ([{"a": "text"}], {"a": list[str]}, "cannot hold 'text'"),
    ([{"a": 1}], {"a": Decimal}, "a Decimal needs its digits"),
    (pa.table({"a": [1.5]}), {"a": int}, "column a is of type bigint"),
    (pa.table({"a": pa.array([1], pa.time32("s"))}), None, r"a: no column can hold Arrow's time32\[s\]"),
])
def test_values_that_do_not_fit_are_refused(data, schema, message):
    with pytest.raises(weir.InvalidJob, match=message):
        weir.Job().source(data, schema=schema)
