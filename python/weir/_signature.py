"""What the planner is told of a function."""

from typing import NamedTuple

from ._errors import InvalidJob
from ._wire import INPUT, KEY, Pairs, Slots, Writer

NEEDS_TIME, ENDLESS, COMMITS = 1, 2, 4
_WIRE_KINDS = {"map": "process", "filter": "process", "flat_map": "process", "table": "scalar"}


class Signature(NamedTuple):
    """It has only built-in values, so a library can give it without loading the function and all that it imports."""

    kind: str
    slots: Slots
    """An empty schema takes the job's."""
    outputs: list[tuple[str, Pairs]]
    """An empty schema is that of the input."""
    flags: int

    def describe(self, offered: Slots, answer: Writer) -> None:
        slots = [given if wanted == [] and given else wanted for wanted, given in zip(self.slots, offered)]
        if self.kind == "process" and offered[KEY] is not None:
            slots[KEY] = offered[KEY]
        if self.kind == "filter":
            slots[INPUT] = self._whole_rows(offered[INPUT] or [])
        answer.text(_WIRE_KINDS.get(self.kind, self.kind))
        answer.slots(slots)
        answer.integer(len(self.outputs))
        for name, schema in self.outputs:
            answer.text(name)
            answer.pairs(schema or slots[INPUT] or [])
        answer.integer(self.flags)

    def _whole_rows(self, offered: Pairs) -> Pairs:
        """A filter passes on all columns, however few it reads."""
        for name, _ in self.slots[INPUT] or []:
            if offered and name not in dict(offered):
                raise InvalidJob(f"the filter reads the column {name}, and its input has {', '.join(dict(offered))}")
        return offered
