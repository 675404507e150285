"""A worker of a device model that this machine is not. It runs nothing."""

import contextlib
import json
import platform
import queue
import threading

import grpc

from kdyno.v1 import result_pb2, worker_pb2, worker_pb2_grpc

HOST_TRIPLE = f"{platform.machine()}-linux-gnu"


class FakeWorker:
    """Joins `farm`, and reports a time of 1 s for everything, after failing `failures` groups."""

    def __init__(self, farm, model, *, triple=HOST_TRIPLE, slots=1, failures=0, target=None):
        self.failures = failures
        self.inputs = []
        target = target or {"kind": "llvm", "mtriple": triple, "num-cores": 1}
        info = worker_pb2.WorkerInfo(
            name=model,
            device_model=model,
            target=json.dumps(target),
            labels={"model": model},
            memory_bytes=1 << 30,
            slots=slots,
        )
        self._outbox = queue.SimpleQueue()
        self._send(hello=worker_pb2.Hello(protocol=1, worker=info))
        self._channel = grpc.insecure_channel(farm.address, [("grpc.enable_http_proxy", 0)])
        stub = worker_pb2_grpc.WorkerServiceStub(self._channel)
        self._inbox = stub.Work(iter(self._outbox.get, None))
        self._closed = threading.Event()
        heartbeat_s = next(self._inbox).welcome.heartbeat_s
        threading.Thread(target=self._beat, args=(heartbeat_s,), daemon=True).start()
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._outbox.put(None)
        self._channel.close()

    def _send(self, **message):
        self._outbox.put(worker_pb2.WorkRequest(**message))

    def _beat(self, period_s):
        while not self._closed.wait(period_s):
            self._send(heartbeat=worker_pb2.Heartbeat())

    def _serve(self):
        with contextlib.suppress(grpc.RpcError):
            for message in self._inbox:
                if message.HasField("group"):
                    self._answer(message.group)

    def _answer(self, group):
        self.inputs.extend(group.inputs)
        self._send(started=worker_pb2.GroupStarted(group_id=group.id))
        if self.failures > 0:
            self.failures -= 1
            self._send(returned=worker_pb2.GroupReturned(group_id=group.id, failure="overheated"))
        else:
            ok = result_pb2.RunnerResult(status=result_pb2.STATUS_OK, time_s=1, samples_s=[1])
            results = [ok] * len(group.inputs)
            self._send(finished=worker_pb2.GroupFinished(group_id=group.id, results=results))
