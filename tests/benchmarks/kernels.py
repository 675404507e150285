"""Schedules written by hand, against the faster of OpenBLAS and oneDNN, on one core."""

import functools
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from google.protobuf import json_format, proto

import kdyno
from kdyno.v1 import compiler_pb2, input_pb2, trace_pb2
from tests.benchmarks import _schedules
from tests.benchmarks._race import exported, race
from tests.benchmarks._report import Report, argument_parser
from tests.benchmarks._vendors import Vendors
from tests.harness.paths import PROGRAMS

CASES = {
    "matmul:m=512,n=512,k=512": _schedules.matmul,
    "matmul:m=1024,n=1024,k=1024": _schedules.matmul,
    "conv2d:n=1,h=56,w=56,ci=64,co=64,k=3,pad=1": _schedules.convolution,
}


def compile_times(workload, schedule, runs=21):
    """From sending a trace to a running kdyno-compiler until its object is back."""
    request = compiler_pb2.CompileRequest(
        workload=input_pb2.Workload(spelling=workload),
        target="llvm",
        trace=json_format.Parse(schedule.emit("trace"), trace_pb2.Trace()),
        product=compiler_pb2.PRODUCT_OBJECT,
    )
    seconds = []
    ours, theirs = socket.socketpair()
    compiler = subprocess.Popen([PROGRAMS / "kdyno-compiler"], stdin=theirs)
    theirs.close()
    with compiler, ours, ours.makefile("rwb") as channel:
        proto.parse_length_prefixed(compiler_pb2.CompileResponse, channel)
        for _ in range(runs):
            start = time.perf_counter()
            proto.serialize_length_prefixed(request, channel)
            channel.flush()
            response = proto.parse_length_prefixed(compiler_pb2.CompileResponse, channel)
            seconds.append(time.perf_counter() - start)
            if not response.product:
                raise RuntimeError(response.error)
    return seconds


def entrant(schedule, folder):
    export = Path(tempfile.mkdtemp(dir=folder))
    schedule.export(export)
    return functools.partial(exported, export / "libkernel.so")


def measure(report, workload, schedule, vendors, folder, turns):
    entrants = {
        "by hand": entrant(schedule, folder),
        "default": entrant(kdyno.Schedule.default(workload), folder),
    }
    result = race(workload, entrants, vendors, turns=turns)
    compiles = compile_times(workload, schedule)
    report.raw[workload] = result.times | {"compiles": compiles}

    report.section(workload)
    for name in result.times:
        report.figure(name, result.seconds(name) * 1e3, "{:.3f} ms")
    for name, least in ("by hand", 0.95), ("default", None):
        report.figure(
            f"{name}, over {result.rival}", result.speedup(name), "{:.3f}", at_least=least
        )
    report.figure("from trace to object", median(compiles) * 1e3, "{:.0f} ms", at_most=60)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=40, help="of each contender (default 40)")
    options = parser.parse_args()

    report = Report(options.json)
    with tempfile.TemporaryDirectory() as folder:
        vendors = Vendors.build(folder)
        for workload, write in CASES.items():
            measure(report, workload, write(workload), vendors, folder, options.turns)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
