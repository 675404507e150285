"""What tuning leaves behind: a record of each schedule that it measured."""

import functools
import json
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from kdyno._inputs import File, Op
from kdyno._kernel import Kernel
from kdyno._results import Simulation, read_simulation, status_name
from kdyno._schedule import Schedule
from kdyno._trace import Trace, read_trace
from kdyno.v1 import input_pb2, result_pb2, tuning_pb2


@dataclass(frozen=True)
class Record:
    """One schedule's measurement."""

    workload: str | Op
    target: dict[str, Any] = field(repr=False)  # With its threads as "num-cores".
    device_model: str  # For a PyRunner, "runner:" and its name.
    trace: Trace = field(repr=False)
    status: str
    message: str
    time_s: float | None  # None unless ok, as is gflops.
    gflops: float | None
    checked: bool
    cold: bool
    final_rounds: int  # If positive, this is no new trial but a finalist, measured again so often.
    create_time: datetime = field(repr=False)
    simulation: Simulation | None = None  # As in Result.

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def schedule(self) -> Schedule:
        """A new one each time. Unlike the record, it has no target and no threads."""
        return Schedule.replay(self.workload, self.trace)

    @functools.cached_property
    def kernel(self) -> Kernel:
        """Compiled at first use, for the record's processor and threads."""
        return Kernel(self.schedule, target=self.target)

    def export(self, folder: File, *, entry: str = "kernel") -> list[Path]:
        """As Schedule.export, for the record's processor and threads."""
        return self.schedule.export(folder, target=self.target, entry=entry)

    def __getstate__(self) -> dict[str, object]:
        """A loaded library cannot be pickled or copied."""
        return {name: value for name, value in vars(self).items() if name != "kernel"}


def read_workload(workload: input_pb2.Workload) -> str | Op:
    if not workload.definition:
        return workload.spelling
    name, _, fields = workload.spelling.partition(":")
    pairs = (pair.partition("=") for pair in fields.split(",") if pair)
    values = {key: int(value) if value.isdigit() else value for key, _, value in pairs}
    return Op(workload.definition, values, name)


def read_record(record: tuning_pb2.Record) -> Record:
    ok = record.status == result_pb2.STATUS_OK
    return Record(
        workload=read_workload(record.workload),
        target=json.loads(record.target),
        device_model=record.device_model,
        trace=read_trace(record.trace),
        status=status_name(record.status),
        message=record.message,
        time_s=record.time_s if ok else None,
        gflops=record.gflops if ok else None,
        checked=record.checked,
        cold=record.cold,
        final_rounds=record.final_rounds,
        create_time=record.create_time.ToDatetime(timezone.utc),
        simulation=read_simulation(record),
    )
