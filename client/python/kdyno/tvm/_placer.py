"""Choosing the one device model on which a runner's times are taken."""

import time
from collections.abc import Callable

from kdyno._connection import Connection, log
from kdyno._errors import FarmError
from kdyno._results import Worker, read_worker
from kdyno.v1 import input_pb2

_POLL_S = 0.2


class Placer:
    """Completes what the user asked for into a placement that names a device model.

    TVM does not say which task a batch belongs to, so a choice holds for the runner's life.
    """

    def __init__(self, asked: input_pb2.Placement, queue_timeout_s: float | None) -> None:
        self._asked = asked
        self._queue_timeout_s = queue_timeout_s
        self._chosen: dict[tuple[str, str | None], input_pb2.Placement] = {}

    def place(
        self, connection: Connection, kind: str, architecture: str | None
    ) -> input_pb2.Placement:
        """Raises FarmError if no worker fits in time, or if the choice would be a guess."""
        if (kind, architecture) not in self._chosen:
            placement = input_pb2.Placement(target=kind)
            placement.MergeFrom(self._asked)
            patience_s = self._queue_timeout_s
            if patience_s is None:
                patience_s = connection.queue_timeout_s
            deadline = time.monotonic() + patience_s
            workers = await_workers(
                connection, placement, architecture, give_up=lambda: time.monotonic() >= deadline
            )
            placement.device_model = self._choose_model(workers)
            self._chosen[kind, architecture] = placement
        return self._chosen[kind, architecture]

    def _choose_model(self, workers: list[Worker]) -> str:
        models = sorted({worker.device_model for worker in workers})
        if len(models) == 1:
            return models[0]
        if not self._asked.target:
            raise FarmError(
                "several device models could run these kernels, and their times do not compare. "
                f"Give the runner a target, labels or a device_model:\n{_listing(workers)}"
            )
        model = max(models, key=lambda m: sum(w.slots for w in workers if w.device_model == m))
        log.warning(
            "kdyno: measuring on %r. To choose, give the runner labels or a device_model:\n%s",
            model,
            _listing(workers),
        )
        return model


def await_workers(
    connection: Connection,
    placement: input_pb2.Placement,
    architecture: str | None = None,
    give_up: Callable[[], bool] = lambda: False,
) -> list[Worker]:
    """Returns the workers that fit, once there are any."""
    reported = False
    while True:
        response = connection.workers(placement)
        listed = [read_worker(worker) for worker in response.workers]
        if fitting := [worker for worker in listed if _runs(worker, architecture)]:
            return fitting
        why = response.mismatch or (
            f"the kernels are built for {architecture}, which no worker runs. Build them for one "
            f"of these, or start such a worker:\n{_listing(listed)}"
        )
        if give_up():
            raise FarmError(why)
        if not reported:
            log.warning("kdyno: waiting for a worker: %s", why)
            reported = True
        connection.pause(_POLL_S)


def _runs(worker: Worker, architecture: str | None) -> bool:
    triple = worker.target.get("host", worker.target).get("mtriple")
    return not architecture or not triple or str(triple).startswith(architecture)


def _listing(workers: list[Worker]) -> str:
    return "\n".join(
        f"  {worker.device_model!r}: {worker.name}, labels {worker.labels}, "
        f"{worker.target.get('mtriple', worker.target['kind'])}"
        for worker in sorted(workers, key=lambda worker: worker.device_model)
    )
