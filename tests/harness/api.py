"""A coordinator's gRPC API with no client library in between."""

import contextlib
import hashlib
import queue
from pathlib import Path

import grpc
from google.protobuf import message_factory

from kdyno.v1 import admin_pb2, artifact_pb2, runner_pb2, tune_pb2, worker_pb2

METHODS = {
    method.name: method
    for module in (admin_pb2, artifact_pb2, runner_pb2, tune_pb2, worker_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# Only a made-up worker gets inputs with this label, so their kernel need not be one.
KERNEL = b"not a kernel"
LABELS = {"made-up": "yes"}
MADE_UP_WORKER = {
    "target": "llvm -mtriple=x86_64-linux-gnu",
    "device_model": "made up",
    "labels": LABELS,
    "memory_bytes": 1 << 30,
    "slots": 1,
}


def digest_of(data):
    return hashlib.sha256(data).hexdigest()


def made_up_batch(count, **fields):
    """The fields of a RunRequest."""
    one = {
        "kernel": {"artifact": digest_of(KERNEL)},
        "placement": {"labels": LABELS},
        "limits": {"queue_timeout_s": 1e6},
    }
    return {"inputs": [one | fields] * count, "artifacts": [{"data": KERNEL}]}


def open_channel(module, address, ca):
    """`module` is grpc or grpc.aio. The channel has a connection of its own."""
    options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
    if ca is None:
        return module.insecure_channel(address, options)
    return module.secure_channel(
        address, grpc.ssl_channel_credentials(Path(ca).read_bytes()), options
    )


class Api(contextlib.AbstractContextManager):
    """`api.Poll(ids=[...])`, or for a stream of requests `api.Upload({...}, {...})`."""

    def __init__(self, farm, token=None):
        self._channel = open_channel(grpc, farm.address, farm.env.get("KDYNO_CA"))
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, name):
        method = METHODS[name]
        request = message_factory.GetMessageClass(method.input_type)
        kinds = (
            "stream" if streams else "unary"
            for streams in (method.client_streaming, method.server_streaming)
        )
        stub = getattr(self._channel, "_".join(kinds))(
            f"/{method.containing_service.full_name}/{name}",
            request.SerializeToString,
            message_factory.GetMessageClass(method.output_type).FromString,
        )

        def call(*messages, stream=None, **fields):
            sent = (
                (request(**one) for one in stream or messages)
                if method.client_streaming
                else request(**fields)
            )
            return stub(sent, metadata=self._metadata, timeout=600)

        return call

    def join(self, protocol=2, **info):
        """A made-up worker's stream, with `say(**fields)`."""
        outbox = queue.SimpleQueue()
        outbox.put({"hello": {"protocol": protocol, "worker": MADE_UP_WORKER | info}})
        stream = self.Work(stream=iter(outbox.get, None))
        stream.say = lambda **fields: outbox.put(fields)
        stream.add_done_callback(lambda _: outbox.put(None))
        return stream

    def __exit__(self, *_):
        self._channel.close()


def refusal(call):
    """The grpc.RpcError of a call or of its first answer, or None."""
    try:
        answer = call()
        if isinstance(answer, grpc.Call):
            next(answer, None)
            answer.cancel()
    except grpc.RpcError as error:
        return error
    return None


def results_for(group, device_seconds=0.01):
    """The fields of a GroupFinished."""
    result = {"status": "STATUS_OK", "time_s": 1e-3, "device_seconds": device_seconds}
    return {"group_id": group.id, "results": [result] * len(group.inputs)}
