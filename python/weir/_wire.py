"""The items of the protocol that docs/user-code.md describes, but for columns."""

import struct
from array import array
from collections.abc import Iterable
from typing import Any, Literal

Pairs = list[tuple[str, str]]
Slots = list[Pairs | None]
"""The schemas of the input, the connected input, the broadcast input and the key."""
INPUT, CONNECTED, BROADCAST, KEY = range(4)

INT = struct.Struct("<q")
Code = Literal["B", "i", "q"]


class Reader:
    def __init__(self, frame: bytes | bytearray) -> None:
        self._frame = memoryview(frame)
        self._at = 0

    def integer(self) -> int:
        value: int = INT.unpack_from(self._frame, self._at)[0]
        self._at += INT.size
        return value

    def buffer(self) -> memoryview:
        size = self.integer()
        start = self._at
        self._at += size + -size % 8
        return self._frame[start:start + size]

    def numbers(self, code: Code) -> list[int]:
        return self.buffer().cast(code).tolist()

    def text(self) -> str:
        return str(self.buffer(), "utf-8")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.integer())]

    def pairs(self) -> Pairs:
        texts = self.texts()
        return list(zip(texts[::2], texts[1::2]))

    def slots(self) -> Slots:
        slots = [(self.integer(), self.pairs()) for _ in range(KEY + 1)]
        return [schema if is_there else None for is_there, schema in slots]


class Writer:
    def __init__(self) -> None:
        self.frame = bytearray()

    def integer(self, value: int) -> None:
        self.frame += INT.pack(value)

    def buffer(self, data: Any) -> None:
        """Takes anything that has the buffer protocol."""
        view = memoryview(data)
        self.integer(view.nbytes)
        self.frame += view
        self.frame += bytes(-view.nbytes % 8)

    def numbers(self, code: Code, values: Iterable[int]) -> None:
        self.buffer(array(code, values))

    def text(self, text: str) -> None:
        self.buffer(text.encode(errors="backslashreplace"))

    def texts(self, texts: list[str]) -> None:
        self.integer(len(texts))
        for text in texts:
            self.text(text)

    def pairs(self, pairs: Pairs) -> None:
        self.texts([text for pair in pairs for text in pair])

    def slots(self, slots: Slots) -> None:
        for schema in slots:
            self.integer(schema is not None)
            self.pairs(schema or [])
