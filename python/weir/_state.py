"""The kinds of state that a process function declares as its attributes."""

import copy
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, overload

from ._context import Context
from ._errors import Error, InvalidJob
from ._key_state import LIST, MAP, VALUE
from ._times import NEVER, Duration, duration_micros

T = TypeVar("T")
K = TypeVar("K")
S = TypeVar("S", bound="State")


class State:
    _kind: ClassVar[str]
    _context: Context
    _slot: str

    def __init__(self, *, name: str | None = None) -> None:
        """It is stored under `name`, which is that of its attribute by default."""
        self._name = name

    def _bound(self: S, attribute: str, context: Context) -> S:
        bound = copy.copy(self)
        bound._context = context
        bound._slot = self._kind + (self._name or attribute)
        return bound

    def __repr__(self) -> str:
        return f"<weir.{type(self).__name__}>"


class KeyedState(State):
    def __init__(self, *, time_to_live: Duration | None = None, name: str | None = None) -> None:
        """A value, an item or an entry is gone `time_to_live` after it was written, by the clock."""
        super().__init__(name=name)
        self._ttl = None if time_to_live is None else duration_micros(time_to_live)
        if self._ttl is not None and self._ttl <= 0:
            raise InvalidJob(f"a time to live must be more than 0, and is {time_to_live}")

    def clear(self) -> None:
        self._context._state.clear(self._slot)

    def _expiry(self) -> int:
        return self._context._clock + self._ttl if self._ttl else NEVER


class ValueState(KeyedState, Generic[T]):
    """One value for each key."""

    _kind = VALUE

    @property
    def value(self) -> T | None:
        """None if there is none. Setting it to None clears it."""
        return self._context._state.contents.get(self._slot)

    @value.setter
    def value(self, value: T | None) -> None:
        state = self._context._state
        if value is None:
            state.clear(self._slot)
            return
        state.contents[self._slot] = value
        if self._ttl:
            state.expiries[self._slot] = self._expiry()
        elif state.expiries:
            state.expiries.pop(self._slot, None)


class ListState(KeyedState, Sequence[T]):
    """A list for each key."""

    _kind = LIST

    def append(self, item: T) -> None:
        state = self._context._state
        items = state.contents.setdefault(self._slot, [])
        if self._ttl or self._slot in state.expiries:
            if self._slot not in state.expiries:  # Earlier code may have had no time to live.
                state.expiries[self._slot] = [NEVER] * len(items)
            state.expiries[self._slot].append(self._expiry())
        items.append(item)

    def extend(self, items: Iterable[T]) -> None:
        for item in list(items):
            self.append(item)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> list[T]: ...

    def __getitem__(self, index: int | slice) -> T | list[T]:
        return self._items()[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items())

    def __len__(self) -> int:
        return len(self._items())

    def _items(self) -> list[T]:
        items: list[T] = self._context._state.contents.get(self._slot, [])
        return items


class MapState(KeyedState, MutableMapping[K, T]):
    """A dict for each key."""

    _kind = MAP

    def __getitem__(self, key: K) -> T:
        return self._entries()[key]

    def __setitem__(self, key: K, value: T) -> None:
        state = self._context._state
        state.contents.setdefault(self._slot, {})[key] = value
        if self._ttl:
            state.expiries.setdefault(self._slot, {})[key] = self._expiry()
        elif self._slot in state.expiries:
            state.expiries[self._slot].pop(key, None)

    def __delitem__(self, key: K) -> None:
        entries = self._entries()
        del entries[key]
        self._context._state.expiries.get(self._slot, {}).pop(key, None)
        if not entries:
            self.clear()

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def _entries(self) -> dict[K, T]:
        entries: dict[K, T] = self._context._state.contents.get(self._slot, {})
        return entries


class BroadcastState(State, MutableMapping[K, T]):
    """A dict that all keys share. Only `on_broadcast` may change it, or anything in it."""

    _kind = MAP

    def __getitem__(self, key: K) -> T:
        return self._entries()[key]

    def __setitem__(self, key: K, value: T) -> None:
        self._to_change()[key] = value

    def __delitem__(self, key: K) -> None:
        del self._to_change()[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def _entries(self) -> dict[K, T]:
        entries: dict[K, T] = self._context._broadcast.get(self._slot, {})
        return entries

    def _to_change(self) -> dict[K, T]:
        if not self._context._broadcasting:
            raise Error("only on_broadcast may change a BroadcastState, so that all tasks have the same")
        entries: dict[K, T] = self._context._broadcast.setdefault(self._slot, {})
        return entries


def states_of(function: Any) -> dict[str, State]:
    """By attribute, whether the class or the instance has it."""
    attributes: dict[str, Any] = {}
    for owner in (*reversed(type(function).__mro__), function):
        attributes.update(vars(owner))
    return {name: value for name, value in attributes.items() if isinstance(value, State)}
