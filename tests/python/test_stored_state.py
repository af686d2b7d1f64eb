"""The bytes here are in users' checkpoints. Add to them for a new version, and never change them."""

from dataclasses import dataclass

import pytest

import weir
from weir import _stored
from weir._key_state import KeyState
from weir.testing import Harness

VERSION_1 = (
    b"\x01\x80\x04\x95\xb7\x00\x00\x00\x00\x00\x00\x00(}\x94(\x8c\nvalue:last\x94\x8c\x0cweir._stored\x94\x8c\town_"
    b"class\x94\x93\x94\x8c\x05Visit\x94\x85\x94R\x94)\x81\x94}\x94\x8c\x04page\x94\x8c\x05/cart\x94sb\x8c\x0blist:"
    b"prices\x94]\x94(G?\xf8\x00\x00\x00\x00\x00\x00G@\x04\x00\x00\x00\x00\x00\x00e\x8c\x08map:seen\x94}\x94\x8c"
    b"\x01a\x94K\x01su}\x94(h\x01M\xf4\x01h\x0c]\x94(KdK\xc8eh\x0e}\x94h\x10M\x90\x01su]\x94(K\nK\x14e]\x94M,\x01at"
    b"\x94.")


@dataclass
class Visit:
    page: str
    seconds: int = 0


def test_version_1_opens_with_the_librarys_class_of_that_name():
    _stored.use_classes({"Visit": Visit}, {__name__})
    state = KeyState(VERSION_1, clock=150)
    assert state.contents == {"value:last": Visit("/cart"), "list:prices": [2.5], "map:seen": {"a": 1}}
    assert (state.timers, state.clock_timers, state.next_by_clock()) == ([10, 20], [300], 200)
    assert KeyState(VERSION_1, clock=0).to_bytes() == VERSION_1


def test_state_holds_neither_code_nor_the_name_of_a_script():
    def make(label):
        @dataclass
        class Count:
            n: int

            def text(self):
                return f"{label} {self.n}"

        class Counter(weir.Process):
            input, output = {"user": str}, {"text": str}
            count = weir.ValueState()

            def on_row(self, row, context):
                self.count.value = Count(self.count.value.n + 1 if self.count.value else 1)
                context.emit({"text": self.count.value.text()})
                assert type(self.count.value) is Count

        return Harness(Counter(), key="user")

    old = make("old")
    old.feed({"user": "a"})
    snapshot = old.snapshot()
    assert __name__.encode() not in snapshot and b"cloudpickle" not in snapshot
    new = make("new")
    new.restore(snapshot)
    new.feed({"user": "a"})
    assert new.take() == [{"text": "new 2"}]


@pytest.mark.parametrize("stored, message", [
    (b"\x02" + VERSION_1[1:], "version 2 .* from a later release"),
    (VERSION_1.replace(b"Visit", b"Tisiv"), "class Tisiv, which .* no longer"),
])
def test_state_that_cannot_be_opened_says_why(stored, message):
    with pytest.raises(weir.Error, match=message):
        KeyState(stored, clock=0)
