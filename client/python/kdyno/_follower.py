"""Following a tuning job over the Tune stream, through the coordinator's restarts."""

import concurrent.futures
import queue
import threading
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kdyno._connection import Connection
from kdyno._errors import FarmError, InputError
from kdyno._mutator import Mutating, PyMutator
from kdyno._runner import PyRunner, measure
from kdyno._tuning import Tuning, read_tuning
from kdyno.v1 import tune_pb2, tuning_pb2


class _Stream:
    """One call of Tune. An answer goes back on the stream that asked, or not at all."""

    def __init__(self, first: tune_pb2.TuneRequest) -> None:
        self.ended = concurrent.futures.Future[None]()
        self._requests = queue.SimpleQueue[tune_pb2.TuneRequest | None]()
        self._requests.put(first)
        self._ending = threading.Lock()

    def requests(self) -> Iterator[tune_pb2.TuneRequest]:
        return iter(self._requests.get, None)

    def send(self, request: tune_pb2.TuneRequest) -> None:
        self._requests.put(request)

    def end(self) -> None:
        with self._ending:
            if not self.ended.done():
                self._requests.put(None)
                self.ended.set_result(None)


class _Lane:
    """A thread that takes calls in turn. Unlike an executor's, it never holds up Python's exit."""

    def __init__(self, name: str) -> None:
        self._calls = queue.SimpleQueue[Callable[[], None] | None]()
        self.thread = threading.Thread(target=self._work, name=name, daemon=True)
        self.thread.start()

    def post(self, call: Callable[[], None]) -> None:
        self._calls.put(call)

    def close(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for call in iter(self._calls.get, None):
            call()


class Follower:
    """Reads one job's stream on a thread of its own, and has the user's code answer on two more.

    So a slow runner, mutator or consumer of `updates` holds up neither of the others.
    """

    def __init__(
        self, connection: Connection, mutators: Iterable[PyMutator], runner: PyRunner | None
    ) -> None:
        if runner is not None and not isinstance(runner, PyRunner):
            raise InputError(f"the runner is {runner!r}: give an instance of a kdyno.PyRunner")
        self._connection = connection
        self._mutating = Mutating(mutators)
        self._runner = runner
        self.answers = bool(self._mutating.by_name) or runner is not None
        self.raised: BaseException | None = None  # By the user's code, first.
        self._changed = threading.Condition()
        self._job: tune_pb2.Tuning | None = None
        self._error: Exception | None = None
        self._closed = False
        self._stream: _Stream | None = None
        self._call: Any = None
        self._lanes: list[_Lane] = []

    @property
    def lost(self) -> bool:
        """Nothing more will be heard of the job."""
        return self._error is not None

    def start(self, spec: tuning_pb2.TuneSpec) -> None:
        start = tune_pb2.StartTuning(spec=spec, request_id=uuid.uuid4().hex)
        self._begin(tune_pb2.TuneRequest(start=start))

    def attach(self, id: str) -> None:
        self._begin(self._attachment(id))

    def check_answers_for(self, job: tune_pb2.Tuning) -> None:
        wanted = sorted(one.name for one in job.spec.mutators if one.on_client)
        given = sorted(self._mutating.by_name)
        runner = "" if self._runner is None else str(self._runner)
        if (wanted, job.spec.client_runner) != (given, runner):
            raise InputError(
                f"the job's own mutators are {wanted} and its runner is "
                f"{job.spec.client_runner or None}, not {given} and {runner or None}"
            )

    def next_job(
        self, seen: tune_pb2.Tuning | None = None, timeout_s: float | None = None
    ) -> tune_pb2.Tuning | None:
        """The latest state, once it is newer than `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self._job is not seen or self._error, timeout_s)
            if self._job is seen and self._error:
                raise self._error
            return self._job

    def updates(self) -> Iterator[Tuning]:
        """Skips the states that pass while the caller is busy. The last is done."""
        job = None
        while job := self.next_job(job):
            yield (tuning := read_tuning(job))
            if tuning.done:
                return

    def close(self) -> None:
        """Leaves the job as it is. A call of the user's code that has begun runs on."""
        with self._changed:
            self._closed = True
            if self._stream:
                self._call.cancel()
                self._stream.end()
        for lane in self._lanes:
            lane.close()

    def join(self) -> None:
        """After `close`, waits for that call."""
        for lane in self._lanes:
            lane.thread.join()

    def _attachment(self, id: str) -> tune_pb2.TuneRequest:
        return tune_pb2.TuneRequest(attach=tune_pb2.AttachTuning(id=id, answers=self.answers))

    def _begin(self, first: tune_pb2.TuneRequest) -> None:
        if self.answers:
            self._lanes = [_Lane("kdyno-mutators"), _Lane("kdyno-runner")]
        threading.Thread(target=self._follow, args=(first,), name="kdyno-tune", daemon=True).start()

    def _follow(self, first: tune_pb2.TuneRequest) -> None:
        try:
            self._connection.persist(
                lambda: self._read(self._attachment(self._job.id) if self._job else first)
            )
        except Exception as error:
            with self._changed:
                self._error = FarmError(f"tuning {self._job.id}: {error}") if self._job else error
                self._changed.notify_all()

    def _read(self, first: tune_pb2.TuneRequest) -> None:
        stream = _Stream(first)
        try:
            with self._changed:
                if self._closed:
                    return
                self._call = self._connection.tuner.Tune(stream.requests())
                self._stream = stream
            for response in self._call:
                self._receive(stream, response)
                if response.tuning.state >= tune_pb2.TUNING_STATE_FINISHED:
                    return
            raise FarmError(f"the coordinator at {self._connection.address} stopped reporting")
        except Exception:
            if not self._closed:  # Otherwise it is our own cancellation, and no outage.
                raise
        finally:
            stream.end()

    def _receive(self, stream: _Stream, response: tune_pb2.TuneResponse) -> None:
        match response.WhichOneof("kind"):
            case "tuning":
                with self._changed:
                    self._job = response.tuning
                    self._changed.notify_all()
            case "mutate":
                self._lanes[0].post(lambda: self._mutate(stream, response.mutate))
            case "measure":
                self._lanes[1].post(lambda: self._measure(stream, response.measure))

    def _mutate(self, stream: _Stream, call: tune_pb2.MutateCall) -> None:
        if stream.ended.done():
            return
        assert self._job is not None
        try:
            answer = self._mutating.answer(self._job.spec, call)
        except BaseException as error:
            answer = tune_pb2.MutateAnswer(call=call.call, error=self._blame(stream, error))
        stream.send(tune_pb2.TuneRequest(mutated=answer))

    def _measure(self, stream: _Stream, call: tune_pb2.MeasureCall) -> None:
        if stream.ended.done():
            return
        assert self._runner is not None
        try:
            answer = measure(self._runner, call, stream.ended)
        except BaseException as error:
            answer = tune_pb2.MeasureAnswer(call=call.call, error=self._blame(stream, error))
        stream.send(tune_pb2.TuneRequest(measured=answer))

    def _blame(self, stream: _Stream, error: BaseException) -> str:
        if self.raised is None and not stream.ended.done():
            self.raised = error
        text = "".join(traceback.format_exception_only(error)).strip()
        return text.encode(errors="backslashreplace").decode()
