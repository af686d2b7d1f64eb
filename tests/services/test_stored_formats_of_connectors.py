"""What an earlier version stored of its connectors still opens. See tests/fixtures/README.md."""

import json
import shutil

import pytest
from harness import ROOT, canonical, lines_of
from mocks import OldStream
from trials import events

ROWS = events(200)


@pytest.fixture
def settings(weir, kafka, postgres, s3, serve, monkeypatch):
    """Gives the services what they held when the checkpoint was taken, and returns the job's flags."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "services-format-1", weir.folder, dirs_exist_ok=True)
    kafka.send(kafka.topic(name="stored"), ({"key": row["k"], "value": row} for row in ROWS))
    s3.s3.put_object(Bucket="lake", Key="stored/in.jsonl", Body=lines_of(ROWS))
    postgres(f"""CREATE TABLE stored (id int PRIMARY KEY);
                 INSERT INTO stored SELECT generate_series(0, {len(ROWS) - 1});
                 CREATE TABLE stored_even (id int CHECK (id % 2 = 0), k text, ts text);
                 CREATE TABLE stored_all (id int, k text, ts text)""")
    monkeypatch.setenv("POSTGRES", postgres.url)
    return ["--set", f"BROKERS={kafka.brokers}", "--set", f"KINESIS={serve(OldStream(ROWS)).url}"]


def test_positions_changelog_state_and_rows_written_ahead_start_a_run(weir, postgres, settings):
    read = json.loads((weir.folder / "read.json").read_text())
    assert all(13 < count < len(ROWS) for count in read.values())
    weir("run", "job.yaml", "--from-savepoint", "savepoint", "--parallelism", 3, "--set", "RATE=100000", *settings)
    for source in ["stream", "table"]:
        assert weir.rows(f"results/{source}") == [{"id": row["id"]} for row in ROWS[read[source]:]]
    # A key comes every 13 rows, so the first retractions are of rows that only the state has.
    assert canonical(weir.rows("results/topic")) == canonical(
        {"_op": op, "k": row["k"], "id": row["id"] - back} for row in ROWS[read["topic"]:]
        for op, back in [("-U", 13), ("+U", 0)])
    assert canonical(row for row, in postgres("SELECT to_json(t) FROM stored_all t")) == canonical(ROWS)
    assert postgres("SELECT id FROM stored_even ORDER BY id") == [
        (row["id"],) for row in ROWS[read["objects"]:] if row["id"] % 2 == 0]
    assert canonical(json.loads(row["row"]) for row in weir.rows("results/refused")) == canonical(ROWS[1::2])
