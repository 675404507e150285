"""A farm, as a Python program sees it."""

import concurrent.futures
import contextlib
import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from types import TracebackType

from kdyno._build import build
from kdyno._connection import Connection, log
from kdyno._errors import Error, FarmError, InputError
from kdyno._future import Future, cancel_all
from kdyno._inputs import Input
from kdyno._program import Program
from kdyno._results import Comparison, Worker, read_comparison, read_worker
from kdyno._schedule import Schedule
from kdyno._tune import Tuner
from kdyno.v1 import runner_pb2

_RESTART_PATIENCE_S = 60.0


def connect(
    address: str | None = None,
    data: str | os.PathLike[str] | None = None,
    *,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
) -> "Farm":
    """Connects to the coordinator at HOST:PORT, else $KDYNO_COORDINATOR, else the embedded one.

    `data` is the data folder, as the command line's --data. `token` and `ca` stand for
    $KDYNO_TOKEN and $KDYNO_CA.
    """
    program = Program(data)
    for variable, value in (("KDYNO_TOKEN", token), ("KDYNO_CA", ca)):
        if value is not None:
            program.env[variable] = os.fspath(value)
    return Farm(Connection(address, program, _RESTART_PATIENCE_S), program)


class Farm(Tuner):
    """A coordinator and its workers. `connect` makes one. Thread-safe.

    Leaving a `with` block waits for the unfinished futures. Leaving it by an exception, as on
    Ctrl-C, cancels those that it queued. Detached futures are left alone in both cases.
    """

    def __init__(self, connection: Connection, program: Program) -> None:
        super().__init__(connection, program)
        self._lock = threading.Lock()
        # With whether each was queued here. Its watching thread holds one that is unfinished.
        self._awaited = weakref.WeakKeyDictionary[Future, bool]()

    def run(self, inputs: Iterable[Input | Schedule], *, detach: bool = False) -> list[Future]:
        """Builds and queues a batch, and returns one future for each candidate, in order."""
        with build(list(inputs), self._program, self._connection) as (built, artifacts):
            futures = self._follow(self._connection.run(built, artifacts) if built else [])
        if not detach:
            self._track(futures, owned=True)
        return futures

    def compare(self, a: Input | Schedule, b: Input | Schedule) -> Comparison:
        """Times two candidates alternately on one device, and waits for the verdict."""
        with build([a, b], self._program, self._connection) as (built, artifacts):
            if len(built) != 2:
                raise InputError("compare takes two candidates: give each define one value")
            for record in (one.kernel.build for one in built):
                if record.error and not record.compiler and not record.no_worker:  # No such file.
                    raise InputError(record.error)
            first, second = self._follow(self._connection.compare(built[0], built[1], artifacts))
        try:
            return read_comparison(first.result(), second.result(), second._comparison)
        except KeyboardInterrupt:
            self._cancel([first, second])
            raise

    def futures(self, ids: Iterable[str]) -> list[Future]:
        """Futures that any client queued, by id. A batch's id stands for all of its futures."""
        ids = [ids] if isinstance(ids, str) else list(ids)
        futures = self._follow(self._connection.poll(ids) if ids else [])
        self._track(futures, owned=False)
        return futures

    def workers(self) -> list[Worker]:
        """The connected workers, by name."""
        return [read_worker(worker) for worker in self._connection.workers(None).workers]

    def close(self) -> None:
        """Disconnects at once. Unfinished futures raise FarmError, but stay on the farm."""
        self._connection.close()

    def __enter__(self) -> "Farm":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._lock:
            awaited = dict(self._awaited)
        with contextlib.closing(self):
            try:
                if kind is None:
                    concurrent.futures.wait(awaited)
            finally:
                self._cancel(future for future, owned in awaited.items() if owned)

    def _follow(self, queued: Sequence[runner_pb2.RunnerFuture]) -> list[Future]:
        by_id = {one.id: Future(self._connection, one) for one in queued}
        for one in queued:
            if one.state == runner_pb2.STATE_DONE:
                by_id[one.id]._settle(one)
        if unfinished := {future.id: future for future in by_id.values() if not future.done()}:
            threading.Thread(
                target=self._watch, args=(unfinished,), name="kdyno-watch", daemon=True
            ).start()
        return [by_id[one.id] for one in queued]

    def _watch(self, futures: dict[str, Future]) -> None:
        try:
            for done in self._connection.watch(futures):
                futures[done.id]._settle(done)
        except Exception as error:
            for future in futures.values():
                future._settle(FarmError(f"no result for {future.id} ({future.name}): {error}"))

    def _cancel(self, futures: Iterable[Future]) -> None:
        """Cancels in one call. It runs while an exception is on its way, and so raises none."""
        unfinished = [future for future in futures if not future.done()]
        if not unfinished:
            return
        try:
            cancel_all(self._connection, unfinished)
        except Error as error:
            log.warning("kdyno: could not cancel %d candidate(s): %s", len(unfinished), error)

    def _track(self, futures: Sequence[Future], *, owned: bool) -> None:
        with self._lock:
            self._awaited.update(dict.fromkeys(futures, owned))
