"""Schedules written by hand, against the faster of OpenBLAS and oneDNN, on one core."""

import ctypes
import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from google.protobuf import proto

import kdyno
from kdyno.v1 import compiler_pb2, input_pb2
from tests.benchmarks import _schedules
from tests.benchmarks._report import Report, argument_parser
from tests.harness.paths import PROGRAMS

CALLS_PER_TURN = 3


@dataclass
class Case:
    workload: str
    schedule: kdyno.Schedule
    shapes: list  # Of the two inputs and the output.
    terms: int  # In each sum.
    vendor_function: str
    vendor_sizes: tuple
    vendor_ways: tuple


def matmul(n):
    workload = f"matmul:m={n},n={n},k={n}"
    ways = "OpenBLAS", "oneDNN sgemm", "oneDNN plain", "oneDNN packed"
    schedule = _schedules.matmul(workload, block_columns=64)
    return Case(workload, schedule, [(n, n)] * 3, n, "Matmul", (n, n, n), ways)


def convolution(side, channels):
    workload = f"conv2d:n=1,h={side},w={side},ci={channels},co={channels},k=3,pad=1"
    image = (side, side, channels)
    shapes = [image, (3, 3, channels, channels), image]
    sizes = side, channels, channels
    ways = "OpenBLAS", "oneDNN nhwc", "oneDNN blocked"
    schedule = _schedules.convolution(workload)
    return Case(workload, schedule, shapes, 9 * channels, "Convolution", sizes, ways)


def load_vendors(folder):
    library = folder / "vendors.so"
    compiler = Path(os.environ["KDYNO_TOOLCHAIN"], "bin/clang++")
    source = Path(__file__).with_name("vendors.cc")
    flags = "-std=c++20", "-O2", "-shared", "-fPIC", "-lopenblas", "-ldnnl"
    subprocess.run([compiler, source, "-o", library, *flags], check=True)
    vendors = ctypes.CDLL(library)
    vendors.Matmul.restype = vendors.Convolution.restype = ctypes.c_void_p
    return vendors


def aligned(shape, random):
    size = int(np.prod(shape))
    memory = random.standard_normal(size + 16, dtype=np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def contenders(case, vendors, tensors, folder):
    pointers = [ctypes.c_void_p(tensor.ctypes.data) for tensor in tensors]
    calls = {}
    for name, schedule in (
        ("by hand", case.schedule),
        ("default", kdyno.Schedule.default(case.workload)),
    ):
        exported = Path(tempfile.mkdtemp(dir=folder))
        schedule.export(exported)
        calls[name] = functools.partial(ctypes.CDLL(exported / "libkernel.so").kernel, *pointers)
    for way in case.vendor_ways:
        call = getattr(vendors, case.vendor_function)(way.encode(), *case.vendor_sizes, *pointers)
        calls[way] = functools.partial(vendors.Run, ctypes.c_void_p(call))
    return calls


def require_agreement(calls, output):
    results = {}
    for name, call in calls.items():
        output.fill(np.nan)
        call()
        results[name] = output.copy()
    for name, result in results.items():
        np.testing.assert_allclose(result, results["OpenBLAS"], atol=2e-3, err_msg=name)


def time_in_turn(calls, turns):
    """For each contender, its fastest call in each turn."""
    times = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            ticks = [time.perf_counter()]
            for _ in range(CALLS_PER_TURN):
                call()
                ticks.append(time.perf_counter())
            times[name].append(min(np.diff(ticks)))
    return times


def compile_times(case, runs=21):
    """From sending a trace to a running kdyno-compiler until its object is back."""
    request = compiler_pb2.CompileRequest(
        workload=input_pb2.Workload(spelling=case.workload),
        target="llvm",
        trace=case.schedule.trace,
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


def measure(report, case, vendors, folder, turns):
    random = np.random.default_rng(0)
    tensors = [aligned(shape, random) for shape in case.shapes]
    calls = contenders(case, vendors, tensors, folder)
    require_agreement(calls, tensors[-1])
    times = time_in_turn(calls, turns)
    compiles = compile_times(case)
    report.raw[case.workload] = times | {"compiles": compiles}

    report.section(case.workload)
    for name, seconds in times.items():
        rate = 2 * case.terms * tensors[-1].size / median(seconds) / 1e9
        report.figure(name, rate, "{:.1f} GFLOP/s")
    # The machine drifts, so each ratio is taken within a turn.
    rival = min(case.vendor_ways, key=lambda way: median(times[way]))
    for name, least in ("by hand", 0.95), ("default", None):
        ratio = median(np.divide(times[rival], times[name]))
        report.figure(f"{name}, over {rival}", float(ratio), "{:.3f}", at_least=least)
    report.figure("from trace to object", median(compiles) * 1e3, "{:.0f} ms", at_most=60)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=40, help="of each contender (default 40)")
    options = parser.parse_args()

    # The libraries read these as they load, and NumPy has loaded OpenBLAS already.
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    older_kernels = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
    environment = {k: v for k, v in os.environ.items() if k not in older_kernels} | one_thread
    if environment != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, environment)

    report = Report(options.json)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        vendors = load_vendors(Path(folder))
        for case in matmul(512), matmul(1024), convolution(56, 64):
            measure(report, case, vendors, folder, options.turns)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
