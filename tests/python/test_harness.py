"""Process functions, through the test harness and so through the code that answers the engine."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import pyarrow.compute as pc
import pytest

import weir
from weir.testing import Harness


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=seconds)


class Event(NamedTuple):
    user: str
    n: int
    ts: datetime


class Trace(weir.Process):
    """Says what it is called for. A row sets a timer `n` seconds ahead, or cancels one with a negative `n`."""

    output = {"user": str, "what": str, "ts": datetime}

    def on_row(self, row: Event, context):
        context.emit((context.key, "row", context.time))
        if row.n:
            (context.set_timer if row.n > 0 else context.cancel_timer)(row.ts + timedelta(seconds=abs(row.n)))

    def on_connected(self, row: Event, context):
        context.emit((context.key, "connected", context.time))

    def on_timer(self, time, context):
        context.emit((context.key, "timer", time))


def traced(harness):
    return [(row["user"], row["what"], (row["ts"] - at(0)).seconds) for row in harness.take()]


def test_timer_fires_once_when_the_watermark_reaches_it_and_outlasts_a_restore():
    harness = Harness(Trace(), key="user", time="ts")
    harness.feed(Event("a", 10, at(0)), Event("a", 9, at(1)), Event("b", 5, at(1)), Event("b", -4, at(2)))
    assert len(harness.take()) == 4 and harness.keys() == ["a"]
    snapshot = harness.snapshot()
    for _ in range(2):
        harness.advance_watermark(at(10) - timedelta(microseconds=1))
        assert traced(harness) == []
        harness.advance_watermark(at(10))
        assert traced(harness) == [("a", "timer", 10)] and harness.keys() == []
        harness.restore(snapshot)


def test_ordered_rows_and_timers_come_by_event_time():
    harness = Harness(Trace(), key="user", time="ts", ordered=True)
    harness.feed(Event("a", 0, at(5)), Event("a", 4, at(1)), Event("a", 0, at(20)))
    harness.feed_connected(Event("a", 0, at(3)))
    harness.restore(harness.snapshot())
    harness.advance_watermark(at(10))
    assert traced(harness) == [("a", "row", 1), ("a", "connected", 3), ("a", "timer", 5), ("a", "row", 5)]
    harness.feed(late := Event("a", 0, at(9)))
    harness.end_input()
    assert traced(harness) == [("a", "row", 20)] and harness.take("late") == [late]


class Remembers(weir.Process):
    output = {"value": int, "items": list[int], "entries": dict[str, int]}

    def __init__(self, time_to_live):
        self.value = weir.ValueState(time_to_live=time_to_live)
        self.items = weir.ListState(time_to_live=time_to_live)
        self.entries = weir.MapState(time_to_live=time_to_live)

    def on_row(self, row: Event, context):
        if row.n:
            self.value.value = self.entries[str(row.n)] = row.n
            self.items.append(row.n)
        else:
            context.emit((self.value.value, list(self.items), dict(self.entries)))


def remembered(harness):
    harness.feed(Event("a", 0, at(0)))
    return tuple(harness.take()[0].values())


def test_each_item_lives_for_its_own_time_and_an_idle_key_is_freed():
    harness = Harness(Remembers("10s"), key="user")
    for n in (1, 2):
        harness.feed(Event("a", n, at(0)), Event("b", n, at(0)))
        harness.advance_clock(timedelta(seconds=4))
    assert remembered(harness) == (2, [1, 2], {"1": 1, "2": 2})
    harness.advance_clock(timedelta(seconds=2))
    assert remembered(harness) == (2, [2], {"2": 2})
    harness.advance_clock(timedelta(seconds=4))
    assert harness.keys() == [] and remembered(harness) == (None, [], {})


@pytest.mark.parametrize("before, after, left", [(None, "1s", (None, [1], {"1": 1})), ("1s", None, (2, [2], {"2": 2}))])
def test_new_code_may_add_or_remove_a_time_to_live(before, after, left):
    old, new = Harness(Remembers(before), key="user"), Harness(Remembers(after), key="user")
    old.feed(Event("a", 1, at(0)))
    new.restore(old.snapshot())
    new.feed(Event("a", 2, at(0)))
    new.advance_clock(timedelta(hours=1))
    assert remembered(new) == left


def test_timer_of_the_clock_fires_by_the_clock_alone():
    class Reminder(weir.Process):
        side_outputs = {"due": {"user": str, "at": datetime}}

        def on_row(self, row: Event, context):
            context.set_clock_timer(context.now + timedelta(seconds=row.n))

        def on_clock_timer(self, time, context):
            context.emit({"user": context.key, "at": time}, to="due")

    harness = Harness(Reminder(), key="user")
    harness.advance_clock(at(0))
    harness.feed(Event("a", 5, at(0)), Event("b", 50, at(0)))
    harness.advance_clock(at(7))
    harness.end_input()
    assert harness.take("due") == [{"user": "a", "at": at(5)}] and harness.take() == []


class Scaled(weir.Process):
    factors = weir.BroadcastState()

    def on_broadcast(self, row: Event, context):
        self.factors[row.user] = row.n

    def on_row(self, row: Event, context):
        context.emit(row._replace(n=row.n * self.factors.get(row.user, 1)))


def test_ordered_row_meets_the_broadcast_state_of_its_time():
    harness = Harness(Scaled(), key="user", time="ts", ordered=True)
    harness.feed_broadcast(Event("a", 10, at(2)), Event("a", 100, at(4)))
    harness.feed(*[Event("a", 1, at(second)) for second in (5, 3, 1)])
    harness.advance_watermark(at(3))
    assert harness.take() == [Event("a", 1, at(1))]
    harness.restore(harness.snapshot())
    harness.end_input()
    assert harness.take() == [Event("a", 10, at(3)), Event("a", 100, at(5))]


def test_a_keys_batch_is_cut_at_its_timers_and_its_connected_rows():
    class Sums(Trace):
        input = Event
        on_row = weir.Process.on_row

        def on_batch(self, batch, context):
            context.emit_batch({"user": [context.key], "what": [str(pc.sum(batch["n"]))], "ts": [context.time]})
            if context.time == at(2):
                context.set_timer(at(8))

    harness = Harness(Sums(), key="user", time="ts", ordered=True)
    harness.feed(*[Event("ab"[second % 2], second, at(second)) for second in range(12)])
    harness.feed_connected(Event("a", 0, at(3)))
    harness.end_input()
    assert traced(harness) == [("a", "2", 2), ("a", "connected", 3), ("a", "10", 6), ("a", "timer", 8), ("a", "18", 10),
                               ("b", "36", 11)]


class Heartbeat(weir.Process):
    def __init__(self, seconds, heeds_the_end=False):
        self.step, self.heeds_the_end = timedelta(seconds=seconds), heeds_the_end

    def on_row(self, row: Event, context):
        context.set_timer(row.ts)

    def on_timer(self, time, context):
        if not (self.heeds_the_end and context.input_ended):
            context.set_timer(time + self.step)


def test_timers_that_would_never_end_are_an_error():
    harnesses = [Harness(each, key="user", time="ts") for each in (Heartbeat(1), Heartbeat(0), Heartbeat(1, True))]
    for harness in harnesses:
        harness.feed(Event("a", 0, at(0)))
    with pytest.raises(weir.Error, match="100,000 timers for the key 'a' since the input ended.*input_ended"):
        harnesses[0].end_input()
    with pytest.raises(weir.Error, match="no later than the one that fired"):
        harnesses[1].advance_watermark(at(1))
    harnesses[2].advance_watermark(at(150_000))
    harnesses[2].end_input()
    assert harnesses[2].keys() == []


@pytest.mark.parametrize("output, first", [({"n": int}, {"n": 1}),
                                           ({"n": int, "all": list[int]}, {"n": 1, "all": [1]})])
def test_emitted_row_is_not_changed_by_what_follows(output, first):
    class Running(weir.Process):
        row, all = weir.ValueState(), weir.ListState()

        def on_row(self, event: Event, context):
            self.all.append(event.n)
            self.row.value = row = self.row.value or dict.fromkeys(output, self.all)
            row["n"] = event.n
            context.emit(row)
            row.pop("all", None)

    Running.output = output
    harness = Harness(Running(), key="user")
    harness.feed(Event("a", 1, at(0)), Event("a", 2, at(0)))
    assert harness.take()[0] == first


@dataclass
class Word:
    word: str


def test_plain_functions_go_by_their_marks():
    @weir.function("flat_map")
    def repeat(event: Event) -> list[Word]:
        return [Word(event.user)] * event.n

    @weir.function("filter", input={"n": int})
    def is_odd(row):
        return row["n"] % 2

    events = [Event("a", 2, at(0)), Event("b", 1, at(1))]
    for harness, expected in [(Harness(repeat), [Word("a"), Word("a"), Word("b")]),
                              (Harness(is_odd, input=Event), events[1:])]:
        harness.feed(*events)
        assert harness.take() == expected


def process_with(on_row, **attributes):
    return type("Wrong", (weir.Process,), {"input": Event, "on_row": on_row, **attributes})()


@pytest.mark.parametrize("on_row, message", [
    (lambda self, row, context: context.emit({"usr": "a"}), "unknown column 'usr'; .* are user, n, ts"),
    (lambda self, row, context: context.emit(("a", "1", None)), "column n is of type bigint, and cannot hold '1'"),
    (lambda self, row, context: context.emit(("a", 2**63, None)), "cannot hold 9223372036854775808"),
    (lambda self, row, context: context.emit(None), "the row None has no attribute 'user'"),
    (lambda self, row, context: context.emit(row, to="odd"), "no side output 'odd'"),
    (lambda self, row, context: context.emit_batch({"user": ["a"]}), "a batch has the columns user, and"),
    (lambda self, row, context: context.set_timer(row.ts), "needs the method on_timer"),
    (lambda self, row, context: context.time, "no event time"),
    (lambda self, row, context: self.shared.update(a=1), "only on_broadcast may change"),
    (lambda self, row, context: self.own.append(n for n in [1]), "can be pickled"),
    (lambda self, row, context: self.own.append(type("Fleeting", (), {"__qualname__": "<locals>.Fleeting"})()),
     "define the class outside the function"),
])
def test_mistake_is_named(on_row, message):
    function = process_with(on_row, own=weir.ListState(), shared=weir.BroadcastState(), on_broadcast=lambda *_: None)
    with pytest.raises(weir.Error, match=message):
        Harness(function, key="user", broadcast=Event).feed(Event("a", 1, at(0)))


@pytest.mark.parametrize("function, message", [
    (Trace, r"give an instance, as in Trace\(\)"),
    (Trace(), "has keyed state, .* give a `key`"),
    (weir.Process(), "one of on_row and on_batch"),
    (process_with(lambda self, row, context: (yield row)), "gives its rows to context.emit"),
    (process_with(print, output={"a": "bigger"}), "Wrong.output: a: 'bigger' is not a type"),
    (process_with(print, output={"a": set[int]}), r"no column can hold set\[int\]"),
    (process_with(print, a=weir.ListState(), b=weir.MapState(name="a")), "the same name"),
])
def test_wrong_function_is_refused(function, message):
    with pytest.raises(weir.InvalidJob, match=message):
        Harness(function)
