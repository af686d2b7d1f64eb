"""Each example that needs a service does what its README says."""

import json
import re
import shutil
from decimal import Decimal

import duckdb
import pytest
from harness import ROOT, eventually
from servers import PASSWORD, new_name


@pytest.fixture
def example(weir, monkeypatch):
    def start(name):
        shutil.copytree(ROOT / "examples" / name, weir.folder, dirs_exist_ok=True)
        weir.start_cluster(2)

    monkeypatch.setenv("PGUSER", "ann")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return start


def test_kafka_to_postgres(weir, example, kafka, postgres):
    example("kafka-to-postgres")
    postgres((weir.folder / "tables.sql").read_text())
    kafka.send(topic := kafka.topic(), ({"value": line} for line in (weir.folder / "orders.jsonl").open()))
    weir(
        "submit", "job.yaml", f"--set=BROKERS={kafka.brokers}", f"--set=TOPIC={topic}", f"--set=DATABASE={postgres.url}"
    )
    eventually(
        lambda: postgres("SELECT store, total FROM revenue ORDER BY 1") == [("north", Decimal("13.75")), ("south", 7)]
    )


def test_kinesis_to_parquet(weir, moto, s3, example):
    example("kinesis-to-parquet")
    kinesis, stream = moto.client("kinesis"), new_name()
    kinesis.create_stream(StreamName=stream, ShardCount=2)
    record = re.search("--data '(.*)'", (weir.folder / "README.md").read_text())[1]
    for data in [record, "no JSON"]:
        kinesis.put_record(StreamName=stream, PartitionKey="a", Data=data)
    weir("submit", "job.yaml", "--set=BUCKET=lake", f"--set=STREAM={stream}", "--set=EVERY=100ms")
    weir.await_count("clicks", "read", 2, "kinesis-to-parquet")
    weir("stop", "kinesis-to-parquet")
    for prefix in ["clicks", "unreadable-clicks"]:
        s3.download(prefix, weir.folder)
    assert duckdb.sql(f"SELECT tags FROM '{weir.folder}/clicks/dt=2026-01-01/*.parquet'").fetchall() == [
        (json.loads(record)["tags"],)
    ]
    assert [row["text"] for row in weir.rows("unreadable-clicks")] == ["no JSON"]


def test_enriched_orders(weir, example, postgres):
    example("enriched-orders")
    postgres((weir.folder / "tables.sql").read_text())
    weir("submit", "job.sql", "--set=PGHOST=127.0.0.1", f"--set=PGPORT={postgres.port}")
    eventually(lambda: postgres("SELECT id, tier FROM enriched_orders ORDER BY 1") == [(10, "basic"), (11, None)])
    postgres(re.search("```sql\n(.*)", (weir.folder / "README.md").read_text())[1])
    eventually(lambda: postgres("SELECT id, tier FROM enriched_orders") == [(10, "gold")])
