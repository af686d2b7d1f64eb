"""DuckDB, as a peer and as the judge of answers."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from measure import CORES, ROOT, Run, measure, warm
from queries import SHARES, TABLES, Query


@cache
def command() -> str:
    return subprocess.check_output([ROOT / "bench" / "find-duckdb"], text=True).strip()


def execute(*statements: str) -> Run:
    return measure(command(), "-json", "-c", ";\n".join([f"SET threads = {CORES}", *statements]))


def sql_text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def columns_of(script: str, table: str) -> dict[str, str]:
    """The columns that CREATE TABLE declares, with DuckDB's names for their types."""
    declared = script.split(f"CREATE TABLE {table} (")[1].split("WITH")[0].replace("TIMESTAMP(3)", "TIMESTAMP")
    return dict(re.findall(r"`?(\w+)`? (BIGINT|STRING|TIMESTAMP|DECIMAL\(\d+,\d+\))", declared))


def read_json(files: Path, columns: dict[str, str]) -> str:
    return f"read_ndjson({sql_text(files)}, columns = {columns}, hive_types_autocast = false)"


def views(data: Path) -> list[str]:
    return [f"CREATE VIEW {table} AS FROM {read_json(data / table / 'part-*', columns_of(TABLES, table))}"
            for table in (*SHARES, "labels")]


def run(query: Query, data: Path) -> Run:
    """Its results are counted, so that it computes them all and prints none, as a blackhole does."""
    warm(data)
    return execute(*views(data), "CREATE TABLE ours (extra STRING, place BIGINT)",
                   f"SELECT count(COLUMNS(*)) FROM ({query.answer.split(';')[-1]})")


def read_changes(query: Query, output: Path) -> str:
    """The rows that a job wrote, each with the sign of its change."""
    columns = columns_of(query.sql, query.name)
    files = output / "**" / "part-*"
    if "debezium-json" not in query.sql:
        changes = read_json(files, columns | {"_op": "TEXT"})
        return f"SELECT * EXCLUDE (_op), if(_op[1] = '-', -1, 1) AS sign FROM {changes}"
    row = "STRUCT(" + ", ".join(f"{name} {kind}" for name, kind in columns.items()) + ")"
    return f"""SELECT unnest(coalesce("after", "before")), if(op = 'd', -1, 1) AS sign
               FROM {read_json(files, {"before": row, "after": row, "op": "TEXT"})}"""


def check(query: Query, data: Path, output: Path) -> int:
    """Folds the changelog that a job wrote, and returns its rows if DuckDB has the same."""
    *before, answer = query.answer.split(";")
    counts: dict[str, int] = json.loads(execute(
        *views(data),
        f"CREATE TABLE folded AS SELECT * EXCLUDE (sign), sum(sign)::INT AS n FROM ({read_changes(query, output)}) "
        "GROUP BY ALL HAVING n <> 0",
        "CREATE TABLE ours AS SELECT * EXCLUDE (n, copy) FROM (SELECT *, unnest(range(n)) AS copy FROM folded)",
        *before,
        f"CREATE TABLE theirs AS {answer}",
        """SELECT (SELECT count(*) FROM theirs) AS results,
                  (SELECT count(*) FROM (FROM theirs EXCEPT ALL FROM ours)) AS missing,
                  (SELECT count(*) FROM (FROM ours EXCEPT ALL FROM theirs)) AS unexpected,
                  (SELECT count(*) FROM folded WHERE n < 0) AS never_inserted""").output)[0]
    results = counts.pop("results")
    if not results or any(counts.values()):
        sys.exit(f"{output.name}: DuckDB has {results:,} rows, and the answers differ: {counts}")
    return results
