"""Calls to a coordinator that ride out its restarts."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import grpc

from kdyno._artifacts import Artifacts, send_missing
from kdyno._channel import Channel, retry_delay_s
from kdyno._errors import FarmError, InputError, NoRecordError
from kdyno._program import Program
from kdyno.v1 import (
    artifact_pb2_grpc,
    input_pb2,
    runner_pb2,
    runner_pb2_grpc,
    tune_pb2,
    tune_pb2_grpc,
    tuning_pb2,
)

log = logging.getLogger("kdyno")

_T = TypeVar("_T")

# A coordinator that stops cancels the calls that are still open.
_OUTAGE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_WRONG_CALL = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)
_ABOUT_TOKEN = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)

_FIRST_ANSWER_S = 30.0
_NOTICEABLE_S = 1.0
_REATTACH_S = 2.0
_RETRY_PAUSE_S = 0.05
# Somebody who cancels is usually waiting to leave.
_CANCEL_PATIENCE_S = 5.0
_WIND_DOWN_S = 30.0


class Connection:
    """A channel to one coordinator. Thread-safe.

    The coordinator must answer when this is made. After that, a call waits up to `patience_s` for
    it to come back, and starts an embedded one again.
    """

    def __init__(self, address: str | None, program: Program, patience_s: float) -> None:
        self._patience_s = patience_s
        self._closed = threading.Event()
        self._reattaching = threading.Lock()
        self._in_outage = False
        self._env = program.env
        if address := address or os.environ.get("KDYNO_COORDINATOR"):
            self._starter = None
            self._open(address)
        else:
            self._starter = program
            with program.embedded_coordinator() as address:
                self._open(address)

    def run(
        self, inputs: Sequence[input_pb2.RunnerInput], artifacts: Artifacts
    ) -> Sequence[runner_pb2.RunnerFuture]:
        request = runner_pb2.RunRequest(inputs=inputs)
        response: runner_pb2.RunResponse = self._submit(self._runner.Run, request, artifacts)
        return response.futures

    def compare(
        self, a: input_pb2.RunnerInput, b: input_pb2.RunnerInput, artifacts: Artifacts
    ) -> Sequence[runner_pb2.RunnerFuture]:
        response = self._submit(
            self._runner.Compare, runner_pb2.CompareRequest(a=a, b=b), artifacts
        )
        return [response.a, response.b]

    def poll(self, ids: Iterable[str]) -> Sequence[runner_pb2.RunnerFuture]:
        request = runner_pb2.PollRequest(ids=ids)
        response: runner_pb2.PollResponse = self._call(lambda: self._runner.Poll(request))
        return response.futures

    def cancel(self, ids: Iterable[str]) -> Sequence[runner_pb2.RunnerFuture]:
        request = runner_pb2.CancelRequest(ids=ids)
        response: runner_pb2.CancelResponse = self._call(
            lambda: self._runner.Cancel(request, timeout=_CANCEL_PATIENCE_S), _CANCEL_PATIENCE_S
        )
        return response.futures

    def workers(self, placement: input_pb2.Placement | None) -> runner_pb2.ListWorkersResponse:
        request = runner_pb2.ListWorkersRequest(placement=placement)
        response: runner_pb2.ListWorkersResponse = self._call(
            lambda: self._runner.ListWorkers(request)
        )
        return response

    def watch(
        self, ids: Iterable[str], *, cancel_on_disconnect: bool = False
    ) -> Iterator[runner_pb2.RunnerFuture]:
        """Yields each future once, when it is done."""
        unfinished = dict.fromkeys(ids)
        while unfinished:
            request = runner_pb2.WatchRequest(
                ids=unfinished, cancel_on_disconnect=cancel_on_disconnect
            )
            try:
                for response in self._runner.Watch(request):
                    for future in response.futures:
                        del unfinished[future.id]
                        yield future
            except (grpc.RpcError, ValueError) as error:
                self._recover(error, time.monotonic() + self._patience_s)

    def cancel_tuning(self, id: str) -> tune_pb2.Tuning:
        request = tune_pb2.CancelTuningRequest(id=id)
        response: tune_pb2.CancelTuningResponse = self._call(
            lambda: self.tuner.CancelTuning(request, timeout=_WIND_DOWN_S), _CANCEL_PATIENCE_S
        )
        return response.tuning

    def best(self, request: tune_pb2.GetBestRequest) -> tuning_pb2.Record:
        def attempt() -> tune_pb2.GetBestResponse:
            try:
                response: tune_pb2.GetBestResponse = self.tuner.GetBest(request)
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.NOT_FOUND:
                    raise NoRecordError(error.details()) from None
                raise
            return response

        return self._call(attempt).record

    def records(self, request: tune_pb2.ExportRecordsRequest) -> list[tuning_pb2.Record]:
        return self._call(
            lambda: [one for some in self.tuner.ExportRecords(request) for one in some.records]
        )

    def persist(self, attempt: Callable[[], None]) -> None:
        """Repeats a long call until it returns, with the whole patience for each outage."""
        while True:
            try:
                return attempt()
            except (grpc.RpcError, ValueError) as error:
                self._recover(error, time.monotonic() + self._patience_s)

    def await_coordinator(self) -> None:
        self.workers(None)

    def pause(self, seconds: float) -> None:
        """Sleeps, but raises as soon as the connection is closed."""
        if self._closed.wait(seconds):
            raise FarmError(f"the connection to {self.address} is closed") from None

    def close(self) -> None:
        """Ends every call with a FarmError."""
        self._closed.set()
        self._channel.close()

    def _open(self, address: str) -> None:
        self.address = address
        self._channel = Channel(address, self._env)
        self._runner = runner_pb2_grpc.RunnerServiceStub(self._channel)
        self.tuner = tune_pb2_grpc.TuneServiceStub(self._channel)
        self._artifacts = artifact_pb2_grpc.ArtifactServiceStub(self._channel)
        while True:
            try:
                return self._attach(_FIRST_ANSWER_S, wait_for_ready=False)
            except grpc.RpcError as error:
                if self._wait_as_told(error):
                    continue
                self.close()
                if error.code() in _ABOUT_TOKEN:
                    raise self._refusal(error) from None
                raise FarmError(
                    f"no coordinator answers at {address}: check the address and KDYNO_CA, or "
                    f"start one with `kdyno serve` ({error.details()})"
                ) from None

    def _refusal(self, error: grpc.RpcError) -> FarmError:
        return FarmError(f"the coordinator at {self.address} says: {error.details()}")

    def _wait_as_told(self, error: grpc.RpcError) -> bool:
        if (delay_s := retry_delay_s(error)) is None:
            return False
        if delay_s >= _NOTICEABLE_S:
            log.warning("kdyno: %s; trying again in %.0f s", error.details(), delay_s)
        self.pause(delay_s)
        return True

    def _attach(self, timeout_s: float, *, wait_for_ready: bool) -> None:
        """Opens the call that keeps an embedded coordinator alive."""
        call = self._runner.Attach(runner_pb2.AttachRequest(), wait_for_ready=wait_for_ready)
        # A deadline would bound the whole call, not just the wait for its answer.
        timer = threading.Timer(timeout_s, call.cancel)
        timer.daemon = True
        timer.start()
        try:
            self.queue_timeout_s: float = next(call).queue_timeout_s
        finally:
            timer.cancel()
        self._attachment = call

    def _submit(
        self,
        method: Callable[[Any], Any],
        request: runner_pb2.RunRequest | runner_pb2.CompareRequest,
        artifacts: Artifacts,
    ) -> Any:
        request.request_id = uuid.uuid4().hex

        def attempt() -> Any:
            del request.artifacts[:]
            request.artifacts.extend(send_missing(self._artifacts, artifacts))
            return method(request)

        return self._call(attempt)

    def _call(self, attempt: Callable[[], _T], patience_s: float | None = None) -> _T:
        deadline = None
        while True:
            try:
                return attempt()
            except (grpc.RpcError, ValueError) as error:
                if isinstance(error, grpc.RpcError) and self._wait_as_told(error):
                    deadline = None
                    continue
                deadline = deadline or time.monotonic() + (patience_s or self._patience_s)
                self._recover(error, deadline)

    def _recover(self, error: Exception, deadline: float) -> None:
        """Returns once the call that met `error` is worth making again, and otherwise raises."""
        self.pause(0)  # gRPC reports a closed channel as CANCELLED, or as a ValueError.
        if not isinstance(error, grpc.RpcError):
            raise error
        if error.code() in _WRONG_CALL:
            raise InputError(error.details()) from None
        if self._wait_as_told(error):
            return
        if error.code() not in _OUTAGE:
            raise self._refusal(error) from None
        if not self._in_outage:
            self._in_outage = True
            log.warning("kdyno: lost the coordinator at %s; waiting for it", self.address)
        while time.monotonic() < deadline:
            self.pause(_RETRY_PAUSE_S)
            if self._reattach():
                self._in_outage = False
                return
        raise FarmError(
            f"lost the coordinator at {self.address}. It keeps its work: once it is back, pass "
            f"the ids to Farm.futures, Farm.tuning or `kdyno wait` ({error.details()})"
        ) from None

    def _reattach(self) -> bool:
        # Every open call meets the same outage, and one thread is enough to mend it.
        if not self._reattaching.acquire(blocking=False):
            return False
        try:
            if self._attachment.is_active():
                return True
            if self._starter is None:
                self._attach(_REATTACH_S, wait_for_ready=True)
            else:
                with self._starter.embedded_coordinator():
                    self._attach(_REATTACH_S, wait_for_ready=True)
            return True
        except grpc.RpcError as error:
            # The call itself then meets that refusal.
            return error.code() in _ABOUT_TOKEN
        except (ValueError, FarmError):
            return False
        finally:
            self._reattaching.release()
