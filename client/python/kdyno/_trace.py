"""A trace as a value, whose decisions can be read and changed, and as a message."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kdyno._errors import InputError
from kdyno.v1 import trace_pb2

_VERSION = 1


@dataclass(frozen=True)
class Sampled:
    """A value that a step drew. A later step that takes it follows a change of that decision."""

    position: int
    value: int | str


Operand: TypeAlias = int | str | Sampled


@dataclass(frozen=True)
class Step:
    """One call of a Schedule's primitive."""

    primitive: str
    operands: tuple[Operand, ...] = ()  # With lists spread out.
    decision: tuple[int | str, ...] = ()  # What a step that samples has drawn.

    def __str__(self) -> str:
        return f"{self.primitive}({_listed(self.operands)})"


@dataclass(frozen=True)
class Decision:
    """One value that a trace has drawn."""

    position: int  # The N of "$N".
    value: int | str
    choices: Sequence[int]  # All that it may be. Empty for a compute location.
    drawn_by: Step
    used_by: tuple[Step, ...]


@dataclass(frozen=True)
class Trace:
    """The steps that make a schedule. It prints as `kdyno emit --format steps` does."""

    steps: tuple[Step, ...]

    @property
    def decisions(self) -> list[Decision]:
        """In the order in which they were drawn."""
        users: dict[int, list[Step]] = {}
        for step in self.steps:
            for position in {one.position for one in step.operands if isinstance(one, Sampled)}:
                users.setdefault(position, []).append(step)
        drawn = ((step, n, value) for step in self.steps for n, value in enumerate(step.decision))
        return [
            Decision(position, value, _choices(step, n), step, tuple(users.get(position, ())))
            for position, (step, n, value) in enumerate(drawn)
        ]

    def with_decision(self, decision: Decision | int, value: int | str) -> "Trace":
        """A trace that draws `value` instead. A decision may be given by its position."""
        position = decision.position if isinstance(decision, Decision) else decision
        decisions = self.decisions
        if position not in range(len(decisions)):
            raise InputError(f"the trace has {len(decisions)} decisions, and so no ${position}")
        operand, old = _operand_message(value), decisions[position]
        if old.choices and not (operand.HasField("number") and operand.number in old.choices):
            raise InputError(f"${position} = {old.drawn_by} cannot draw {value!r}")
        message = trace_message(self)
        [one for step in message.steps for one in step.decision][position].CopyFrom(operand)
        return read_trace(message)

    def __str__(self) -> str:
        positions = itertools.count()
        lines = []
        for step in self.steps:
            names = ", ".join(f"${next(positions)}" for _ in step.decision)
            lines.append(f"{names} = {step} -> {_listed(step.decision)}" if names else str(step))
        return "".join(f"{line}\n" for line in lines)


def read_trace(message: trace_pb2.Trace) -> Trace:
    drawn: list[int | str] = []

    def value(operand: trace_pb2.Operand) -> int | str:
        return operand.name if operand.HasField("name") else operand.number

    def read(operand: trace_pb2.Operand) -> Operand:
        if operand.HasField("sampled"):
            return Sampled(operand.sampled, drawn[operand.sampled])
        return value(operand)

    steps = []
    for step in message.steps:
        decision = tuple(map(value, step.decision))
        steps.append(Step(step.primitive, tuple(map(read, step.operands)), decision))
        drawn += decision
    return Trace(tuple(steps))


def trace_message(trace: Trace) -> trace_pb2.Trace:
    return trace_pb2.Trace(version=_VERSION, steps=map(_step_message, trace.steps))


def _step_message(step: Step) -> trace_pb2.Step:
    return trace_pb2.Step(
        primitive=step.primitive,
        operands=map(_operand_message, step.operands),
        decision=map(_operand_message, step.decision),
    )


def _operand_message(operand: Operand) -> trace_pb2.Operand:
    if isinstance(operand, Sampled):
        return trace_pb2.Operand(sampled=operand.position)
    if isinstance(operand, str):
        return trace_pb2.Operand(name=operand)
    try:
        return trace_pb2.Operand(number=operator.index(operand))
    except (TypeError, ValueError):
        raise InputError(f"{operand!r} is not a name, a 64-bit integer or a Sampled") from None


def _choices(step: Step, index: int) -> Sequence[int]:
    values = [one.value if isinstance(one, Sampled) else one for one in step.operands]
    if step.primitive == "sample_tile_sizes":
        return range(1, int(values[index + 1]) + 1)
    if step.primitive == "sample_category":
        return tuple(map(int, values[::2]))
    return ()


def _listed(operands: Iterable[Operand]) -> str:
    return ", ".join(f"${o.position}" if isinstance(o, Sampled) else str(o) for o in operands)
