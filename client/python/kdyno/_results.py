"""What the farm reports, under the names of the command line's JSON."""

import json
from dataclasses import dataclass
from typing import Any, TypeVar

from kdyno.v1 import result_pb2, runner_pb2

_T = TypeVar("_T")


@dataclass(frozen=True)
class Method:
    """How the samples were taken."""

    timing: str  # "adaptive", "fixed", "paired", or on a simulator "counted".
    calls_per_sample: int
    cpus: tuple[int, ...]
    cold: bool
    sandboxed: bool


@dataclass(frozen=True)
class Mismatch:
    """The first wrong element of an output, and the `count` of all."""

    argument: int
    index: tuple[int, ...]
    actual: float
    expected: float
    tolerance: float
    count: int


@dataclass(frozen=True)
class Build:
    """How the client compiled a kernel."""

    compiler: str
    flags: tuple[str, ...]
    spill_bytes: int | None  # Of a CUDA kernel.


@dataclass(frozen=True)
class GpuUsage:
    """What a kernel used of a GPU, and that GPU's state. None is for what is not known."""

    registers: int | None  # For each thread.
    shared_bytes: int | None  # For each block, static and dynamic.
    local_bytes: int | None  # For each thread.
    spill_bytes: int | None
    sm_clock_mhz: int | None
    memory_clock_mhz: int | None
    throttled_samples: int  # They were taken again.
    throttle_reasons: tuple[str, ...]


@dataclass(frozen=True)
class Simulation:
    """What one call executed on the Hexagon simulator. All are 0 unless the kernel is ok."""

    packets: int  # The cost. It leaves out stalls and caches.
    instructions: int
    hvx_instructions: int
    nominal_clock_hz: float  # time_s is packets over this.


@dataclass(frozen=True)
class Result:
    """The one outcome of a candidate."""

    id: str
    name: str
    status: str  # "ok", "wrong_result" and so on. New ones may appear.
    message: str  # The cause, and what to change.
    time_s: float | None  # Seconds per call, the figure to rank by. None unless ok.
    gflops: float | None  # Billions of operations a second. None unless ok, and of an op.
    samples_s: tuple[float, ...]
    spread: float  # How far a rerun may move time_s, as a fraction of it.
    noisy: bool  # The machine was too busy for time_s to be trusted.
    checked: bool  # Whether the outputs were compared with anything.
    mismatch: Mismatch | None
    output: str  # The start of what the kernel printed.
    method: Method | None
    gpu: GpuUsage | None
    build: Build | None
    worker: str
    target: dict[str, Any] | None  # The worker's.
    device_model: str
    device_seconds: float
    attempts: int
    simulation: Simulation | None = None  # If set, time_s is nominal and compares with no device's.

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def simulated(self) -> bool:
        return self.simulation is not None

    @property
    def packets(self) -> int | None:
        """None unless ok, and simulated."""
        return self.simulation.packets if self.simulation and self.ok else None


@dataclass(frozen=True)
class Comparison:
    """How `b` compares with `a`. Unless both are ok, all else is None."""

    a: Result
    b: Result
    verdict: str | None = None  # "faster", "slower", "same" or "unsure", said of b.
    speedup: float | None = None  # a's time over b's.
    speedup_low: float | None = None  # With speedup_high, a 99% confidence interval.
    speedup_high: float | None = None


@dataclass(frozen=True)
class Worker:
    """A connected worker."""

    name: str
    target: dict[str, Any]
    device_model: str
    labels: dict[str, str]
    memory_bytes: int
    slots: int  # How many single-threaded candidates it times at once.
    sandboxed: bool
    version: str
    leased: int  # Candidates that it holds now.
    finished: int  # Results that it has returned since it connected.
    paused: str  # If set, it is given nothing, for this reason.


def status_name(status: int) -> str:
    return enum_name(result_pb2.Status, "STATUS_", status)


def read_result(future: runner_pb2.RunnerFuture) -> Result:
    result = future.result
    return _copy(
        Result,
        result,
        id=future.id,
        name=future.name,
        status=status_name(result.status),
        time_s=result.time_s if result.status == result_pb2.STATUS_OK else None,
        gflops=result.gflops or None,
        mismatch=_part(Mismatch, result, "mismatch"),
        method=_part(Method, result, "method"),
        gpu=_part(GpuUsage, result, "gpu"),
        simulation=read_simulation(result),
        build=_part(Build, result, "build") if result.build.compiler else None,
        target=json.loads(result.target) if result.target else None,
    )


def read_simulation(result_or_record: Any) -> Simulation | None:
    return _part(Simulation, result_or_record, "simulation")


def read_comparison(a: Result, b: Result, comparison: result_pb2.Comparison | None) -> Comparison:
    if comparison is None:
        return Comparison(a, b)
    verdict = enum_name(result_pb2.Verdict, "VERDICT_", comparison.verdict)
    return _copy(Comparison, comparison, a=a, b=b, verdict=verdict)


def read_worker(worker: runner_pb2.Worker) -> Worker:
    return _copy(
        Worker,
        worker.info,
        target=json.loads(worker.info.target),
        labels=dict(worker.info.labels),
        leased=worker.leased,
        finished=worker.finished,
        paused=worker.paused,
    )


def enum_name(enum: Any, prefix: str, number: int) -> str:
    known = number in enum.values()  # A later coordinator may know more of them.
    return (enum.Name(number).removeprefix(prefix) if known else f"{prefix}{number}").lower()


def _part(kind: type[_T], message: Any, name: str) -> _T | None:
    return _copy(kind, getattr(message, name)) if message.HasField(name) else None


def _copy(kind: type[_T], source: Any, /, **given: object) -> _T:
    """Makes the dataclass `kind` from `given`, and otherwise from the like-named proto fields."""
    for name in kind.__annotations__.keys() - given.keys():
        value = getattr(source, name)
        if source.DESCRIPTOR.fields_by_name[name].has_presence and not source.HasField(name):
            given[name] = None
        else:
            given[name] = value if isinstance(value, str | int | float) else tuple(value)
    return kind(**given)
