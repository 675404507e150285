"""Between Python's values and the operands of a Trace message."""

import operator
from dataclasses import dataclass
from typing import TypeAlias

from kdyno._errors import InputError
from kdyno.v1 import trace_pb2

VERSION = 1


@dataclass(frozen=True)
class Sampled:
    """A value that a step drew. A later step that takes it follows a change of that decision."""

    position: int
    value: int | str


Operand: TypeAlias = int | str | Sampled


def to_message(operand: Operand) -> trace_pb2.Operand:
    if isinstance(operand, Sampled):
        return trace_pb2.Operand(sampled=operand.position)
    if isinstance(operand, str):
        return trace_pb2.Operand(name=operand)
    try:
        return trace_pb2.Operand(number=operator.index(operand))
    except (TypeError, ValueError):
        raise InputError(f"{operand!r} is not a name, a 64-bit integer or a Sampled") from None


def last_drawn(replay: trace_pb2.Replay) -> list[Sampled]:
    """What its last step, which samples, has returned."""
    return [
        Sampled(result.sampled, drawn.name or drawn.number)
        for result, drawn in zip(replay.results, replay.trace.steps[-1].decision, strict=True)
    ]
