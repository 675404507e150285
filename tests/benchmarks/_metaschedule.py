"""TVM's MetaSchedule as its users run it, with its own builder and runner, for one core."""

import functools
import os
import tempfile
import time

import tvm
from tvm import te, topi
from tvm.s_tir import meta_schedule as ms

from tests.benchmarks._vendors import Problem


def tune(workload, trials, library):
    """Writes the best kernel to `library`, and returns the seconds that tuning took."""
    os.environ["TVM_NUM_THREADS"] = "1"  # For its runner's process.
    function = _define(Problem.of(workload))
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": 1})
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        database = ms.tune_tir(function, target, folder, trials, seed=1)
        seconds = time.perf_counter() - start
        schedule = ms.tir_integration.compile_tir(database, function, target)
    tvm.compile(schedule.mod, target).export_library(str(library))
    return seconds


def loaded(library, tensors):
    kernel = tvm.runtime.load_module(str(library))["main"]
    return functools.partial(kernel, *map(tvm.runtime.from_dlpack, tensors))


def _define(problem):
    left, right = (
        te.placeholder(shape, name=n) for shape, n in zip(problem.shapes, "ab", strict=False)
    )
    if problem.function == "Convolution":
        *_, stride, pad, _ = problem.sizes
        result = topi.nn.conv2d_nhwc(left, right, stride, pad, 1)
    else:
        k = te.reduce_axis((0, left.shape[-1]), name="k")
        result = te.compute(
            problem.shapes[-1], lambda n, i, j: te.sum(left[n, i, k] * right[n, k, j], axis=k), "c"
        )
    return te.create_prim_func([left, right, result])
