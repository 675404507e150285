"""A tuning job, as it stood at one moment."""

import collections
import itertools
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kdyno._errors import Error, InputError, NoRecordError
from kdyno._inputs import File, Op
from kdyno._kernel import Kernel
from kdyno._records import Record, read_record, read_workload
from kdyno._results import enum_name
from kdyno._schedule import Schedule
from kdyno.v1 import tune_pb2, tuning_pb2


class Improvement(NamedTuple):
    """A trial that was the best when it was measured."""

    trial: int
    elapsed_s: float
    time_s: float


@dataclass(frozen=True)
class Task:
    """How far the search for one workload has come."""

    workload: str | Op
    name: str  # What a file of workloads calls it, if anything.
    weight: float
    best: Record | None  # None until a candidate is ok.
    trials: int  # Of this job, failed ones included.
    failures: dict[str, int]  # By status.
    improvements: tuple[Improvement, ...] = field(repr=False)
    exhausted: bool  # Every program in the search space has been measured.


@dataclass(frozen=True)
class Tuning:
    """A job's result, or its progress so far.

    `schedule`, `kernel` and `export` are those of the best record of its one task.
    """

    id: str
    state: str  # "waiting" or "running", and then "finished", "cancelled" or "failed".
    message: str  # Why it waits, or why it failed.
    elapsed_s: float
    in_finals: bool  # The search is over, and the best few are being measured again.
    tasks: tuple[Task, ...]

    @property
    def done(self) -> bool:
        return self.state not in ("waiting", "running")

    @property
    def time_s(self) -> float | None:
        """Of a pass in which each task runs as often as its weight says, once each has a best."""
        shares = self._shares()
        return sum(seconds for seconds, _ in shares) if shares else None

    @property
    def gflops(self) -> float | None:
        """Over that pass."""
        total = self.time_s
        return total and sum(seconds / total * gflops for seconds, gflops in self._shares())

    @property
    def trials(self) -> int:
        return sum(task.trials for task in self.tasks)

    @property
    def failures(self) -> dict[str, int]:
        counts = (collections.Counter(task.failures) for task in self.tasks)
        return dict(sum(counts, collections.Counter()))

    @property
    def schedule(self) -> Schedule:
        return self._best().schedule

    @property
    def kernel(self) -> Kernel:
        return self._best().kernel

    def export(self, folder: File, *, entry: str = "kernel") -> list[Path]:
        return self._best().export(folder, entry=entry)

    def __str__(self) -> str:
        text = f"{self.id} {self.state}: {self.trials} trials in {self.elapsed_s:.1f} s"
        text += "".join(f", {count} {status}" for status, count in self.failures.items())
        if (time_s := self.time_s) is not None:
            text += f", best {_duration(time_s)}, {self.gflops:.1f} GFLOP/s"
        return f"{text} ({self.message})" if self.message else text

    def _shares(self) -> list[tuple[float, float]]:
        """Each task's seconds in a pass, and its speed. Empty while any has no best."""
        shares = []
        for task in self.tasks:
            if task.best is None or task.best.time_s is None:
                return []
            shares.append((task.weight * task.best.time_s, task.best.gflops or 0))
        return shares

    def _best(self) -> Record:
        if len(self.tasks) != 1:
            raise InputError(f"the job tuned {len(self.tasks)} workloads: use tasks[i].best")
        if self.tasks[0].best is None:
            raise NoRecordError(f"no candidate has been ok: {self}")
        return self.tasks[0].best


class TuningError(Error):
    """A job failed. It keeps its records, and `tuning` has its best so far."""

    def __init__(self, tuning: Tuning) -> None:
        super().__init__(tuning)
        self.tuning = tuning

    def __str__(self) -> str:
        return f"tuning {self.tuning.id} failed: {self.tuning.message}"


def read_tuning(tuning: tune_pb2.Tuning) -> Tuning:
    # A job that has not begun has no progress.
    progress = itertools.chain(tuning.progress.tasks, itertools.repeat(tuning_pb2.TaskProgress()))
    return Tuning(
        id=tuning.id,
        state=enum_name(tune_pb2.TuningState, "TUNING_STATE_", tuning.state),
        message=tuning.message,
        elapsed_s=tuning.progress.elapsed_s,
        in_finals=tuning.progress.in_finals,
        tasks=tuple(map(_read_task, tuning.spec.tasks, progress)),
    )


def _read_task(task: tuning_pb2.TuneTask, progress: tuning_pb2.TaskProgress) -> Task:
    return Task(
        workload=read_workload(task.workload),
        name=task.name,
        weight=task.weight,
        best=read_record(progress.best) if progress.HasField("best") else None,
        trials=progress.trials,
        failures=dict(sorted(progress.failures.items())),
        improvements=tuple(
            Improvement(one.trial, one.elapsed_s, one.time_s) for one in progress.improvements
        ),
        exhausted=progress.exhausted,
    )


def _duration(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e3), ("us", 1e6):
        if seconds * scale >= 1:
            return f"{seconds * scale:.4g} {unit}"
    return f"{seconds * 1e9:.4g} ns"
