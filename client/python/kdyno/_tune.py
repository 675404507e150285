"""The half of a Farm that tunes, and keeps the records."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal

from kdyno._connection import Connection, log
from kdyno._errors import Error, InputError
from kdyno._flags import spelling, target_flags
from kdyno._follower import Follower
from kdyno._inputs import File, Op, target_text
from kdyno._mutator import PyMutator
from kdyno._program import Program
from kdyno._records import Record, read_record
from kdyno._runner import PyRunner
from kdyno._spec import Weighted, read_mutators, read_spec
from kdyno._tuning import Tuning, TuningError, read_tuning
from kdyno.v1 import tune_pb2, tuning_pb2

# For the id of a job that must be cancelled just after it was asked for.
_ID_PATIENCE_S = 5.0


class Tuner:
    """See Farm."""

    def __init__(self, connection: Connection, program: Program) -> None:
        self._connection = connection
        self._program = program

    def tune(
        self,
        workloads: Weighted[File | Op],
        *,
        target: object = None,
        threads: int | None = None,
        labels: Mapping[str, str] | None = None,
        time: float | str | None = None,
        trials: int | None = None,
        seed: int | None = None,
        strategy: Literal["evolution", "random"] | None = None,
        mutators: Weighted[str | PyMutator] | None = None,
        runner: PyRunner | None = None,
        cold: bool = False,
        ignore_records: bool = False,
        timeout: float | str | None = None,
        memory: int | str | None = None,
        queue_timeout: float | str | None = None,
        priority: int | None = None,
        on_progress: Callable[[Tuning], object] | None = None,
        detach: bool = False,
    ) -> Tuning:
        """Searches for the fastest schedule of each workload, and returns once the job is done.

        The options are those of `kdyno tune`. `on_progress` is called on this thread. An exception
        from it, or Ctrl-C, cancels the job, which keeps its records. With `detach` it returns at
        once, and `tuning` gives the result.
        """
        spec = read_spec(
            self._program,
            workloads,
            target=target,
            threads=threads,
            labels=labels,
            time=time,
            trials=trials,
            seed=seed,
            strategy=strategy,
            cold=cold,
            ignore_records=ignore_records,
            timeout=timeout,
            memory=memory,
            queue_timeout=queue_timeout,
            priority=priority,
        )
        named, own_mutators = read_mutators(mutators)
        spec.mutators.extend(named)
        follower = Follower(self._connection, own_mutators, runner)
        if detach and (follower.answers or on_progress):
            raise InputError("a detached job cannot call a PyMutator, a PyRunner or on_progress")
        if runner is not None:
            if not str(runner):
                raise InputError("a runner needs a name: its __str__ gives none")
            spec.client_runner = str(runner)
        with contextlib.closing(follower):
            try:
                follower.start(spec)
                if detach:
                    return next(follower.updates())
                tuning = _watch(follower, on_progress)
            except BaseException:
                self._abandon(follower)
                raise
        return _outcome(follower, tuning)

    def tuning(
        self,
        id: str,
        *,
        wait: bool = True,
        on_progress: Callable[[Tuning], object] | None = None,
        mutators: Weighted[str | PyMutator] | None = None,
        runner: PyRunner | None = None,
    ) -> Tuning:
        """A job that any client started, once it is done or as it stands. Ctrl-C leaves it running.

        To answer for a job whose own process has gone, give its `mutators` and `runner` again.
        """
        with contextlib.closing(Follower(self._connection, (), None)) as glance:
            glance.attach(id)
            job = glance.next_job()
        assert job is not None
        _, own_mutators = read_mutators(mutators)
        follower = Follower(self._connection, own_mutators, runner)
        if not wait:
            if follower.answers or on_progress:
                raise InputError("with wait=False, no mutator, runner or on_progress is called")
            return read_tuning(job)
        if follower.answers:
            follower.check_answers_for(job)
        with contextlib.closing(follower):
            follower.attach(id)
            tuning = _watch(follower, on_progress)
        return _outcome(follower, tuning)

    def cancel_tuning(self, id: str) -> Tuning:
        """Ends a job, and returns it with its best so far."""
        return read_tuning(self._connection.cancel_tuning(id))

    def best(
        self,
        workload: File | Op,
        *,
        target: object = None,
        threads: int | None = None,
        cold: bool = False,
        device_model: str = "",
    ) -> Record:
        """The record to use for a workload. Raises NoRecordError, with what there is instead."""
        spec = self._spec_of_one(workload, target=target, threads=threads)
        spec.placement.device_model = device_model
        request = tune_pb2.GetBestRequest(
            workload=spec.tasks[0].workload, placement=spec.placement, cold=cold
        )
        return read_record(self._connection.best(request))

    def records(self, workload: File | Op | None = None, *, target: object = None) -> list[Record]:
        """All records, or those of a workload or a target, oldest first."""
        request = tune_pb2.ExportRecordsRequest(
            target="" if target is None else target_text(target)
        )
        if workload is not None:
            request.workload.CopyFrom(self._spec_of_one(workload).tasks[0].workload)
        return [read_record(record) for record in self._connection.records(request)]

    def export_records(
        self, path: File, workload: File | Op | None = None, *, target: object = None
    ) -> int:
        """Writes the same records as JSON Lines, and returns how many."""
        flags = [f"--output={os.fspath(path)}"]
        flags += target_flags(target)
        with spelling() as speller:
            operands = [] if workload is None else [speller.op(workload)]
            return int(self._move_records("export", *flags, "--", *operands)["records"])

    def import_records(self, path: File) -> int:
        """Stores all of such a file's records or none, and returns how many were new."""
        return int(self._move_records("import", "--", os.path.abspath(path))["added"])

    def _move_records(self, way: str, *arguments: str) -> Any:
        self._connection.await_coordinator()  # The program would not wait for it to return.
        command = ["records", way, f"--coordinator={self._connection.address}", "--json"]
        return json.loads(self._program.run([*command, *arguments]))

    def _spec_of_one(
        self, workload: File | Op, *, target: object = None, threads: int | None = None
    ) -> tuning_pb2.TuneSpec:
        spec = read_spec(self._program, [workload], target=target, threads=threads)
        if len(spec.tasks) != 1:
            raise InputError(f"{workload} lists {len(spec.tasks)} workloads: give one")
        return spec

    def _abandon(self, follower: Follower) -> None:
        """It runs while an exception is on its way, and so raises none."""
        try:
            job = follower.next_job(timeout_s=_ID_PATIENCE_S)
        except Error:
            return  # None was started.
        if job is not None and not follower.lost:
            try:
                log.warning("kdyno: tuning %s; its records are kept", self.cancel_tuning(job.id))
            except Error as error:
                log.warning("kdyno: could not cancel tuning %s: %s", job.id, error)


def _watch(follower: Follower, on_progress: Callable[[Tuning], object] | None) -> Tuning:
    told = set()
    for tuning in follower.updates():
        if on_progress:
            on_progress(tuning)
        if tuning.state == "waiting" and tuning.message and tuning.message not in told:
            told.add(tuning.message)
            log.warning("kdyno: tuning %s waits: %s", tuning.id, tuning.message)
    return tuning


def _outcome(follower: Follower, tuning: Tuning) -> Tuning:
    if tuning.state == "failed":
        raise TuningError(tuning) from follower.raised
    if tuning.state == "finished":
        follower.join()  # So that the runner's device is free. Who cancels does not want to wait.
    return tuning
