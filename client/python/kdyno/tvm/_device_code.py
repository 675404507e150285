"""Compiling the CUDA source that TVM leaves in an artifact when it has no GPU to build with."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from google.protobuf import json_format

from kdyno._connection import Connection
from kdyno._program import Program
from kdyno.tvm._placer import await_workers
from kdyno.v1 import input_pb2, runner_pb2


def add_device_code(
    inputs: Sequence[input_pb2.RunnerInput],
    artifacts: dict[str, bytes],
    program: Program,
    connection: Connection,
) -> None:
    """Completes the kernels of `inputs`, which share a placement, and adds what they then name."""
    readable = [one for one in inputs if one.kernel.artifact]
    if not readable:
        return
    arch = _arch_of(readable[0].placement, program, connection)
    with tempfile.TemporaryDirectory(prefix="kdyno-") as scratch:
        files = [Path(scratch, f"{one.kernel.artifact}.tar") for one in readable]
        for file in files:
            file.write_bytes(artifacts[file.stem])
        built = Path(scratch, "built")
        flags = [f"--target=cuda -arch={arch}", f"--artifact-dir={built}"]
        printed = program.run(["build", *flags, *map(str, files)])
        request = json_format.Parse(printed, runner_pb2.RunRequest())
        for one, done in zip(readable, request.inputs, strict=True):
            one.kernel.CopyFrom(done.kernel)
            if digest := done.kernel.device_code:
                artifacts[digest] = (built / digest).read_bytes()


def _arch_of(placement: input_pb2.Placement, program: Program, connection: Connection) -> str:
    """The one asked for, which may be an exact one such as sm_90a, else the chosen model's."""
    asked = json.loads(program.run(["target", "--json", placement.target]))
    return str(asked.get("arch") or await_workers(connection, placement)[0].target["arch"])
