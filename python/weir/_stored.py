"""The bytes of state and of accumulators, which every later release must open.

They are the version as one byte, and then a pickle of protocol 4. A class that no import finds, such as one of a script
or a notebook, is stored as a call of `weir._stored.own_class` with its name. So state holds no code, and opens with the
class of that name in whichever library the job has by then.
"""

import io
import pickle
from typing import Any

from ._errors import Error

VERSION = 1
_PROTOCOL = 4

_classes: dict[str, type] = {}
_own_modules = {"__main__"}


def use_classes(classes: dict[str, type], own_modules: set[str]) -> None:
    """Says which classes the library has, by name, and which modules exist only in it."""
    _classes.update(classes)
    _own_modules.update(own_modules)


def own_class(name: str) -> type:
    if name not in _classes:
        raise Error(f"the state holds an instance of the class {name}, which this function no longer has; name the "
                    "class in its code again, or drop the node's state")
    return _classes[name]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type) or not (value.__module__ in _own_modules or "<locals>" in value.__qualname__):
            return NotImplemented
        if value.__qualname__ not in _classes:
            raise Error(f"an instance of {value.__qualname__} cannot be stored, as its class could not be found again; "
                        "define the class outside the function")
        return own_class, (value.__qualname__,)


_buffer = io.BytesIO()
_pickler = _Pickler(_buffer, _PROTOCOL)
_HEADER = bytes([VERSION])


def dumps(value: Any) -> bytes:
    _buffer.seek(0)
    _buffer.truncate()
    _pickler.clear_memo()
    try:
        _pickler.dump(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise Error(f"state and accumulators must be values that can be pickled: {error}") from None
    return _HEADER + _buffer.getvalue()


def loads(stored: bytes) -> Any:
    if stored[0] != VERSION:
        raise Error(f"the state has version {stored[0]} of Python's format, and this release reads {VERSION}; it is "
                    "from a later release, or from a function in another language")
    return pickle.loads(stored[1:])
