"""A user's function together with its types. They are found where it is written, as annotations do not travel."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ._annotations import allows_none, declared_schema, element_of, name_of, parameters_of, schema_of, type_of
from ._errors import InvalidJob
from ._functions import Aggregate, Function, Mark, Process, Sink, Source, TwoPhaseSink
from ._signature import COMMITS, ENDLESS, NEEDS_TIME, Signature
from ._state import BroadcastState, KeyedState, states_of
from ._types import Type, row_of
from ._wire import BROADCAST, CONNECTED, INPUT, KEY

AS_GIVEN = row_of([])
_HANDLERS = ("on_row", "on_batch", "on_connected", "on_broadcast", "on_timer", "on_clock_timer")


@dataclass
class Definition:
    kind: str
    code: Any
    slots: dict[int, Type]
    outputs: dict[str | None, Type] = field(default_factory=dict)
    """The main one has no name."""
    flags: int = 0
    arrow: bool = False
    required: tuple[int, ...] = ()
    """The arguments that it is not called without."""

    def signature(self) -> Signature:
        slots = [self.slots[slot].pairs() if slot in self.slots else None for slot in range(KEY + 1)]
        return Signature(self.kind, slots, [(name or "", each.pairs()) for name, each in self.outputs.items()],
                         self.flags)


def overrides(code: Function, base: type, method: str) -> bool:
    return getattr(type(code), method) is not getattr(base, method)


def mark_of(code: Any) -> Mark | None:
    mark = getattr(code, "_weir_mark", None)
    return mark if isinstance(mark, Mark) else None


def define(code: Any, mark: Mark | None = None) -> Definition:
    """A plain function is scalar, unless it has a mark or is given one."""
    if isinstance(code, type) and issubclass(code, Function):
        raise InvalidJob(f"{code.__name__} is a class; give an instance, as in {code.__name__}()")
    if isinstance(code, Process):
        return _process(code)
    if isinstance(code, Aggregate):
        return _aggregate(code)
    if isinstance(code, Source):
        output = schema_of(getattr(code, "output", Any), f"{name_of(code)}.output")
        return Definition("source", code, {}, {None: output}, ENDLESS if code.endless else 0)
    if isinstance(code, (Sink, TwoPhaseSink)):
        commits = isinstance(code, TwoPhaseSink)
        rows = element_of(_annotation(code.write, 1 if commits else 0))
        return Definition("sink", code, {INPUT: declared_schema(code.input, rows, name_of(code)) or AS_GIVEN}, {},
                          COMMITS if commits else 0, code.arrow)
    if not callable(code):
        raise InvalidJob(f"expected a function, and got {code!r}")
    mark = mark or mark_of(code) or Mark("scalar")
    return _in_expression(code, mark) if mark.kind in ("scalar", "table") else _stateless(code, mark)


def _annotation(function: Any, index: int = 0) -> Any:
    annotations = list(parameters_of(function)[0].values())
    return annotations[index] if index < len(annotations) else Any


def _stateless(code: Any, mark: Mark) -> Definition:
    reads = declared_schema(mark.input, _annotation(code), name_of(code))
    result = parameters_of(code)[1]
    gives = declared_schema(mark.output, element_of(result) if mark.kind == "flat_map" else result, name_of(code))
    outputs: dict[str | None, Type] = {None: gives if gives and mark.kind != "filter" else AS_GIVEN}
    return Definition(mark.kind, code, {INPUT: reads or AS_GIVEN}, outputs, arrow=mark.arrow)


def _process(code: Process) -> Definition:
    name = name_of(code)
    has = {method for method in _HANDLERS if overrides(code, Process, method)}
    if ("on_row" in has) == ("on_batch" in has):
        raise InvalidJob(f"{name} must define one of on_row and on_batch")
    for method in has:
        if inspect.isgeneratorfunction(getattr(code, method)) or inspect.iscoroutinefunction(getattr(code, method)):
            raise InvalidJob(f"{name}.{method} must be a plain method, which gives its rows to context.emit")
    slots = {INPUT: declared_schema(code.input, _annotation(code.on_row), name) or AS_GIVEN}
    for slot, method in ((CONNECTED, "on_connected"), (BROADCAST, "on_broadcast")):
        if method in has:
            slots[slot] = declared_schema(None, _annotation(getattr(code, method)), name) or AS_GIVEN
    states = states_of(code)
    if len({(state._name or attribute) for attribute, state in states.items()}) < len(states):
        raise InvalidJob(f"two states of {name} have the same name")
    if "on_broadcast" not in has and any(isinstance(state, BroadcastState) for state in states.values()):
        raise InvalidJob(f"{name} has a BroadcastState, and no on_broadcast to fill it")
    if has & {"on_timer", "on_clock_timer"} or any(isinstance(state, KeyedState) for state in states.values()):
        slots[KEY] = AS_GIVEN
    outputs: dict[str | None, Type] = {None: declared_schema(code.output, Any, f"{name}.output") or AS_GIVEN}
    outputs.update((side, schema_of(schema, f"{name}.side_outputs")) for side, schema in code.side_outputs.items())
    return Definition("process", code, slots, outputs, NEEDS_TIME if "on_timer" in has else 0, "on_batch" in has)


def _in_expression(code: Any, mark: Mark) -> Definition:
    parameters, result = parameters_of(code)
    place = f"the result of {name_of(code)}"
    if mark.kind == "scalar":
        gives = type_of(result if mark.output is None else mark.output, place)
    elif mark.arrow:
        raise InvalidJob(f"{name_of(code)}: a table function goes by row, and takes no `arrow`")
    else:
        each = type_of(element_of(result) if mark.output is None else mark.output, place)
        gives = Type("array", (each,))
    return _with_arguments(mark.kind, code, parameters, mark.input, gives, mark.arrow)


def _aggregate(code: Aggregate) -> Definition:
    parameters = dict(list(parameters_of(code.add)[0].items())[1:])
    result = parameters_of(code.result)[1] if code.output is None else code.output
    return _with_arguments("aggregate", code, parameters, code.input, type_of(result, f"the result of {name_of(code)}"))


def _with_arguments(kind: str, code: Any, parameters: dict[str, Any], given: Sequence[Any] | None, result: Type,
                    arrow: bool = False) -> Definition:
    if given is not None and not isinstance(given, (list, tuple)):
        raise InvalidJob(f"{name_of(code)}: `input` is a list, with a type for each argument")
    annotations = list(parameters.values())
    if given is not None:
        names = [*parameters, *(f"argument{index + 1}" for index in range(len(parameters), len(given)))]
        parameters = dict(zip(names, given))
    types = [(name, type_of(each, f"the parameter {name} of {name_of(code)}")) for name, each in parameters.items()]
    optional = {index for each in (annotations, given or []) for index, one in enumerate(each) if allows_none(one)}
    required = tuple(index for index in range(len(types)) if index not in optional)
    return Definition(kind, code, {INPUT: row_of(types)}, {None: row_of([("result", result)])}, 0, arrow, required)
