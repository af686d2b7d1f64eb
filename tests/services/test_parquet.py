import json
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import canonical, lines_of

SCHEMA = """{b: boolean, i: int, l: bigint, d: double, m: "decimal(30,2)", s: string, y: bytes, day: date,
             ts: timestamp, a: "array<row<x int, t array<string>>>", p: "map<string,decimal(4,1)>"}"""
AS_JSON = [{"b": True, "i": -1, "l": 2**62, "d": 0.1, "m": -12.5, "s": "é\n", "y": "AP8=", "day": "1969-12-31",
            "ts": "2026-01-01T10:00:00.000001Z", "a": [{"x": 1, "t": ["u", None]}, None, {"x": None, "t": []}],
            "p": {"k": 1.5, "none": None}}]
AS_JSON.append(dict.fromkeys(AS_JSON[0]))
AS_PYTHON = [AS_JSON[0] | {"m": Decimal("-12.50"), "y": b"\0\xff", "day": date(1969, 12, 31),
                           "ts": datetime(2026, 1, 1, 10, 0, 0, 1, timezone.utc),
                           "p": [("k", Decimal("1.5")), ("none", None)]}, AS_JSON[1]]


def job(path, schema=SCHEMA, sink="", source=""):
    return f"""
        sources:
          src: {{connector: file, path: {path}, schema: {schema}, {source}}}
        sinks:
          out: {{from: src, connector: file, path: out, {sink}}}
          bad: {{from: src.malformed, connector: file, path: bad}}"""


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "none"])
def test_what_weir_writes_reads_equal_in_pyarrow_and_duckdb(weir, codec):
    weir.write("in.jsonl", lines_of(AS_JSON * 3000))
    weir.run(job("in.jsonl", sink=f"format: parquet, compression: {codec}"))
    assert pq.read_table(weir.folder / "out").to_pylist() == AS_PYTHON * 3000
    by_duckdb = duckdb.sql(f"FROM '{weir.folder}/out/*.parquet'").arrow().read_all()
    assert by_duckdb.to_pylist() == AS_PYTHON * 3000


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb"])
def test_what_they_write_reads_equal_in_weir(weir, writer):
    table = pa.Table.from_pylist(AS_PYTHON * 3000, pa.schema({
        "b": pa.bool_(), "i": pa.int8(), "l": pa.uint64(), "d": pa.float64(), "m": pa.decimal128(9, 3),
        "s": pa.dictionary(pa.int32(), pa.string()), "y": pa.large_binary(), "day": pa.date32(),
        "ts": pa.timestamp("ns", "UTC"), "a": pa.large_list(pa.struct({"t": pa.list_(pa.string()), "x": pa.int64()})),
        "p": pa.map_(pa.string(), pa.decimal128(4, 1))}))
    path = weir.folder / "in.parquet"
    (
        pq.write_table(table, path, row_group_size=1001)
        if writer == "pyarrow"
        else duckdb.from_arrow(table).to_parquet(str(path))
    )
    weir.run(job("in.parquet"))
    assert weir.rows("out") == AS_JSON * 3000


def test_init_takes_the_files_types_and_finds_its_time_and_key(weir):
    weir.write("in.jsonl", lines_of(AS_JSON))
    weir.run(job("in.jsonl", sink="format: parquet"))
    weir("init", weir.files("out")[0], "--output", "types.yaml")
    assert [json.loads(line) for line in weir("run", "types.yaml").stdout.splitlines()] == AS_JSON
    times = [datetime(2026, 1, 1, 0, 0, second) for second in [0, 2, 1, 3]]
    pq.write_table(pa.table({"code": ["1", "2", "1", "1"], "a b": [{"at: x": time} for time in times],
                             "nothing": pa.nulls(4)}), weir.folder / "unnamed")
    made = weir.json("init", "unnamed")["job"]
    for part in ["format: parquet", "code: string", "out_of_orderness: 1s", "key: [code]", "nothing: string"]:
        assert part in made
    assert weir.json("run", "unnamed.yaml")["ledger"]["counts"]["out"] == 4
    assert weir.json("sql", "--execute", "SELECT code FROM 'unnamed' WHERE code > '1'") == {"rows": [{"code": "2"}]}


def test_init_names_a_file_that_it_cannot_learn_from(weir):
    pq.write_table(pa.table({"n": pa.array([], pa.int32())}), path := weir.folder / "empty.parquet")
    weir.write("cut.parquet", path.read_bytes()[:-9])
    weir.write("text.parquet", "n\n1\n")
    for name, cause in {"empty": "has no rows", "cut": "cannot be read as Parquet", "text": "is named as"}.items():
        assert f"{name}.parquet {cause}" in weir("init", name + ".parquet", expect=2).stderr


def test_only_the_columns_that_are_used_are_read(weir):
    pq.write_table(pa.table({"N": [1, 2], "unused": ["a", "b"]}), path := weir.folder / "in.parquet")
    damaged, chunk = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(0).column(1)
    damaged[chunk.dictionary_page_offset:chunk.dictionary_page_offset + 20] = b"\xff" * 20
    path.write_bytes(damaged)
    assert "in.parquet cannot be read as Parquet" in weir.run(job("in.parquet", "{unused: string}"), expect=1)["error"]
    for select, rows in [
        ("n, absent", [{"n": 1, "absent": None}, {"n": 2, "absent": None}]),
        ("count(*) AS n", [{"n": 2}]),
    ]:
        weir.write("job.sql", f"""
            CREATE TABLE src (n INT, unused STRING, absent INT)
            WITH ('connector' = 'filesystem', 'path' = 'in.parquet', 'format' = 'parquet');
            CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
            AS SELECT {select} FROM src""")
        weir("run", "job.sql", "--fresh")
        assert weir.table("out") == canonical(rows)


def test_a_value_that_does_not_fit_is_a_malformed_row(weir):
    pq.write_table(
        pa.table({"n": [1, 2**40, 3], "ts": pa.array([0, 0, 2**62], pa.timestamp("us"))}), weir.folder / "in.parquet"
    )
    weir.run(job("in.parquet", "{n: int, ts: timestamp}"))
    assert [row["position"] for row in weir.rows("bad")] == [2, 3] and len(weir.rows("out")) == 1


@pytest.mark.parametrize("content", [b"", b"PAR1", b"not Parquet at all", b"PAR1" + b"\xff" * 50 + b"\x20\0\0\0PAR1"])
def test_a_file_that_is_no_parquet_is_named(weir, content):
    weir.write("in.parquet", content)
    assert "in.parquet cannot be read as Parquet" in weir.run(job("in.parquet"), expect=1)["error"]


def test_partitions_that_roll_hold_each_row_once_after_kills(weir):
    pq.write_table(pa.table({"id": range(30000)}), weir.folder / "in.parquet", row_group_size=7000)
    sink = "format: parquet, partition_by: {part: id % 3}, roll: {every: 1h}"
    weir.write(
        "job.yaml", job("in.parquet", "{id: bigint}", sink, "rate: 10000") + "\n        checkpoint: {interval: 50ms}"
    )
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    for rows in [1, 9000]:
        weir.await_count("src", "read", rows)
        weir("cluster", "kill-worker")
    weir("wait", "job")
    assert duckdb.sql(f"SELECT id, part FROM '{weir.folder}/out/*/*.parquet' ORDER BY id").fetchall() == [
        (i, i % 3) for i in range(30000)]
