"""Jobs that are built in Python and run here."""

import json
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness import eventually, lines_of

import weir
from weir._results import fold

START = datetime(2026, 1, 1, tzinfo=timezone.utc)


class Order(NamedTuple):
    store: str
    amount: int
    ts: datetime


ORDERS = [Order("abc"[n % 3], n, START + timedelta(seconds=n)) for n in range(100)]


def rows_of(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


def test_stateless_functions_by_row_and_by_batch_agree_and_keep_event_time():
    def twice(batch):
        origins = list(range(len(batch))) * 2
        return batch.take(origins), origins

    job = weir.Job(parallelism=1, checkpoint={"dir": "checkpoints"})
    orders = job.source(ORDERS, time="ts").select("store", "amount")
    by_row = (orders.filter(lambda row: row["amount"] % 2).flat_map(lambda row: [row, row])
              .map(lambda row: {"n": row["amount"] + 1}, output={"n": int}))
    by_batch = (orders.filter(lambda batch: pc.bit_wise_and(batch["amount"], 1), arrow=True).flat_map(twice, arrow=True)
                .map(lambda batch: {"n": pc.add(batch["amount"], 1)}, output={"n": int}, arrow=True))
    sums = [each.key_by().window(tumbling=timedelta(minutes=1), aggregate={"n": "sum(n)"}).select("n")
            for each in (by_row, by_batch)]
    expected = [(2 * sum(range(2, 61, 2)),), (2 * sum(range(62, 101, 2)),)]
    assert list(map(rows_of, job.collect(*sums))) == [expected, expected]
    assert os.listdir() == []


class Longest(weir.Aggregate):
    def create(self):
        return ""

    def add(self, longest: str, text: str):
        return max(longest, text, key=lambda each: (len(each), each))

    merge = add

    def result(self, longest) -> str:
        return longest


class Piece(NamedTuple):
    place: int
    word: str


def test_sql_and_windows_call_scalar_table_and_aggregate_functions():
    def shout(text: str) -> str:
        return text.upper()

    def or_dash(text: str | None) -> str:
        return text or "-"

    @weir.function("table")
    def pieces(text: str) -> Iterator[Piece]:
        return map(Piece._make, enumerate(text.split()))

    job = weir.Job(parallelism=2)
    for function in (shout, or_dash, pieces, Longest()):
        job.add_function(function)
    job.add_function(weir.function("scalar", input=[str], output=int, arrow=True)(lambda a: pc.utf8_length(a)), "size")
    notes = job.source([{"id": 1, "text": "to be"}, {"id": 1, "text": "or not so"}, {"id": 2, "text": None}])
    words = job.sql("SELECT id, place, word FROM t, LATERAL TABLE(pieces(text)) AS p(place, word)", t=notes)
    scalars, places, longest = job.collect(
        notes.select({"loud": "or_dash(shout(text))", "size": "coalesce(size(text), -1)"}),
        job.sql("-- Its own WITH.\nWITH u AS (SELECT * FROM t) SELECT place, longest(word) FROM u GROUP BY place",
                t=words),
        notes.key_by("id").window(aggregate={"text": "longest(text)"}))
    assert rows_of(scalars) == [("-", -1), ("OR NOT SO", 9), ("TO BE", 5)]
    assert rows_of(places) == [(0, "to"), (1, "not"), (2, "so")]
    assert rows_of(longest) == [(1, "or not so"), (2, "")]


def test_changelog_is_folded_and_tables_may_swap_names(cli):
    job = weir.Job(batch_rows=7, parallelism=1)
    a = job.source("file", path=cli.write("a.jsonl", lines_of({"n": n % 3} for n in range(100))), schema={"n": int})
    b = job.source("file", path=cli.write("b.jsonl", lines_of([{"n": 7}])), schema={"n": int})
    counts = job.sql("""SELECT ARRAY[COUNT(*)] AS copies FROM (SELECT n FROM b UNION ALL SELECT -n FROM a WHERE n = 7)
                        GROUP BY n""", a=b, b=a.union(a))
    assert rows_of(counts.collect()) == [([1],), ([66],), ([66],), ([68],)]
    changes = Counter(row["_op"] for row in counts.rows())
    assert changes["+I"] == 4 and changes["-U"] == changes["+U"]


def test_fold_takes_back_nested_values_nulls_and_nan():
    rows = [{"a": [1], "b": None}, {"a": [1], "b": float("nan")}, {"a": None, "b": 1.0}]
    changes = [("+I", 0), ("+I", 0), ("+I", 1), ("+I", 2), ("-U", 1), ("+U", 0), ("-D", 0)]
    changelog = pa.Table.from_pylist([{"_op": change, **rows[index]} for change, index in changes])
    assert fold(changelog).to_pylist() == [rows[2], rows[0], rows[0]]


class Balance(weir.Process):
    output = {"store": str, "balance": int}
    side_outputs = {"overdrawn": Order}
    balance = weir.ValueState[int]()

    def on_row(self, order: Order, context):
        self.balance.value = (self.balance.value or 0) + order.amount
        context.set_timer(START + timedelta(days=1))

    def on_connected(self, refund: Order, context):
        if refund.amount > (self.balance.value or 0):
            context.emit(refund, to="overdrawn")
        else:
            self.balance.value -= refund.amount

    def on_timer(self, time, context):
        context.emit((context.key, self.balance.value))


class BalanceByBatch(Balance):
    input = Order
    on_row = weir.Process.on_row

    def on_batch(self, orders, context):
        Balance.on_row(self, Order("", pc.sum(orders["amount"]).as_py(), START), context)


@pytest.mark.parametrize("function", [Balance(), BalanceByBatch()])
def test_connected_streams_come_in_order_with_side_outputs(function):
    early, good, late = [Order("a", 50, START + timedelta(seconds=seconds)) for seconds in (4.5, 90.5, 80.5)]
    job = weir.Job(parallelism=2)
    refunds = job.source([early, good, late], time="ts").key_by("store")
    balances = job.source(ORDERS, time="ts").key_by("store").process(function, connect=refunds, ordered=True)
    tables = job.collect(balances, balances.side("overdrawn"), balances.side("connected_late"))
    totals = [(store, sum(range(first, 100, 3)) - 50 * (store == "a")) for first, store in enumerate("abc")]
    assert list(map(rows_of, tables)) == [totals, [early], [late]]


def test_text_stays_text_and_paths_are_from_the_working_directory(cli, capfd):
    odd = "${HOME} $${x} ${env:HOME} \x85\u2028\"\\ 😀"
    cli.write("data [1]/in.jsonl", lines_of([{"a": 1}]))
    os.chdir("data [1]")
    job = weir.Job(parallelism=1)
    texts = job.source("file", path="*.jsonl", schema={"a": "int"}).select({odd: f"'{odd}'"})
    texts.filter(lambda row: not print("from the function")).sink("file", path="${out}")
    assert job.run()["ledger"]["file-sink"]["written"] == 1
    assert [json.loads(file.read_bytes()) for file in cli.files("data [1]/${out}")] == [{odd: odd}]
    assert capfd.readouterr().err == "from the function\n"
    with pytest.raises(weir.Error, match="fresh=True"):
        job.run()
    assert job.run(fresh=True)["state"] == "FINISHED" and sorted(os.listdir()) == ["${out}", "in.jsonl"]


class Numbers(weir.Source):
    output = {"split": str, "n": int}
    endless = True

    def splits(self):
        return ["a", "b"]

    def read(self, split, position):
        first = int(position or 0)
        return [(split, n) for n in range(first, first + 10)], str(first + 10), False


class Lines(weir.Sink):
    def __init__(self, path):
        self.path = path

    def open(self, task, tasks):
        self.file = open(f"{self.path}{task}", "a") if task >= 0 else None

    def write(self, rows, changes):
        self.file.writelines(f"{row['split']} {row['n']}\n" for row in rows)

    def flush(self):
        self.file.flush()


def test_endless_job_runs_in_the_background_and_resumes(tmp_path):
    job = weir.Job("numbers", parallelism=1, checkpoint={"interval": "50ms"})
    job.source(Numbers(), rate=2000).sink(Lines(tmp_path / "lines"))
    read = 0
    for _ in range(2):
        with job.start(state_dir="state") as running:
            eventually(lambda: running.status()["ledger"].get("lines", {}).get("written", 0) > read + 50)
            with pytest.raises(TimeoutError):
                running.wait(0.01)
            assert running.why()
        assert running.status()["state"] == "STOPPED"
        read = running.status()["ledger"]["numbers"]["read"]
    lines = (tmp_path / "lines0").read_text().splitlines()
    assert len(lines) == len(set(lines)) == read


def test_loop_over_an_endless_stream_gets_each_row_once_across_a_kill_and_ends_its_run():
    numbers = weir.Job(parallelism=1, checkpoint={"interval": "50ms"}).source(Numbers(), rate=2000)
    seen, workers = [], []
    for row in numbers.filter("split = 'b'").map(lambda row: {**row, "split": str(os.getppid())}).rows():
        seen.append(row["n"])
        if int(row["split"]) not in workers:
            workers.append(int(row["split"]))
            if len(workers) == 1:
                os.kill(workers[0], signal.SIGKILL)
        if len(workers) > 1 and len(seen) >= 300:
            break
    assert seen == list(range(len(seen)))
    eventually(lambda: not os.path.exists(f"/proc/{workers[-1]}/fd/2"))


def test_the_engine_wakes_a_silent_key_for_its_timer_of_the_clock(cli):
    class Forgets(weir.Process):
        output = {"brief": int, "lasting": int}
        brief, lasting = weir.ValueState(time_to_live="50ms"), weir.ValueState(time_to_live="1d")

        def on_row(self, row, context):
            self.brief.value = self.lasting.value = row["n"]
            context.set_clock_timer(context.now + timedelta(milliseconds=200))

        def on_clock_timer(self, time, context):
            context.emit((self.brief.value, self.lasting.value))

    job = weir.Job(parallelism=1, checkpoint={"interval": "50ms"})
    numbers = job.source("file", path=cli.write("n.jsonl", lines_of([{"n": 7}])), schema={"n": int}, watch=True)
    assert next(numbers.key_by().process(Forgets()).rows()) == {"brief": None, "lasting": 7}


def names_in(job):
    return {line.split()[0] for line in job.explain().splitlines() if re.fullmatch(r"  \S+( <- .*)?", line)}


def test_generated_names_do_not_depend_on_other_nodes(cli):
    def build(edited):
        job = weir.Job()
        orders = job.source("file", path=cli.write("orders.jsonl", ""), schema=Order, time="ts")
        if edited:
            orders = orders.filter("amount > 0")
            orders.key_by("store").window(tumbling="1h", aggregate={"n": "count(*)"}).sink("print")
        orders.key_by("store").window(tumbling="1m", aggregate={"n": "count(*)"}).sink("file", path="out/counts")
        orders.key_by("store").process(Balance(), connect=orders.key_by("store")).sink("blackhole")
        return job, orders

    assert names_in(build(False)[0]) == {"orders", "tumbling-1m-store", "counts-sink", "balance", "blackhole-sink"}
    job, orders = build(True)
    assert names_in(job) > names_in(build(False)[0])
    orders.key_by("store").window(tumbling="1m", aggregate={"n": "max(amount)"}).sink("blackhole")
    assert "tumbling-1m-store-2" in names_in(job)
    with pytest.raises(weir.InvalidJob, match="both named tumbling-1m-store, .* give each a `name`"):
        job.run(state_dir="state")


def test_error_in_a_node_names_its_line_of_python():
    orders = weir.Job().source("datagen", schema=Order)
    wrong, line = orders.filter("amuont > 1"), sys._getframe().f_lineno
    with pytest.raises(weir.InvalidJob, match=rf"^{__file__}:{line}: filter: .*amuont.*amount"):
        wrong.collect()
    assert orders.schema.names == list(Order._fields)
    assert repr(orders.union(orders.side("malformed")).key_by("store")) == (
        "<weir.Stream datagen + datagen.malformed by (store)>")


def test_timer_waits_for_the_slowest_split_though_a_row_is_behind_its_own(tmp_path):
    class Slow(weir.Source):
        output = Order

        def read(self, split, position):
            # It comes when the other source's rows have been seen.
            return ([Order("a", 1, START)], "1", True) if (tmp_path / "seen").exists() else ([], "", False)

    class Count(weir.Process):
        output = {"n": int}
        count = weir.ValueState[int]()

        def on_row(self, row, context):
            if row["amount"] == 1:
                self.count.value = (self.count.value or 0) + 1
                context.set_timer(START + timedelta(hours=1))
            elif row["amount"] == 3:
                (tmp_path / "seen").touch()

        def on_timer(self, time, context):
            context.emit({"n": self.count.value})
            self.count.clear()

    job = weir.Job(parallelism=1)
    fast = [Order("a", amount, START + timedelta(hours=hours)) for amount, hours in [(1, 0), (2, 3), (3, 2)]]
    rows = job.source(fast, time="ts").union(job.source(Slow(), time="ts"))
    assert rows.key_by("store").process(Count()).collect().to_pylist() == [{"n": 2}]


def test_optional_and_tuple_annotations_name_the_columns():
    class Name(NamedTuple):
        name: str

    def one(order: Order) -> Name | None:
        return Name(order.store)

    def several(row: Name) -> tuple[Order, ...] | None:
        return (Order(row.name, 7, START),)

    rows = weir.Job().source(ORDERS[:1]).map(one).flat_map(several).collect().to_pylist()
    assert rows == [{"store": "a", "amount": 7, "ts": START}]


def test_nested_column_may_have_a_field_named_type(cli):
    cli.write("in.jsonl", lines_of([{"event": {"type": "click", "id": 1}}]))
    rows = weir.Job().source("file", path="in.jsonl", schema={"event": {"type": str, "id": int}}).collect()
    assert rows.to_pylist() == [{"event": {"type": "click", "id": 1}}]


@pytest.mark.parametrize("mistake, message", [
    (lambda rows: rows.filter("amount > 0", time="ts"), "for a filter that is a function"),
    (lambda rows: rows.key_by("store").window(tumbling=1.5, aggregate={"n": "count(*)"}).collect(), "1.5"),
])
def test_argument_that_would_be_ignored_or_misread_is_refused(mistake, message):
    with pytest.raises(weir.InvalidJob, match=message):
        mistake(weir.Job().source(ORDERS, time="ts"))
