"""Runs the function of in_weir.py in PyFlink: once into files, which also warms the JVM, and then timed.

Its one argument is JSON, and it prints the seconds of each timed run.
"""

# PyFlink is in an environment of its own.
# mypy: disable-error-code="import-not-found, misc"

import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from pyflink.common import Configuration, Row, Types
from pyflink.datastream import KeyedProcessFunction, StreamExecutionEnvironment
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table import StreamTableEnvironment


class EveryTenth(KeyedProcessFunction):
    def open(self, runtime_context: Any) -> None:
        self.bids = runtime_context.get_state(ValueStateDescriptor("bids", Types.LONG()))

    def process_element(self, bid: Any, context: Any) -> Iterator[Any]:
        bids = (self.bids.value() or 0) + 1
        self.bids.update(bids)
        if bids % 10 == 0:
            yield Row(bid[0], bids)


def run(settings: dict[str, str], bids: str, sink: str) -> float:
    """Returns the seconds from when the job runs to its end."""
    configuration = Configuration()
    for key, value in settings.items():
        configuration.set_string(key, value)
    tables = StreamTableEnvironment.create(StreamExecutionEnvironment.get_execution_environment(configuration))
    tables.execute_sql(f"""CREATE TABLE bid (auction BIGINT, bidder BIGINT, price BIGINT)
                           WITH ('connector' = 'filesystem', 'path' = {bids}, 'format' = 'json')""")
    tables.execute_sql(f"CREATE TABLE tenths (auction BIGINT, bids BIGINT) WITH ({sink})")
    keyed = tables.to_data_stream(tables.from_path("bid")).key_by(lambda bid: bid[0], Types.LONG())
    tenths = keyed.process(EveryTenth(), Types.ROW([Types.LONG(), Types.LONG()]))
    job = tables.from_data_stream(tenths).execute_insert("tenths").get_job_client()
    # Python's own JobStatus lacks the first of these.
    while job._j_job_client.getJobStatus().get().name() in ("INITIALIZING", "CREATED"):
        time.sleep(0.01)
    start = time.perf_counter()
    job.get_job_execution_result().result()
    return time.perf_counter() - start


def main() -> None:
    # Else a local job runs all its functions in this one process, on one core.
    os.environ["_python_worker_execution_mode"] = "process"
    given = json.loads(sys.argv[1])
    run(given["settings"], given["sample"], f"'connector' = 'filesystem', 'format' = 'json', 'path' = {given['out']}")
    for _ in range(given["runs"]):
        print(seconds := run(given["settings"], given["data"], "'connector' = 'blackhole'"))
        if seconds > given["long_run_seconds"]:
            break


if __name__ == "__main__":
    main()
