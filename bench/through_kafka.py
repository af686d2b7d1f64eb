"""The keyed window, from one topic of a real broker to another."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duck
import flink_peer
import weir_runs
from measure import BUILD, ROOT, Run, in_turns, measure
from queries import TABLES, Query, generate, window
from report import Section
from throughput import Bench

PARTITIONS = 4
JAVA = ["java", "-Xmx1g", "-cp", f"{BUILD}/services/kafka/*"]
FLINK_CONNECTOR = "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2"


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def broker(scratch: Path, topics: list[str]) -> Iterator[str]:
    subprocess.run([ROOT / "scripts" / "install-services", "kafka"], check=True)
    address, controller = free_address(), free_address()
    (settings := scratch / "broker.properties").write_text(f"""
        process.roles=broker,controller
        node.id=1
        controller.quorum.voters=1@{controller}
        controller.listener.names=CONTROLLER
        listeners=PLAINTEXT://{address},CONTROLLER://{controller}
        log.dirs={scratch}/broker
        log.retention.ms=-1
        offsets.topic.replication.factor=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1""")
    measure(*JAVA, "kafka.tools.StorageTool", "format", "-t", "d2Vpci1iZW5jaC1rYWZrYQ", "-c", settings)
    with open(scratch / "broker.log", "w") as log:
        process = subprocess.Popen([*JAVA, "kafka.Kafka", str(settings)], stdout=log, stderr=log)
    try:
        measure(*JAVA, ROOT / "bench" / "broker" / "CreateTopics.java", address, PARTITIONS, *topics)
        yield address
    finally:
        process.kill()
        process.wait()


def options(address: str, topic: str, format: str = "json") -> str:
    return (f"'connector' = 'kafka', 'properties.bootstrap.servers' = '{address}', 'topic' = '{topic}', "
            f"'format' = '{format}', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'")


def run_script(script: str) -> Run:
    with weir_runs.scratch_folder() as scratch:
        (scratch / "job.sql").write_text(script)
        return weir_runs.run_file(scratch / "job.sql")


def load(address: str, topic: str, events: int) -> None:
    """From one file, so that each partition is in the order of the events."""
    run_script(f"""
        CREATE TABLE lines (line STRING)
        WITH ('connector' = 'filesystem', 'path' = {duck.sql_text(generate(events, files=1) / "bid")},
              'format' = 'raw');
        CREATE TABLE topic (line STRING)
        WITH ({options(address, topic, "raw")}, 'sink.delivery-guarantee' = 'at-least-once');
        INSERT INTO topic SELECT * FROM lines""")


def script_of(query: Query, address: str, source: str, sink: str) -> str:
    columns = TABLES[TABLES.index("CREATE TABLE bid"):].split(" WITH (")[0]
    bids = f"{columns} WITH ({options(address, source)});\n"
    delivery = (f"'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '{sink}', "
                "'properties.transaction.timeout.ms' = '600000'")
    return bids + query.sql.replace("'connector' = 'blackhole'", f"{options(address, sink)}, {delivery}")


def check(query: Query, address: str, topic: str, events: int) -> None:
    """What is committed in the topic must be DuckDB's answer."""
    table = query.sql[:query.sql.index(";") + 1]
    copy = replace(query, sql=table).to_files().sql
    with weir_runs.scratch_folder() as scratch:
        run_script(table.replace(query.name, "topic").replace("'connector' = 'blackhole'", options(address, topic)) +
                   copy.replace("'${OUT}'", duck.sql_text(scratch / query.name)) +
                   f"INSERT INTO {query.name} SELECT * FROM topic")
        duck.check(query, generate(events, files=1), scratch / query.name)


def run_flink(bench: Bench, scratch: Path, checked: str, timed: str) -> Run:
    library = Path(flink_peer.class_path().split("*")[0])
    if not list(library.glob("flink-sql-connector-kafka*")):
        measure(
            "mvn", "--batch-mode", "dependency:copy", f"-Dartifact={FLINK_CONNECTOR}", f"-DoutputDirectory={library}"
        )
    (scratch / "checked").write_text(checked)
    (scratch / "timed").write_text(timed)
    return flink_peer.time_scripts(scratch, bench.flink_runs, {"state.backend.type": "hashmap"})


def keyed_window(bench: Bench) -> Section:
    query = window()
    with weir_runs.scratch_folder() as scratch, broker(scratch, ["few", "all", "weir", "flink", "timed"]) as address:
        load(address, "few", bench.checked_events)
        load(address, "all", bench.events)
        run_script(script_of(query, address, "few", "weir"))
        check(query, address, "weir", bench.checked_events)
        timed = script_of(query, address, "all", "timed")
        runs = {"Weir": in_turns(bench.runs, lambda: run_script(timed))[0]}
        if bench.with_flink:
            runs["Flink, heap"] = run_flink(bench, scratch, script_of(query, address, "few", "flink"), timed)
            check(query, address, "flink", bench.checked_events)
    section = bench.section_of(runs)
    if bench.with_flink:
        section.at_least("events in a CPU second, over Flink's",
                         runs["Flink, heap"].cpu_seconds / runs["Weir"].cpu_seconds, 5)
    return section
