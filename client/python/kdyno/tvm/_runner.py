"""TVM's Runner interface over a connection to a farm."""

import concurrent.futures
import contextlib
import functools
import hashlib
import math
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tvm.error import register_error

from kdyno._connection import Connection
from kdyno._errors import FarmError, InputError
from kdyno._inputs import target_text
from kdyno._program import Program
from kdyno._results import Result, status_name
from kdyno.tvm._batch import Batch
from kdyno.tvm._device_code import add_device_code
from kdyno.tvm._machine import architecture_of
from kdyno.tvm._placer import Placer
from kdyno.v1 import input_pb2, result_pb2

try:
    from tvm.s_tir import meta_schedule as ms
except ImportError:  # Before TVM 0.24.
    from tvm import meta_schedule as ms
try:
    from tvm.ir.utils import derived_object
except ImportError:  # Before TVM 0.25.
    derived_object = ms.utils.derived_object

# An exception that crosses TVM's C++ comes out as RuntimeError, unless TVM knows its name.
for _kind in (FarmError, InputError, KeyboardInterrupt):
    register_error(_kind)

# The runner does the waiting for workers itself, where it can say so.
_QUEUE_TIMEOUT_S = 3.0


@derived_object
class Runner(ms.runner.PyRunner):  # type: ignore[misc]
    """Takes the place of TVM's RPCRunner and LocalRunner.

    Args:
        coordinator: HOST:PORT. Default: $KDYNO_COORDINATOR, else the embedded one.
        evaluator_config: TVM's EvaluatorConfig, for fixed timing. Default: adaptive timing.
        target: what the kernels are built for, as a TVM Target, a dict or a string. Default: any
            worker of the objects' architecture, provided that all such are of one model.
        labels: what a worker must have, in the role of TVM's tracker key.
        threads: cores for each candidate. Default: the target's num-cores, else 1.
        timeout: seconds for the load, and for each call. Default 10.
        alloc_repeat: with an evaluator_config, how often to repeat it all on new buffers.
        check: whether the candidates of a batch check one another's outputs.
        device_model: the model to measure on, as `kdyno workers` lists it.
        queue_timeout: seconds to wait for the first fitting worker. Default: the coordinator's.
        data: the embedded coordinator's data folder.
        on_result: called with each kdyno.Result, from another thread, before TVM sees it. Its
            `name` is the artifact's path.
    """

    def __init__(
        self,
        coordinator: str | None = None,
        evaluator_config: Any = None,
        target: object = None,
        labels: Mapping[str, str] | None = None,
        threads: int | None = None,
        timeout: float | None = None,
        *,
        alloc_repeat: int = 1,
        check: bool = True,
        device_model: str | None = None,
        queue_timeout: float | None = None,
        data: str | os.PathLike[str] | None = None,
        on_result: Callable[[Result], object] | None = None,
    ) -> None:
        super().__init__()
        asked = input_pb2.Placement(
            target=None if target is None else target_text(target),
            labels=labels,
            threads=threads,
            device_model=device_model,
        )
        self._template = input_pb2.RunnerInput(
            timing=_timing(evaluator_config, alloc_repeat),
            check=input_pb2.Check(peers=input_pb2.PeerCheck() if check else None),
            limits=input_pb2.Limits(timeout_s=timeout, queue_timeout_s=_QUEUE_TIMEOUT_S),
        )
        self._placer = Placer(asked, queue_timeout)
        self._on_result = on_result
        self._batches: weakref.WeakSet[Batch] = weakref.WeakSet()
        self._program = Program(data)
        self._connect = functools.partial(Connection, coordinator, self._program, math.inf)
        self._connection: Connection | None = None
        # A wrong address or target is better found now than after the first round of builds.
        self._connected().workers(asked)

    def run(self, runner_inputs: Sequence[Any]) -> list[Any]:
        """Queues one task's candidates, and returns a TVM RunnerFuture for each."""
        if not runner_inputs:
            return []
        with self._closing_on_interrupt():
            connection = self._connected()
            artifacts: dict[str, bytes] = {}
            inputs = [self._translate(runner_input, artifacts) for runner_input in runner_inputs]
            device = str(runner_inputs[0].device_type)
            placement = self._placer.place(
                connection,
                kind="llvm" if device == "cpu" else device,
                architecture=next(filter(None, map(architecture_of, artifacts.values())), None),
            )
            for one in inputs:
                one.placement.CopyFrom(placement)
            if device == "cuda":
                add_device_code(inputs, artifacts, self._program, connection)
            batch = Batch(connection, inputs, artifacts, self._on_result)
            self._batches.add(batch)
            return [
                ms.runner.RunnerFuture(future.done, functools.partial(self._await, future))
                for future in batch.futures
            ]

    def close(self) -> None:
        """Cancels unfinished candidates and disconnects. A later `run` connects again."""
        connection, self._connection = self._connection, None
        if connection is not None:
            for batch in list(self._batches):
                batch.abandon()
            connection.close()

    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = self._connect()
        return self._connection

    @contextlib.contextmanager
    def _closing_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.close()
            raise

    def _translate(self, runner_input: Any, artifacts: dict[str, bytes]) -> input_pb2.RunnerInput:
        """Also reads the artifact into `artifacts`, since TVM may delete its file."""
        translated = input_pb2.RunnerInput(name=str(runner_input.artifact_path))
        translated.MergeFrom(self._template)
        for info in runner_input.args_info:
            tensor = translated.arguments.add().tensor
            tensor.dtype = str(info.dtype)
            tensor.shape.extend(info.shape)
        try:
            with open(translated.name, "rb") as file:
                content = file.read()
        except OSError as error:
            translated.kernel.build.error = f"cannot read what TVM built: {error}"
        else:
            translated.kernel.artifact = hashlib.sha256(content).hexdigest()
            artifacts[translated.kernel.artifact] = content
        return translated

    def _await(self, future: concurrent.futures.Future[result_pb2.RunnerResult]) -> Any:
        with self._closing_on_interrupt():
            result = future.result()
        if result.status != result_pb2.STATUS_OK:
            return ms.runner.RunnerResult(None, f"{status_name(result.status)}: {result.message}")
        # TVM averages run_secs, which would undo the choice of the quietest visit.
        fixed = self._template.timing.HasField("fixed")
        return ms.runner.RunnerResult(list(result.samples_s) if fixed else [result.time_s], None)


@contextlib.contextmanager
def use(runner: Runner) -> Iterator[Runner]:
    """Within the block, TVM gets `runner` whenever it would create one of its own.

    This is for pipelines that take no runner, such as `static_shape_tuning`. It affects every
    thread of the process.
    """
    original = vars(ms.runner.Runner)["create"]
    ms.runner.Runner.create = staticmethod(lambda *_args, **_kwargs: runner)
    try:
        yield runner
    finally:
        ms.runner.Runner.create = original


def _timing(config: Any, alloc_repeat: int) -> input_pb2.Timing:
    if config is None:
        if alloc_repeat != 1:
            raise InputError("alloc_repeat belongs to fixed timing: also give an evaluator_config")
        return input_pb2.Timing()
    return input_pb2.Timing(
        fixed=input_pb2.FixedTiming(
            number=config.number,
            repeat=config.repeat,
            min_repeat_ms=config.min_repeat_ms,
            alloc_repeat=alloc_repeat,
            flush_cache=config.enable_cpu_cache_flush,
        )
    )
