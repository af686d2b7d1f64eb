"""What earlier versions stored still opens, and damage to it is named."""

import json
import shutil

import pytest
from harness import ROOT

FORMATS = sorted(path.name for path in (ROOT / "tests" / "fixtures").glob("format-*"))
SQL_FORMATS = sorted(path.name for path in (ROOT / "tests" / "fixtures").glob("sql-format-*"))


@pytest.fixture(params=FORMATS)
def name(weir, request):
    shutil.copytree(ROOT / "tests" / "fixtures" / request.param, weir.folder, dirs_exist_ok=True)
    return request.param


def assert_as_expected(weir, summary, but=None):
    expected = json.loads((weir.folder / "expected.json").read_text())
    assert summary["state"] == "FINISHED"
    for node, counts in expected["ledger"].items():
        assert counts.items() <= summary["ledger"][node].items()
    for sink, rows in expected["tables"].items():
        assert sink == but or weir.table(f"results/{sink}") == rows


def test_coordinator_takes_up_the_stored_job(weir, name):
    (weir.folder / "store").rename(weir.folder / ".weir")
    weir.start_cluster(2)
    assert_as_expected(weir, weir.json("wait", name))


def test_checkpoint_of_the_killed_cluster_starts_a_run(weir, name):
    assert_as_expected(weir, weir.json("run", "job.yaml", "--from-savepoint", f"store/jobs/{name}"))


def test_savepoint_starts_a_run_at_another_parallelism(weir, name):
    summary = weir.json("run", "job.yaml", "--from-savepoint", "savepoint", "--fresh", "--parallelism", 3)
    assert_as_expected(weir, summary, but="copy")
    saved = weir.json("state", "inspect", "savepoint")["ledger"]["src"]["read"]
    assert 0 < saved == summary["ledger"]["src"]["read"] - len(weir.rows("results/copy"))


@pytest.mark.parametrize("folder", SQL_FORMATS)
def test_savepoint_of_every_sql_operator_starts_a_run(weir, folder):
    shutil.copytree(ROOT / "tests" / "fixtures" / folder, weir.folder, dirs_exist_ok=True)
    expected = json.loads((weir.folder / "expected.json").read_text())
    assert weir.table("results") != expected
    weir("run", "job.sql", "--from-savepoint", "savepoint", "--parallelism", 3, "--set", "RATE=100000")
    assert weir.table("results") == expected


def test_every_node_of_the_savepoint_can_be_dumped(weir, name):
    nodes = [node["node"] for node in weir.json("state", "inspect", "savepoint")["nodes"]]
    dumps = [weir.json("state", "inspect", "savepoint", node) for node in nodes]
    kinds = {entry["kind"] for dump in dumps for entry in dump["entries"]}
    assert kinds >= {"key", "timer", "slice", "session", "window", "row"}


@pytest.mark.parametrize("pattern", ["checkpoint-*", "shared/*.sst", "shared/*MANIFEST*", "shared/*CURRENT"])
@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
def test_damaged_or_missing_file_is_named_and_nothing_runs(weir, name, pattern, harm):
    victim = min((weir.folder / "savepoint").glob(pattern))
    data = victim.read_bytes()
    victim.unlink()
    if harm != "remove":
        victim.write_bytes(data[:-1] + (bytes([data[-1] ^ 1]) if harm == "flip" else b""))
    named = "checkpoint-" if pattern == "checkpoint-*" else victim.name
    before = weir.table("results/slides")
    start = ["job.yaml", "--from-savepoint", "savepoint", "--allow-duplicates"]
    for command in [["state", "inspect", "savepoint"], ["check", *start], ["run", *start, "--fresh"]]:
        error = weir(*command, expect=1).stderr
        assert named in error and ("missing" if harm == "remove" else "damaged") in error
    assert weir.table("results/slides") == before
