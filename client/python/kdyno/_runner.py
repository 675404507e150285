"""A user's own runner, which stays in this process and measures a tuning job's candidates."""

import abc
import concurrent.futures
import functools
import json
import math
import numbers
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from kdyno._inputs import Input, Op
from kdyno._records import read_workload
from kdyno._results import Result, status_name
from kdyno._schedule import Schedule
from kdyno._trace import Trace, read_trace
from kdyno.v1 import input_pb2, result_pb2, trace_pb2, tune_pb2

_CANDIDATE_FAILURES = [
    status_name(status)
    for status in result_pb2.Status.values()
    if result_pb2.STATUS_OK < status < result_pb2.STATUS_NO_WORKER
]


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate(Input):
    """What a runner is to measure. It is an Input, so `Farm.run` takes it as it is."""

    kernel: Path  # A relocatable object like an export's. It lasts until the batch is measured.
    op: str | Op
    target: dict[str, Any]
    trace: Trace = field(repr=False)

    @functools.cached_property
    def schedule(self) -> Schedule:
        return Schedule.replay(self.op, self.trace)


@dataclass(frozen=True)
class Failure:
    """A runner's verdict on a candidate that has no time."""

    status: str  # As a Result's: "wrong_result", "crash", "timeout" and so on.
    message: str = ""


# A number is seconds per call.
Outcome: TypeAlias = float | Result | Failure


class PyRunner(abc.ABC):
    """Measures candidates in place of the farm's workers.

    `str` gives its name. Times compare only among the records of one name.
    """

    @abc.abstractmethod
    def run(
        self, candidates: Sequence[Candidate]
    ) -> Iterable[Outcome | concurrent.futures.Future[Any]]:
        """An outcome, or a future of one, for each candidate in order. One call runs at a time."""

    def __str__(self) -> str:
        return type(self).__name__


def measure(
    runner: PyRunner, call: tune_pb2.MeasureCall, abandoned: concurrent.futures.Future[None]
) -> tune_pb2.MeasureAnswer:
    """Once `abandoned` is done, it cancels what it can and raises CancelledError."""
    with tempfile.TemporaryDirectory(prefix="kdyno-") as scratch:
        for artifact in call.artifacts:
            _object_path(scratch, artifact.digest).write_bytes(artifact.data)
        candidates = [
            _candidate(*one, scratch) for one in zip(call.inputs, call.traces, strict=True)
        ]
        given: list[object] = []
        try:
            _collect(runner.run(candidates), len(call.inputs), given, abandoned)
            results = [_result(_awaited(one, abandoned)) for one in given]
        finally:
            for one in given:
                if isinstance(one, concurrent.futures.Future):
                    one.cancel()
    return tune_pb2.MeasureAnswer(call=call.call, results=results)


def _object_path(folder: str, digest: str) -> Path:
    return Path(folder, f"{bytes.fromhex(digest)[:8].hex()}.o")


def _candidate(given: input_pb2.RunnerInput, trace: trace_pb2.Trace, folder: str) -> Candidate:
    limits = given.limits
    return Candidate(
        kernel=_object_path(folder, given.kernel.artifact),
        entry=given.kernel.entry or "kernel",
        op=read_workload(given.check.op),
        trace=read_trace(trace),
        target=json.loads(given.placement.target),
        threads=given.placement.threads or None,
        labels=dict(given.placement.labels),
        cold=given.timing.cold,
        timeout=limits.timeout_s or None,
        memory=limits.memory_bytes or None,
        queue_timeout=limits.queue_timeout_s if limits.HasField("queue_timeout_s") else None,
    )


def _collect(
    returned: object, count: int, given: list[object], abandoned: concurrent.futures.Future[None]
) -> None:
    """A generator may measure as it goes, or never end."""
    if not isinstance(returned, Iterable):
        raise TypeError(f"run returned {returned!r}, not an outcome for each candidate")
    for one in returned:
        given.append(one)
        if len(given) > count:
            raise ValueError(f"run returned more outcomes than its {count} candidate(s)")
        if abandoned.done():
            raise concurrent.futures.CancelledError
    if len(given) < count:
        raise ValueError(f"run returned {len(given)} outcome(s) for {count} candidate(s)")


def _awaited(given: object, abandoned: concurrent.futures.Future[None]) -> object:
    if not isinstance(given, concurrent.futures.Future):
        return given
    concurrent.futures.wait([given, abandoned], return_when=concurrent.futures.FIRST_COMPLETED)
    if not given.done():
        raise concurrent.futures.CancelledError
    return given.result()


def _result(outcome: object) -> result_pb2.RunnerResult:
    if isinstance(outcome, Result) and outcome.ok:
        return result_pb2.RunnerResult(
            status=result_pb2.STATUS_OK,
            time_s=outcome.time_s,
            samples_s=outcome.samples_s,
            spread=outcome.spread,
            noisy=outcome.noisy,
            checked=outcome.checked,
        )
    if isinstance(outcome, Result | Failure):
        if outcome.status not in _CANDIDATE_FAILURES:
            raise ValueError(
                f"run gave the status {outcome.status!r} ({outcome.message}), which is no failure "
                f"of a candidate: those are {', '.join(_CANDIDATE_FAILURES)}"
            )
        status = f"STATUS_{outcome.status.upper()}"
        return result_pb2.RunnerResult(status=status, message=outcome.message)
    if isinstance(outcome, bool) or not isinstance(outcome, numbers.Real):
        raise TypeError(
            f"run gave {outcome!r} for a candidate, not seconds, a kdyno.Result or a kdyno.Failure"
        )
    if not 0 < float(outcome) < math.inf:
        raise ValueError(f"run gave a time of {outcome} s: give a positive one, or a kdyno.Failure")
    return result_pb2.RunnerResult(status=result_pb2.STATUS_OK, time_s=float(outcome))
