"""The SQL that the engines run, and the events that they run it on."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from measure import BUILD, ROOT, measure

WEIR = BUILD / "bin" / "weir"
NEXMARK = ROOT / "bench" / "nexmark"
TABLES = (NEXMARK / "tables.sql").read_text()
ANSWERS = dict(re.findall(r"^-- (q\d+)\n(.*?);\n(?=\n|\Z)", (NEXMARK / "answers.sql").read_text(), re.M | re.S))
SHARES = {"person": 1 / 50, "auction": 3 / 50, "bid": 46 / 50}


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    """It creates a table of its name, and inserts into it."""
    answer: str
    """The same for DuckDB, where `ours` is the result that is being checked."""

    def to_files(self, format: str = "json") -> "Query":
        files = f"'connector' = 'filesystem', 'path' = '${{OUT}}', 'format' = '{format}'"
        return replace(self, sql=self.sql.replace("'connector' = 'blackhole'", files))

    def setting(self, key: str, value: str) -> "Query":
        return replace(self, sql=f"SET '{key}' = '{value}';\n{self.sql}")


def nexmark(name: str) -> Query:
    return Query(name, (NEXMARK / "queries" / f"{name}.sql").read_text(), ANSWERS[name])


def window(key: str = "auction", seconds: int = 10) -> Query:
    return Query("totals", f"""
        CREATE TABLE totals (k BIGINT, window_start TIMESTAMP(3), bids BIGINT, total BIGINT, highest BIGINT)
        WITH ('connector' = 'blackhole');
        CREATE VIEW keyed AS SELECT {key} AS k, price, `dateTime` FROM bid;
        INSERT INTO totals SELECT k, window_start, COUNT(*), SUM(price), MAX(price)
        FROM TABLE(TUMBLE(TABLE keyed, DESCRIPTOR(`dateTime`), INTERVAL '{seconds}' SECOND({len(str(seconds))})))
        GROUP BY k, window_start, window_end;
        """, f"""
        SELECT {key}, time_bucket(INTERVAL {seconds} SECOND, dateTime, TIMESTAMP '1970-01-01'),
               count(*), sum(price), max(price)
        FROM bid GROUP BY 1, 2""")


def highest_bids(key: str) -> Query:
    """Unlike an aggregate, it sends every row through the shuffle."""
    return Query("highest", f"""
        CREATE TABLE highest (k BIGINT, price BIGINT) WITH ('connector' = 'blackhole');
        INSERT INTO highest SELECT k, price FROM (
          SELECT k, price, ROW_NUMBER() OVER (PARTITION BY k ORDER BY price DESC) AS place
          FROM (SELECT {key} AS k, price FROM bid))
        WHERE place <= 3;
        """, f"SELECT {key} AS k, price FROM bid QUALIFY row_number() OVER (PARTITION BY k ORDER BY price DESC) <= 3")


def generate(events: int, seed: int = 1, files: int = 2) -> Path:
    """The folder of tables.sql, with that many files of bids. Each file is in the order of the events."""
    data = BUILD / "bench-data" / f"{events}-{seed}-{files}"
    if (data / "_whole").exists():
        return data
    print(f"Writing {events:,} events to {data}", file=sys.stderr)
    shutil.rmtree(data, ignore_errors=True)
    if files > 2:
        whole = generate(events, seed, 1)
        shutil.copytree(whole, data, ignore=shutil.ignore_patterns("bid", "_whole"))
        (data / "bid").mkdir()
        bids, = (whole / "bid").glob("part-*")
        subprocess.run(["split", "-d", "-a7", f"-nl/{files}", bids, data / "bid" / "part-"], check=True)
    else:
        values = {"DATA": data, "EVENTS": events, "SEED": seed, "FILES": files}
        measure(WEIR, "run", NEXMARK / "generate.sql", "--state-dir", data / "_state", "--parallelism", files,
                *[f"--set={key}={value}" for key, value in values.items()])
    subprocess.run(["sync", "--file-system", data], check=True)
    (data / "_whole").touch()
    return data
